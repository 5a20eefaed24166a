import { intKeysOf, type PairBatch } from "../../serde/batch.ts";
import { type HashHints, HashSort } from "./hash_sort.ts";
import type { KeyOrder, KeySort } from "./key_sort.ts";
import { NaturalSort } from "./natural_sort.ts";
import { LIST_ROWS, ROW_BITS, ROW_MASK, RowList, SECOND } from "./row_list.ts";

/** The most batches that can be sorted at once. */
export const MAX_BATCHES: number = 2 ** (31 - ROW_BITS);

/** What else a sort of batches may be told. */
export interface BatchSortOptions extends HashHints {
  /** The first batch whose rows are marked {@link SECOND}. */
  readonly secondFrom?: number;
  /** Whether each key will be read only from its first row. */
  readonly grouping?: boolean;
}

/** The rows of batches in order, stably. Each list is valid until the next is asked for. */
export function* sortBatches(
  batches: readonly PairBatch[],
  order: KeyOrder,
  { secondFrom = batches.length, grouping, ...hints }: BatchSortOptions = {},
): Generator<RowList> {
  const index = indexOf(batches, order, hints), list = new RowList();
  index.sortAll();
  for (let start = 0; start < index.items.length; start += LIST_ROWS) {
    const keys = fill(list, index, start, batches, Math.min(secondFrom, batches.length));
    list.prefetch(!grouping || 8 * keys > list.length);
    yield list;
  }
  index.release();
}

function indexOf(batches: readonly PairBatch[], order: KeyOrder, hints: HashHints): KeySort {
  const length = batches.reduce((sum, batch) => sum + batch.length, 0);
  const keyOf = (item: number): unknown => batches[item >>> ROW_BITS].key(item & ROW_MASK);
  const ints = batches.map(intKeysOf);
  const index = order === "hash"
    ? new HashSort(length, keyOf, { ...hints, ints: ints.every((keys) => keys !== undefined) ? ints : undefined })
    : new NaturalSort(length, keyOf, order === "ascending" ? 1 : -1);
  let at = 0;
  batches.forEach((batch, n) => at = number(index.items, at, n << ROW_BITS, batch.length));
  return index;
}

function number(items: Int32Array, at: number, first: number, count: number): number {
  for (let row = 0; row < count; row++) items[at + row] = first | row;
  return at + count;
}

/** Fills the list from `start`, and gives the number of keys that begin in it. */
function fill(list: RowList, index: KeySort, start: number, batches: readonly PairBatch[], second: number): number {
  const { items, firsts } = index;
  let keys = list.length = 0;
  for (let i = start, end = Math.min(items.length, start + LIST_ROWS); i < end; i++) {
    const batch = items[i] >>> ROW_BITS;
    list.push(batches[batch], items[i] & ROW_MASK, firsts[i] | (batch >= second ? SECOND : 0));
    keys += firsts[i];
  }
  return keys;
}
