import { DamagedDataError, RemoteReadError } from "../core/errors.ts";
import type { BlockStatus, ExecutorEnvironment, Replica } from "../core/execution.ts";
import type { Batch } from "../serde/batch.ts";
import { type Block, BlockTable } from "./blocks/block_table.ts";
import { openStoredBlock } from "./blocks/host.ts";
import type { BlockAddress, BlockId, BlockReader } from "./blocks/store.ts";
import { fetchBlock, readReplica, writeReplica } from "./blocks/transfer.ts";
import { removeIfPresent } from "./local_file.ts";
import type { MemoryBudget } from "./memory_budget.ts";
import type { OffHeapPool } from "./off_heap.ts";
import { StorageLevel } from "./storage_level.ts";
import type { TaskScope } from "./task_scope.ts";

export type { BlockId };

/** Stores one partition as it is computed. */
export interface BlockWriter {
  /** Adds a batch at the end. */
  add(batch: Batch): void;
  /** Stores, reports and replicates the block. `batches` has every row, also when this executor keeps no copy. */
  finish(): Promise<{ batches: Iterable<Batch>; stored: boolean }>;
}

/** One executor's cached partitions, and its way to those of the others. */
export class BlockManager {
  readonly #table: BlockTable;
  /** The copies that the driver listed, but that could not be read. */
  readonly #unreadable = new WeakSet<BlockStatus>();

  constructor(
    private readonly environment: ExecutorEnvironment,
    budget: MemoryBudget,
    private readonly pool: OffHeapPool,
  ) {
    budget.evictable = this.#table = new BlockTable(environment, budget, pool);
    pool.actFor(environment.executorId);
  }

  /**
   * A block's batches from the nearest good copy, which can be read any number of times until `scope` closes.
   * `undefined` means that it must be computed. Copies that are lost or damaged are reported and passed over.
   */
  async get(id: BlockId, known: readonly BlockStatus[], scope: TaskScope): Promise<Iterable<Batch> | undefined> {
    const { executorId, hostId } = this.environment;
    const own = this.#table.use(id);
    if (own) {
      const batches = await readable(() => this.#lendOwn(own, own.store.open(), scope));
      if (batches) return batches;
      this.#table.drop(own);
    } else if (copiesOf(id, known).some((copy) => copy.executorId === executorId)) {
      this.environment.blockDropped({ rddId: id.rddId, partition: id.partition, executorId });
    }
    const others = this.#otherCopies(id, known).filter((copy) => copy.tier !== "memory" && copy.address);
    for (const copy of others.sort((a, b) => Number(b.hostId === hostId) - Number(a.hostId === hostId))) {
      const batches = await readable(() => this.#readOther(copy, scope));
      if (batches) return batches;
      this.#giveUp(copy);
    }
  }

  /** Starts to store a block that {@link get} did not find. If it is not finished, closing `scope` undoes it. */
  create(id: BlockId, level: StorageLevel, known: readonly BlockStatus[], scope: TaskScope): BlockWriter {
    const missing = level === StorageLevel.NONE ? 0 : level.replication - this.#otherCopies(id, known).length;
    const block = this.#table.begin(id, level, missing > 0);
    let stored = false;
    this.#table.caching.add(id.rddId);
    scope.defer(() => this.#table.caching.delete(id.rddId));
    scope.defer(() => stored || block.store.free());
    return {
      add: (batch) => this.#table.append(block, batch),
      finish: async () => {
        const reader = block.store.seal();
        const batches = this.#lendOwn(block, reader, scope);
        stored = missing > 0 && this.#table.admit(block);
        if (stored && missing > 1) await this.#replicate(block, reader, missing - 1, scope);
        if (!stored && block.store.tier === "disk") {
          scope.metrics.spills++;
          scope.metrics.spilledBytes += block.store.bytes;
        }
        return { batches, stored };
      },
    };
  }

  /** Takes over a replica's file, and reports it as stored or dropped. */
  adopt(replica: Replica): void {
    const { rddId, partition, path } = replica;
    const own = this.#table.use(replica);
    if (own) this.#table.report(own);
    else if (!this.#storeReplica(replica)) {
      this.environment.blockDropped({ rddId, partition, executorId: this.environment.executorId });
    }
    removeIfPresent(path);
  }

  /** Frees the blocks of these RDDs. A task that is reading one can finish it. */
  removeRdds(rddIds: readonly number[]): void {
    if (rddIds.length > 0) this.#table.dropRdds(new Set(rddIds));
  }

  #otherCopies(id: BlockId, known: readonly BlockStatus[]): BlockStatus[] {
    const { executorId } = this.environment;
    return copiesOf(id, known).filter((copy) => copy.executorId !== executorId && !this.#unreadable.has(copy));
  }

  #lendOwn(block: Block, reader: BlockReader, scope: TaskScope): Iterable<Batch> {
    this.#table.pinned.add(block);
    scope.defer(() => this.#table.pinned.delete(block));
    return lend(reader, scope, () => this.#table.drop(block));
  }

  #readOther(copy: BlockStatus, scope: TaskScope): Iterable<Batch> | Promise<Iterable<Batch>> {
    const address = copy.address as BlockAddress;
    if (copy.hostId !== this.environment.hostId) return fetchBlock(this.environment, copy.hostId, address, scope);
    return lend(openStoredBlock(address, this.environment.directory, this.pool), scope, () => this.#giveUp(copy));
  }

  #giveUp(copy: BlockStatus): void {
    this.#unreadable.add(copy);
    this.environment.blockDropped({ rddId: copy.rddId, partition: copy.partition, executorId: copy.executorId });
  }

  async #replicate({ id, level }: Block, reader: BlockReader, copies: number, scope: TaskScope): Promise<void> {
    const path = scope.scratchPath();
    writeReplica(path, reader);
    await this.environment.replicate(
      { ...id, level: level.name, tier: level.useMemory ? "memory" : "disk", path },
      copies,
    );
  }

  #storeReplica(replica: Replica): boolean {
    let block: Block | undefined;
    try {
      block = this.#table.begin(replica, StorageLevel.fromString(replica.level), true);
      for (const batch of readReplica(replica.path)) this.#table.append(block, batch);
      block.store.seal()[Symbol.dispose]();
      if (this.#table.admit(block)) return true;
    } catch {
      // A replica that is damaged, or finds the disk full, is one copy fewer. No task is waiting on it.
    }
    block?.store.free();
    return false;
  }
}

function copiesOf({ rddId, partition }: BlockId, known: readonly BlockStatus[]): BlockStatus[] {
  return known.filter((copy) => copy.rddId === rddId && copy.partition === partition);
}

/** What `open` gives, or `undefined` if the copy is lost or damaged. */
async function readable<T>(open: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await open();
  } catch (error) {
    if (!(error instanceof DamagedDataError || error instanceof RemoteReadError)) throw error;
  }
}

/** A reader's batches until `scope` closes. Damage done since it was opened fails the attempt, but not the next. */
function lend(reader: BlockReader, scope: TaskScope, damaged: () => void): Iterable<Batch> {
  scope.defer(() => reader[Symbol.dispose]());
  return {
    *[Symbol.iterator](): Generator<Batch> {
      try {
        yield* reader.batches();
      } catch (error) {
        if (error instanceof DamagedDataError) damaged();
        throw error;
      }
    },
  };
}
