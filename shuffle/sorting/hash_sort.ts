import { hashKey } from "../../core/key_hash.ts";
import { keysEqual } from "../../core/key_order.ts";
import { KeyTable } from "../../core/key_table.ts";
import { KeySort } from "./key_sort.ts";

/** What can speed up a sort by hash. */
export interface HashHints {
  /** Memory for a table of the keys, which helps where they repeat. */
  readonly tableBytes?: number;
  /** The keys' hashes, if they are known. */
  readonly hashes?: Int32Array;
  /** The keys in runs, if all are 32-bit integers, and so their own hashes. */
  readonly ints?: readonly Int32Array[];
}

/** Orders keys by their hash, and those that share one naturally. */
export class HashSort extends KeySort {
  constructor(length: number, keyOf: (item: number) => unknown, private readonly hints: HashHints) {
    super(length, keyOf);
  }

  sortAll(): void {
    const { length, words, firsts } = this, shared = this.#hash();
    this.sort(0, length);
    for (let start = 0, end; start < length; start = end) {
      end = this.tieEnd(start, length);
      firsts[start] = 1;
      if (end - start === 1 || shared?.size === 0) continue;
      if (shared ? shared.has(words[start]) : !this.#allEqual(start, end)) this.compare(start, end, 1);
    }
  }

  /**
   * Makes each item's word its key's hash, and gives the hashes that unequal keys share, if that could be found out.
   * Here keys are read in the order that they lie in memory; checking after the sort misses the cache for each.
   */
  #hash(): Set<number> | undefined {
    const { length, words, items, keyOf, hints: { tableBytes = 0, hashes, ints } } = this;
    if (hashes) return void words.set(hashes);
    const table = new KeyTable(), shared = new Set<number>();
    let at = 0;
    for (const run of ints ?? []) words.set(run, (at += run.length) - run.length);
    for (; at < length && table.bytes <= tableBytes; at++) {
      const collisions = table.collisions;
      table.intern(keyOf(items[at]));
      words[at] = table.hash;
      if (table.collisions !== collisions) shared.add(table.hash);
    }
    if (at === length) return shared;
    for (; at < length; at++) words[at] = hashKey(keyOf(items[at]));
  }

  #allEqual(start: number, end: number): boolean {
    const first = this.keyOf(this.items[start]);
    for (let i = start + 1; i < end; i++) if (!keysEqual(first, this.keyOf(this.items[i]))) return false;
    return true;
  }
}
