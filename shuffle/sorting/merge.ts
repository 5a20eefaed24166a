import { hashKey } from "../../core/key_hash.ts";
import { compareKeys, keysEqual } from "../../core/key_order.ts";
import type { PairBatch } from "../../serde/batch.ts";
import type { KeyOrder } from "./key_sort.ts";
import { FIRST, LIST_ROWS, RowList } from "./row_list.ts";

/** Sorted batches, and the marks that all their rows get. */
export interface Run {
  readonly batches: Iterable<PairBatch>;
  readonly marks: number;
}

/** The next row of one run. */
class Cursor {
  batch!: PairBatch;
  row = -1;
  key: unknown;
  /** As a signed integer whose order is that of the unsigned hash. */
  hash = 0;
  readonly #batches: Iterator<PairBatch>;
  #length = 0;

  constructor(readonly run: Run, readonly rank: number, private readonly hashed: boolean) {
    this.#batches = run.batches[Symbol.iterator]();
  }

  /** False at the run's end. */
  advance(): boolean {
    if (++this.row >= this.#length) {
      const next = this.#batches.next();
      if (next.done) return false;
      this.batch = next.value;
      this.#length = next.value.length;
      this.row = 0;
    }
    this.key = this.batch.key(this.row);
    if (this.hashed) this.hash = hashKey(this.key) ^ 1 << 31;
    return true;
  }
}

/** Merges runs into one order. Among equal keys, an earlier run's rows come first. */
export function* mergeRuns(runs: readonly Run[], order: KeyOrder): Generator<RowList> {
  const direction = order === "descending" ? -1 : 1;
  const compare = (a: Cursor, b: Cursor): number =>
    a.hash !== b.hash ? (a.hash < b.hash ? -1 : 1) : direction * compareKeys(a.key, b.key) || a.rank - b.rank;
  // A sorted array is a heap.
  const heap = runs.map((run, rank) => new Cursor(run, rank, order === "hash")).filter((c) => c.advance()).sort(
    compare,
  );
  const list = new RowList();
  let started = false, lastKey: unknown, lastHash = 0;

  while (heap.length > 0) {
    let top = heap[0];
    const repeated = started && top.hash === lastHash && keysEqual(top.key, lastKey);
    list.push(top.batch, top.row, top.run.marks | (repeated ? 0 : FIRST));
    started = true;
    lastKey = top.key;
    lastHash = top.hash;
    // The list keeps its batches alive, so it is handed over whenever one of them is finished.
    if (list.length === LIST_ROWS || top.row === top.batch.length - 1) {
      yield list;
      list.length = 0;
    }
    if (!top.advance()) {
      top = heap.pop()!;
      if (heap.length === 0) break;
    }
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && compare(heap[child + 1], heap[child]) < 0) child++;
      if (compare(top, heap[child]) < 0) break;
      heap[at] = heap[child];
      at = child;
    }
    heap[at] = top;
  }
}
