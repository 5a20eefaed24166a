import { readerFor } from "./reader.ts";
import type { Leaf } from "./shape.ts";

/** The most records in a batch. Sorters rely on a row number fitting 12 bits. */
export const MAX_BATCH_ROWS = 4096;

/** Records that are read by position. Each read gives a fresh value, which the caller may change. */
export abstract class Rows<T = unknown> {
  /** The number of records. */
  abstract readonly length: number;
  /** The record at `row`. */
  abstract get(row: number): T;
}

/** Row `rows[i]` of `batches[i]`, for each i below `length`. */
export interface RowReferences {
  readonly batches: readonly Batch[];
  readonly rows: readonly number[];
  readonly length: number;
}

/**
 * Immutable records held in columns. Its methods are generated for its shape, and held in fields: with a class for
 * each shape, code that all stages share would slow down once it had seen more than four.
 */
export class Batch<T = unknown> extends Rows<T> {
  /** About the memory that the batch holds. */
  readonly bytes: number;
  readonly get: (row: number) => T;
  /** Reads half a record, if the batch is a {@link PairBatch}. */
  readonly key: ((row: number) => unknown) | undefined;
  readonly value: ((row: number) => unknown) | undefined;
  /** Loads rows into the cache, from `start` while they have this shape, and gives where it stopped. */
  readonly prefetch: (list: RowReferences, start: number, withKeys: boolean) => number;
  protected readonly l0: Leaf | undefined;
  protected readonly l1: Leaf | undefined;
  protected readonly l2: Leaf | undefined;
  protected readonly l3: Leaf | undefined;

  /** The columns are `leaves`, laid out as `shape`, which is a {@link Shape} as JSON. */
  constructor(readonly length: number, readonly shape: string, readonly leaves: readonly Leaf[]) {
    super();
    const reader = readerFor(shape);
    this.get = reader.get as (row: number) => T;
    ({ key: this.key, value: this.value, prefetch: this.prefetch } = reader);
    [this.l0, this.l1, this.l2, this.l3] = leaves;
    let bytes = 0;
    for (const leaf of leaves) {
      bytes += 128 + (typeof leaf === "string" ? leaf.length * (isLatin1(leaf) ? 1 : 2) : leaf.byteLength);
    }
    this.bytes = 128 + bytes;
  }
}

/** A batch of `[key, value]` records, whose halves can be read alone. */
export interface PairBatch<K = unknown, V = unknown> extends Batch<[K, V]> {
  /** The key at `row`. */
  readonly key: (row: number) => K;
  /** The value at `row`. */
  readonly value: (row: number) => V;
}

/** Whether every record of `batch` is a pair. */
export function isPairBatch(batch: Batch): batch is PairBatch {
  return batch.key !== undefined;
}

/** The keys of a batch of pairs, if they are held as 32-bit integers. */
export function intKeysOf(batch: PairBatch): Int32Array | undefined {
  return batch.shape.startsWith('["tuple",[["int32"],') ? batch.leaves[0] as Int32Array : undefined;
}

/** Whether every character fits a byte. V8 answers at once for strings that it holds that way. */
function isLatin1(text: string): boolean {
  return !/[\u0100-\uffff]/.test(text);
}
