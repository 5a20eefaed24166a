import { join } from "node:path";
import { removeIfPresent } from "../storage/local_file.ts";
import type { OffHeapPool } from "../storage/off_heap.ts";
import type { ShuffleStore } from "./manager.ts";

/** The places where one process keeps shuffles. */
export class ShuffleStores {
  constructor(private readonly root: string, readonly pool: OffHeapPool) {}

  /** The store of one shuffle. */
  of(shuffleId: number): ShuffleStore {
    return { directory: join(this.root, `shuffle-${shuffleId}`), readShared: (handle) => this.pool.read(handle) };
  }

  /** Frees everything that a shuffle holds in this process. */
  remove(shuffleId: number): void {
    this.pool.freeWhere({ shuffleId });
    removeIfPresent(this.of(shuffleId).directory);
  }
}
