import { MAX_BATCH_ROWS, type PairBatch, Rows } from "../../serde/batch.ts";

/** A row among several batches is named by one integer: `batch << ROW_BITS | row`. */
export const ROW_BITS: number = Math.log2(MAX_BATCH_ROWS);
/** Takes the row out of such an integer. */
export const ROW_MASK: number = MAX_BATCH_ROWS - 1;

/** The most rows in a list. */
export const LIST_ROWS = 1024;

/** A mark on the first row of each key. */
export const FIRST = 1;
/** A mark on the rows of a sorter's second input. */
export const SECOND = 2;

/** Pairs in a new order, as references to the rows of batches. Its maker fills it again and again. */
export class RowList extends Rows<[unknown, unknown]> {
  length = 0;
  readonly batches: PairBatch[] = [];
  readonly rows: number[] = [];
  /** {@link FIRST} and {@link SECOND}. */
  readonly marks: number[] = [];

  /** Adds a reference. */
  push(batch: PairBatch, row: number, marks: number): void {
    const at = this.length++;
    this.batches[at] = batch;
    this.rows[at] = row;
    this.marks[at] = marks;
  }

  /** Loads every row into the cache. In a tight loop the misses overlap; between users' functions each is a wait. */
  prefetch(withKeys: boolean): void {
    for (let at = 0; at < this.length;) at = this.batches[at].prefetch(this, at, withKeys);
  }

  /** The key at `at`. */
  key(at: number): unknown {
    return this.batches[at].key(this.rows[at]);
  }

  /** The value at `at`. */
  value(at: number): unknown {
    return this.batches[at].value(this.rows[at]);
  }

  get(at: number): [unknown, unknown] {
    return this.batches[at].get(this.rows[at]);
  }
}
