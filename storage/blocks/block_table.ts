import type { ExecutorEnvironment } from "../../core/execution.ts";
import type { Batch } from "../../serde/batch.ts";
import type { Evictable, MemoryBudget } from "../memory_budget.ts";
import type { OffHeapPool } from "../off_heap.ts";
import type { StorageLevel } from "../storage_level.ts";
import { DiskStore } from "./disk_store.ts";
import { HeapStore } from "./heap_store.ts";
import { blockFileName, blockPath } from "./host.ts";
import { OffHeapStore } from "./off_heap_store.ts";
import type { BlockId, BlockReader, Store } from "./store.ts";

/** One copy of a block, from its first batch on. */
export interface Block {
  readonly id: BlockId;
  readonly level: StorageLevel;
  /** Its file's name, should it go to disk. */
  readonly file: string;
  store: Store;
}

function keyOf({ rddId, partition }: BlockId): string {
  return `${rddId}_${partition}`;
}

/** The blocks that one executor holds. It decides which must make room, and keeps the driver told. */
export class BlockTable implements Evictable {
  /** The blocks that the running task reads, which are never evicted. */
  readonly pinned = new Set<Block>();
  /** The RDDs that the running task caches, whose blocks are never evicted either. */
  readonly caching = new Set<number>();
  readonly #blocks = new Map<string, Block>();
  /** By tier, the least recently used first. */
  readonly #recency = { "memory": new Set<Block>(), "off-heap": new Set<Block>(), "disk": new Set<Block>() };
  #files = 0;

  constructor(
    private readonly environment: ExecutorEnvironment,
    private readonly budget: MemoryBudget,
    private readonly pool: OffHeapPool,
  ) {}

  /** This executor's copy, which becomes the most recently used. */
  use(id: BlockId): Block | undefined {
    const block = this.#blocks.get(keyOf(id));
    if (block && this.#recency[block.store.tier].delete(block)) this.#recency[block.store.tier].add(block);
    return block;
  }

  /** An empty block in the best tier of its level. Others are evicted for it only if it is `wanted`. */
  begin({ rddId, partition }: BlockId, level: StorageLevel, wanted: boolean): Block {
    const id = { rddId, partition }, { executorId } = this.environment;
    const file = blockFileName(id, this.#files++, executorId);
    let store: Store | undefined;
    if (!wanted) store = new HeapStore(true, this.budget, () => {});
    else if (level.useOffHeap) {
      store = OffHeapStore.create(this.pool, { executorId, rddId }, file, () => this.#evictOffHeap(rddId));
    } else if (level.useMemory) {
      store = new HeapStore(level.deserialized, this.budget, (bytes) => this.evict(bytes, rddId));
    }
    return { id, level, file, store: store ?? this.#diskStore(file) };
  }

  /** Adds to a block that is not yet sealed. From the first batch that finds no room, all of it is on disk. */
  append(block: Block, batch: Batch): void {
    if (batch.length === 0 || block.store.add(batch)) return;
    this.#moveToDisk(block, block.store.seal()).add(batch);
  }

  /** Takes in a sealed block, unless it overflowed to a disk that its level forbids, or there is a copy already. */
  admit(block: Block): boolean {
    if ((block.store.tier === "disk" && !block.level.useDisk) || this.#blocks.has(keyOf(block.id))) return false;
    this.#blocks.set(keyOf(block.id), block);
    this.#recency[block.store.tier].add(block);
    this.report(block);
    return true;
  }

  /** Tells the driver where a block is. */
  report({ id, store: { tier, bytes, address } }: Block): void {
    const { executorId, hostId } = this.environment;
    this.environment.blockStored({ ...id, executorId, hostId, tier, bytes, address });
  }

  /** Frees a block, if it is still held. Its open readers carry on. */
  drop(block: Block): void {
    if (!this.#recency[block.store.tier].delete(block)) return;
    this.#blocks.delete(keyOf(block.id));
    block.store.free();
    this.environment.blockDropped({ ...block.id, executorId: this.environment.executorId });
  }

  /** Frees every block of these RDDs. */
  dropRdds(rddIds: ReadonlySet<number>): void {
    for (const block of this.#blocks.values()) if (rddIds.has(block.id.rddId)) this.drop(block);
  }

  /** Frees `bytes` of the heap. For a block of `forRddId`, which needs them all, it frees none unless it can. */
  evict(bytes: number, forRddId?: number): void {
    const victims: Block[] = [];
    for (const block of this.#recency.memory) {
      if (bytes <= 0) break;
      if (!this.#mayEvict(block, forRddId)) continue;
      victims.push(block);
      bytes -= block.store.bytes;
    }
    if (bytes <= 0 || forRddId === undefined) victims.forEach((block) => this.#evict(block));
  }

  #evictOffHeap(forRddId: number): boolean {
    const victim = this.#recency["off-heap"].values().find((block) =>
      this.#mayEvict(block, forRddId) && !this.pool.isPinned(block.store.address!.handle!)
    );
    if (victim) this.#evict(victim);
    return victim !== undefined;
  }

  #mayEvict(block: Block, forRddId: number | undefined): boolean {
    return !this.pinned.has(block) && block.id.rddId !== forRddId && !this.caching.has(block.id.rddId);
  }

  #evict(block: Block): void {
    if (!block.level.useDisk) return this.drop(block);
    const { tier } = block.store;
    try {
      this.#moveToDisk(block, block.store.open()).seal()[Symbol.dispose]();
    } catch {
      // The disk is full, or the host has released the block. Neither is the fault of the task that needs the room.
      return this.drop(block);
    }
    this.#recency[tier].delete(block);
    this.#recency.disk.add(block);
    this.report(block);
  }

  #moveToDisk(block: Block, source: BlockReader): DiskStore {
    using reader = source;
    const disk = this.#diskStore(block.file);
    try {
      disk.write(reader.pieces());
    } catch (error) {
      disk.free();
      throw error;
    }
    block.store.free();
    return block.store = disk;
  }

  #diskStore(file: string): DiskStore {
    return new DiskStore(blockPath(this.environment.directory, file));
  }
}
