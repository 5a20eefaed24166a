/**
 * Aggregation by key in a table. The per-record work is in the stage's generated loop, which finds a key in `table`,
 * updates `values`, and counts `untilCheck` down; these classes decide what happens when the table is too large.
 * @module
 */
import { KeyTable } from "../core/key_table.ts";
import { type PairBatch, Rows } from "../serde/batch.ts";
import { PairBuilder } from "../serde/batch_builder.ts";
import { estimateSize } from "../serde/size.ts";
import type { Reservation } from "../storage/memory_budget.ts";
import type { TaskScope } from "../storage/task_scope.ts";
import { MAP_SIDE_SHARE } from "./map_attempt.ts";
import { sortBatches } from "./sorting/batch_sort.ts";
import { SORT_BYTES } from "./sorting/key_sort.ts";
import { FIRST, type RowList } from "./sorting/row_list.ts";
import { Sorter } from "./sorting/sorter.ts";

const SAMPLED_ENTRIES = 16;
const [FIRST_CHECK, LONGEST_CHECK] = [8, 4096];

/** Takes a key and its combined value. */
export type Emit = (key: unknown, combined: unknown) => void;

/** A table of combined values, which watches its own size. */
export abstract class Combiner {
  readonly table: KeyTable = new KeyTable();
  /** Each key's combined value, by its number. The loop makes the array, so that V8 fits its type to the stage. */
  values: unknown[] | undefined;
  /** The records left before the loop must call `check`. */
  untilCheck: number = FIRST_CHECK;
  /** While true, the loop gives records to `pass` and leaves the table alone. */
  passing = false;
  protected readonly memory: Reservation;
  /** The records since the table was empty, at the next check. */
  protected records: number = FIRST_CHECK;
  /** `[key, number]` for each key of the table. In columns, they cost the collector nothing. */
  readonly #keys = new PairBuilder();
  #keyBatches: PairBatch[] = [];
  #keyBytes = 0;
  #sampledAt = 0;
  #entryBytes = 0;
  #hotBytes = 0;
  /** The size of each key's first value, summed. A sample would miss a few large ones. */
  #firstBytes = 0;
  #checkAtBytes = 0;

  constructor(protected readonly scope: TaskScope) {
    this.memory = scope.reserve();
  }

  /** Keeps a copy of the key that `table` has just found to be new, and counts its first value. */
  keep(key: unknown, first: unknown): void {
    this.#keys.push(key, this.table.size - 1);
    if (this.#keys.full) this.#seal();
    if (typeof first !== "number") this.#firstBytes += estimateSize(first);
    if (this.#firstBytes + this.#keyBytes < this.#checkAtBytes) return;
    // Large entries can't wait for the count of records.
    this.records -= this.untilCheck - 1;
    this.untilCheck = 1;
  }

  /** Makes room if the table has outgrown its memory. `slot` is the number of the key just updated, or -1. */
  check(slot: number): void {
    // Values grow in place, so they are measured again each time the input has grown by an eighth.
    if (this.records >= this.#sampledAt * 1.125) this.#sample(slot);
    const keyBytes = this.table.bytes + this.#keyBytes + this.#keys.bytes;
    this.resized(keyBytes + this.#hotBytes + Math.max(this.#firstBytes, this.table.size * this.#entryBytes));
    this.#checkAtBytes = this.#firstBytes + this.#keyBytes + this.scope.budget.guaranteed;
    if (this.passing) return;
    this.untilCheck = Math.min(LONGEST_CHECK, Math.max(FIRST_CHECK, this.records >> 3));
    this.records += this.untilCheck;
  }

  /** Acts on the table's new size. */
  protected abstract resized(bytes: number): void;

  /** Empties the table of its keys, and gives them with their numbers. */
  protected takeKeys(): PairBatch[] {
    this.#seal();
    const batches = this.#keyBatches;
    this.#keyBatches = [];
    this.#keyBytes = this.#firstBytes = 0;
    this.table.clear();
    return batches;
  }

  /** Empties the table into `emit`, in the order that the keys came. */
  protected drain(emit: Emit): void {
    const values = this.values ?? [];
    let slot = 0;
    for (const batch of this.takeKeys()) {
      for (let row = 0; row < batch.length; row++) emit(batch.key(row), values[slot++]);
    }
    values.length = 0;
    this.records = this.#sampledAt = 0;
    this.memory.resize(0);
  }

  #seal(): void {
    if (this.#keys.length === 0) return;
    const batch = this.#keys.finish();
    this.#keyBatches.push(batch);
    this.#keyBytes += batch.bytes;
  }

  #sample(slot: number): void {
    const values = this.values!, count = Math.min(values.length, SAMPLED_ENTRIES);
    let total = 0;
    for (let i = 1; i <= count; i++) total += estimateSize(values[Math.ceil(i * values.length / count) - 1]);
    this.#entryBytes = SORT_BYTES + total / Math.max(count, 1);
    // An even sample misses a hot key, but the latest record most likely has it.
    this.#hotBytes = slot >= 0 && values.length > count ? estimateSize(values[slot]) : 0;
    this.#sampledAt = this.records;
  }
}

/** The table's worth is first judged at this many keys. */
const FIRST_TRIAL_KEYS = 1 << 15;
/** A trial fails if more than this share of its records had new keys. A table that can still grow gets more credit. */
const [USELESS_WHEN_FULL, USELESS_WHILE_GROWING] = [0.8, 0.93];

/** Combines before a shuffle. It never spills: a full table is simply written out. */
export class MapSideCombiner extends Combiner {
  #trialKeys: number;

  /**
   * @param pass Takes combined values.
   * @param optional Whether a value is its own combined value, so that combining can stop when it reduces nothing.
   */
  constructor(scope: TaskScope, readonly pass: Emit, optional: boolean) {
    super(scope);
    this.#trialKeys = optional ? FIRST_TRIAL_KEYS : Infinity;
  }

  override check(slot: number): void {
    if (!this.passing) return super.check(slot);
    this.passing = false;
    this.untilCheck = this.records = FIRST_CHECK;
  }

  /** Writes out what the table holds. */
  flush(): void {
    this.drain(this.pass);
  }

  protected resized(bytes: number): void {
    const keys = this.table.size, full = bytes > this.scope.budget.limit * MAP_SIDE_SHARE;
    const useless = this.#trialKeys !== Infinity && (full || keys >= this.#trialKeys) &&
      keys > this.records * (full ? USELESS_WHEN_FULL : USELESS_WHILE_GROWING);
    if (full || useless) this.flush();
    else this.memory.resize(bytes);
    if (useless) {
      // Keys may yet repeat over a longer stretch, so a larger table gets its turn later.
      this.passing = true;
      this.untilCheck = Math.min(2 ** 30, 64 * keys);
      this.#trialKeys = 8 * keys;
    }
  }
}

/** Some of a table's entries, in sorted order. */
class Entries extends Rows {
  readonly length: number;

  constructor(private readonly keys: RowList, private readonly values: unknown[]) {
    super();
    this.length = keys.length;
  }

  get(at: number): unknown {
    return [this.keys.key(at), this.values[this.keys.value(at) as number]];
  }
}

/** Combines after a shuffle. A full table goes to disk as a sorted run; the output's order is the same either way. */
export class ReduceSideCombiner extends Combiner {
  #sorter: Sorter | undefined;

  /** `merge` joins two combined values of one key. */
  constructor(scope: TaskScope, private readonly merge: (a: unknown, b: unknown) => unknown) {
    super(scope);
  }

  /** Adds a combined value from outside a generated loop. */
  add(key: unknown, combined: unknown): void {
    const slot = this.table.intern(key), values = this.values ??= [];
    if (slot < 0) {
      this.keep(key, combined);
      values.push(combined);
    } else values[slot] = this.merge(values[slot], combined);
    if (--this.untilCheck === 0) this.check(slot);
  }

  /** Each key with its combined value, in the order of their hashes. */
  *results(): Generator<Rows | unknown[]> {
    if (this.#sorter) {
      this.#spill();
      return yield* this.#mergeSorted(this.#sorter.sorted());
    }
    const hashes = this.table.hashes();
    for (const keys of sortBatches(this.takeKeys(), "hash", { hashes })) yield new Entries(keys, this.values!);
    this.memory.resize(0);
  }

  protected resized(bytes: number): void {
    // Half as much again is kept free for the columns that a spill copies the table into.
    if (!this.memory.resize(1.5 * bytes)) this.#spill();
  }

  #spill(): void {
    const sorter = this.#sorter ??= new Sorter(this.scope, "hash");
    this.memory.resize(0);
    this.drain((key, combined) => sorter.add(key, combined));
    sorter.spill();
  }

  *#mergeSorted(lists: Iterable<RowList>): Generator<unknown[]> {
    let entry: [unknown, unknown] | undefined;
    for (const list of lists) {
      const finished: unknown[] = [];
      for (let at = 0; at < list.length; at++) {
        if (list.marks[at] & FIRST) {
          if (entry) finished.push(entry);
          entry = list.get(at);
        } else entry![1] = this.merge(entry![1], list.value(at));
      }
      yield finished;
    }
    if (entry) yield [entry];
  }
}
