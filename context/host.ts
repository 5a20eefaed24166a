import { removeTree } from "../actors/scratch.ts";
import type { HostEnvironment, HostServices } from "../core/execution.ts";
import type { ShuffleBlockRequest } from "../shuffle/reader.ts";
import { ShuffleStores } from "../shuffle/store.ts";
import {
  dropExecutorBlocks,
  readStoredBlock,
  releaseStoredBlocks,
  type StoredBlockRequest,
} from "../storage/blocks/host.ts";
import { OffHeapPool } from "../storage/off_heap.ts";
import { scratchRoot } from "../storage/task_scope.ts";
import { managerFinder, type RuntimeSettings } from "./settings.ts";

/** Wires up what serves and frees blocks on a host's main thread. */
export function createHost(environment: HostEnvironment): HostServices {
  const { directory } = environment, managerNamed = managerFinder(environment);
  const shared = OffHeapPool.allocate((environment.settings as RuntimeSettings).offHeapMemory);
  const pool = new OffHeapPool(shared), shuffles = new ShuffleStores(directory, pool);

  async function* readShuffle(
    { writer, location, partition, shuffleId }: ShuffleBlockRequest,
  ): AsyncIterable<Uint8Array> {
    yield* (await managerNamed(writer)).read(location, partition, shuffles.of(shuffleId));
  }

  return {
    shared,
    read(request) {
      const block = request as ShuffleBlockRequest | StoredBlockRequest;
      return block.kind === "shuffle" ? readShuffle(block) : readStoredBlock(block, directory, pool);
    },
    release({ rddIds = [], shuffleIds = [] }) {
      releaseStoredBlocks(rddIds, directory, pool);
      for (const shuffleId of shuffleIds) shuffles.remove(shuffleId);
    },
    executorLost(executorId) {
      dropExecutorBlocks(executorId, directory, pool);
      removeTree(scratchRoot(directory, executorId));
    },
  };
}
