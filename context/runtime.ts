import type { ExecutorEnvironment, TaskRuntime } from "../core/execution.ts";
import { runTask } from "../rdd/task/run_task.ts";
import { ExecutorPayloads } from "../rdd/task/shared_variables.ts";
import type { ExecutorServices } from "../rdd/task/task.ts";
import { ShuffleStores } from "../shuffle/store.ts";
import { BlockManager } from "../storage/block_manager.ts";
import { MemoryBudget } from "../storage/memory_budget.ts";
import { OffHeapPool } from "../storage/off_heap.ts";
import { scratchRoot, TaskScope } from "../storage/task_scope.ts";
import { engineExport, managerFinder, type RuntimeSettings } from "./settings.ts";

/** Wires up what computes on one executor. */
export function createRuntime(environment: ExecutorEnvironment): TaskRuntime {
  const { executorMemory, batchRows, compressShuffles, remote } = environment.settings as RuntimeSettings;
  // Tasks see the script's arguments, not those of the command that started their host.
  if (remote) Object.defineProperty(Deno, "args", { value: remote.args });
  const budget = new MemoryBudget(executorMemory), pool = new OffHeapPool(environment.shared as SharedArrayBuffer);
  const root = scratchRoot(environment.directory, environment.executorId);
  const services: ExecutorServices = {
    environment,
    blocks: new BlockManager(environment, budget, pool),
    shuffles: new ShuffleStores(environment.directory, pool),
    payloads: new ExecutorPayloads(environment),
    compressShuffles,
    manager: managerFinder(environment),
    engine: engineExport,
  };
  return {
    run(stage, task, control) {
      const scope = new TaskScope(task.taskId, root, budget, batchRows, () => control.tick());
      // A shuffle plugin may leave an off-heap read part-way.
      scope.defer(() => pool.unpinAll());
      return runTask(stage, task, control, scope, services);
    },
    adopt: (replica) => services.blocks.adopt(replica),
    release({ rddIds = [], payloadIds = [], shuffleIds = [] }) {
      services.blocks.removeRdds(rddIds);
      services.payloads.release(payloadIds);
      // A straggler may have written to a shuffle after its host removed it.
      for (const shuffleId of shuffleIds) services.shuffles.remove(shuffleId);
    },
  };
}
