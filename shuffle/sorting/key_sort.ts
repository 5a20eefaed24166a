/**
 * Stable sorts of an index by key. Radix passes order fixed-width pieces of the keys; whole keys are compared only
 * where those tie.
 * @module
 */
import { compareKeys, keysEqual } from "../../core/key_order.ts";
import { WordIndex } from "./radix.ts";

/** `hash` brings equal keys together in an order that is fixed but means nothing, and is the quickest. */
export type KeyOrder = "hash" | "ascending" | "descending";

/** The most memory that sorting takes for each item. */
export const SORT_BYTES = 37;

/** Sorts items, which are integers that `keyOf` turns into keys. */
export abstract class KeySort extends WordIndex {
  /** 1 at each place where a new key begins, once sorted. */
  readonly firsts: Uint8Array;

  /** Fill `items` before sorting. */
  constructor(protected readonly length: number, protected readonly keyOf: (item: number) => unknown) {
    super(length);
    this.firsts = new Uint8Array(length);
  }

  /** Puts `items` in order. */
  abstract sortAll(): void;

  /** Sorts a range by comparing whole keys. `direction` is 1 or -1. */
  protected compare(start: number, end: number, direction: number): void {
    const { items, firsts } = this, entries: { item: number; key: unknown }[] = [];
    for (let i = start; i < end; i++) entries.push({ item: items[i], key: this.keyOf(items[i]) });
    entries.sort((a, b) => direction * compareKeys(a.key, b.key));
    for (let i = 0; i < entries.length; i++) {
      items[start + i] = entries[i].item;
      if (i > 0 && !keysEqual(entries[i - 1].key, entries[i].key)) firsts[start + i] = 1;
    }
  }
}
