/**
 * A runtime for the actors' tests. A result task runs the source text that its action holds. A map task writes its
 * partition number to a file, which a reader fetches from whichever host has it.
 * @module
 */
import { join } from "node:path";
import { FetchFailedError, RemoteReadError } from "../../core/errors.ts";
import type {
  ExecutorEnvironment,
  HostEnvironment,
  HostServices,
  TaskControl,
  TaskRuntime,
  TaskSpec,
} from "../../core/execution.ts";
import { emptyMetrics } from "../../core/metrics.ts";

/** What a test's task is given. */
export interface TaskScope {
  readonly task: TaskSpec;
  readonly control: TaskControl;
  readonly environment: ExecutorEnvironment;
  /** The test's own data. */
  // deno-lint-ignore no-explicit-any
  readonly argument: any;
  /** What this executor was told to release, and the text of each replica that it adopted. */
  readonly log: unknown[];
  /** The text of each map output of a shuffle. */
  readShuffle(shuffleId: number): Promise<string[]>;
}

/** Serves a file, or `count` pieces of `size` bytes from one reused buffer. */
export function createHost(_environment: HostEnvironment): HostServices {
  return {
    shared: undefined,
    *read(request: string | { count: number; size: number }): Iterable<Uint8Array> {
      if (typeof request === "string") return yield Deno.readFileSync(request);
      const piece = new Uint8Array(request.size);
      for (let index = 0; index < request.count; index++) yield piece.fill(index);
    },
    release: () => {},
    executorLost: () => {},
  };
}

/** Runs the tests' tasks. */
export function createRuntime(environment: ExecutorEnvironment): TaskRuntime {
  const log: unknown[] = [];
  if (environment.settings === "broken") throw new Error("The runtime is broken");
  return {
    async run({ output }, task, control) {
      const metrics = emptyMetrics();
      if (output.kind === "shuffle") {
        const address = join(environment.directory, `map-${task.taskId}`);
        Deno.writeTextFileSync(address, String(task.partition));
        return { mapOutput: { checksum: 0, address }, effects: `map ${task.partition}`, metrics };
      }
      const { source, argument } = output.action as { source: string; argument: unknown };
      const readShuffle = (shuffleId: number): Promise<string[]> => read(environment, control, shuffleId);
      const value = await (0, eval)(source)({ task, control, environment, argument, log, readShuffle });
      return { value, effects: `result ${task.partition}`, metrics };
    },
    adopt: (replica) => void log.push(Deno.readTextFileSync(replica.path)),
    release: (release) => void log.push(release),
  };
}

async function read(environment: ExecutorEnvironment, control: TaskControl, shuffleId: number): Promise<string[]> {
  const reads = control.mapOutputs(shuffleId)!.map(({ hostId, address }) => ({ hostId, request: address }));
  try {
    return await Array.fromAsync(environment.fetch(reads), ({ bytes }) => new TextDecoder().decode(bytes));
  } catch (error) {
    throw error instanceof RemoteReadError ? new FetchFailedError(shuffleId, error.index, error) : error;
  }
}
