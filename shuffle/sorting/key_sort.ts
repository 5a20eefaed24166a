/**
 * Stable sorts of an index by key. Radix passes order fixed-width pieces of the keys; whole keys are compared only
 * where those tie.
 * @module
 */
import { hashKey } from "../../core/key_hash.ts";
import { compareKeys, keysEqual } from "../../core/key_order.ts";
import { KeyTable } from "../../core/key_table.ts";
import { WordIndex } from "./radix.ts";

/** `hash` brings equal keys together in an order that is fixed but means nothing, and is the quickest. */
export type KeyOrder = "hash" | "ascending" | "descending";

/** The memory that sorting takes for each item. */
export const SORT_BYTES = 24;

const COMPARE_ROWS = 8;
const MAX_TEXT_OFFSET = 256;
/** In place of a field's position, for keys that are not arrays. */
const WHOLE_KEY = -1;
const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);

/** Sorts items, which are integers that `keyOf` turns into keys. */
export class KeySort extends WordIndex {
  /** 1 at each place where a new key begins, once sorted. */
  readonly firsts: Uint8Array;
  /** The second half of each item's 64-bit piece, and the item, by its place when the pieces were made. */
  #low: Int32Array | undefined;
  #placed: Int32Array | undefined;
  #direction = 1;

  /** Fill `items` before sorting. */
  constructor(private readonly length: number, private readonly keyOf: (item: number) => unknown) {
    super(length);
    this.firsts = new Uint8Array(length);
  }

  /** Puts `items` in `order`. `hash` order may use a table of up to `tableBytes`. */
  sortBy(order: KeyOrder, tableBytes: number): void {
    if (order === "hash") return this.#byHash(tableBytes);
    this.#direction = order === "ascending" ? 1 : -1;
    this.#low = new Int32Array(this.length);
    this.#placed = new Int32Array(this.length);
    if (this.length > 0) this.#refine(0, this.length, Array.isArray(this.keyOf(this.items[0])) ? 0 : WHOLE_KEY, 0);
  }

  #byHash(tableBytes: number): void {
    const { length, words, firsts } = this, shared = this.#hash(tableBytes);
    this.sort(0, length);
    for (let start = 0, end; start < length; start = end) {
      end = this.tieEnd(start, length);
      firsts[start] = 1;
      if (end - start === 1 || shared?.size === 0) continue;
      if (shared ? shared.has(words[start]) : !this.#allEqual(start, end)) this.#compare(start, end);
    }
  }

  /**
   * Makes each item's word its key's hash, and gives the hashes that unequal keys share, if that could be found out.
   * Here keys are read in the order that they lie in memory; checking after the sort misses the cache for each.
   */
  #hash(tableBytes: number): Set<number> | undefined {
    const { length, words, items, keyOf } = this, table = new KeyTable(), shared = new Set<number>();
    let at = 0;
    for (let key; at < length && typeof (key = keyOf(items[at])) === "number" && (key | 0) === key;) words[at++] = key;
    if (at === length) return shared;
    for (at = 0; at < length && table.bytes <= tableBytes; at++) {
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

  /** Sorts a range whose keys are equal before `field`, and in that field's text before `offset`. */
  #refine(start: number, end: number, field: number, offset: number): void {
    this.firsts[start] = 1;
    if (end - start === 1) return;
    if (end - start <= COMPARE_ROWS || offset > MAX_TEXT_OFFSET) return this.#compare(start, end);

    const sample = this.#part(start, field) ?? this.#part(end - 1, field);
    let width = 0;
    if (typeof sample === "string") {
      width = this.#textPieces(start, end, field, offset, 8) || this.#textPieces(start, end, field, offset, 4);
      if (width === 0) return this.#compare(start, end);
    } else if (!this.#numberPieces(start, end, field, sample instanceof Date)) return this.#compare(start, end);

    this.#sortPieces(start, end, (from, to) => {
      const part = this.#part(from, field);
      if (typeof part === "string" && !this.#sameShortText(from, to, field, offset + width)) {
        this.#refine(from, to, field, offset + width);
      } else if (field !== WHOLE_KEY) this.#refine(from, to, field + 1, 0);
    });
  }

  /** Sorts by the 64-bit pieces just made, and calls `onTie` for each run of two or more. */
  #sortPieces(start: number, end: number, onTie: (start: number, end: number) => void): void {
    const { words, items, firsts } = this, low = this.#low!, placed = this.#placed!;
    const flip = this.#direction < 0 ? -1 : 0;
    for (let i = start; i < end; i++) {
      placed[i] = items[i];
      items[i] = i;
      words[i] ^= flip;
    }
    this.sort(start, end);
    for (let from = start, to; from < end; from = to) {
      to = this.tieEnd(from, end);
      firsts[from] = 1;
      if (to - from === 1) continue;
      for (let i = from; i < to; i++) words[i] = low[items[i]] ^ flip;
      this.sort(from, to);
      for (let i = from + 1; i < to; i++) if (words[i] !== words[i - 1]) firsts[i] = 1;
    }
    for (let i = start; i < end; i++) items[i] = placed[items[i]];
    for (let from = start, to; from < end; from = to) {
      for (to = from + 1; to < end && firsts[to] === 0;) to++;
      if (to - from > 1) onTie(from, to);
    }
  }

  /** The part of a key that is being sorted on; undefined if it has none. */
  #part(at: number, field: number): unknown {
    const key = this.keyOf(this.items[at]);
    return field === WHOLE_KEY ? key : Array.isArray(key) ? key[field] : undefined;
  }

  /** Makes pieces of numbers or dates, with nulls first. False if the range holds anything else. */
  #numberPieces(start: number, end: number, field: number, dates: boolean): boolean {
    const words = this.words, low = this.#low!;
    for (let i = start; i < end; i++) {
      const part = this.#part(i, field);
      if (part === null) {
        words[i] = low[i] = 0;
        continue;
      }
      const value = !dates ? part : part instanceof Date ? part.getTime() : undefined;
      if (typeof value !== "number") return false;
      float[0] = value + 0; // Turns -0 into 0.
      // A float's bits are in order once the sign is flipped, and a negative one's other bits too.
      const sign = floatWords[1] >> 31;
      words[i] = value !== value ? -1 : floatWords[1] ^ (sign | 1 << 31);
      low[i] = value !== value ? -1 : floatWords[0] ^ sign;
    }
    return true;
  }

  /** Makes pieces of `width` characters, and gives `width`; or 0 if a character doesn't fit, or a part is no string. */
  #textPieces(start: number, end: number, field: number, offset: number, width: number): number {
    const words = this.words, low = this.#low!, bits = 64 / width, half = width >> 1;
    for (let i = start; i < end; i++) {
      const text = this.#part(i, field);
      if (typeof text !== "string") return 0;
      let first = 0, second = 0, all = 0;
      for (let at = offset; at < offset + half; at++) {
        const a = at < text.length ? text.charCodeAt(at) : 0;
        const b = at + half < text.length ? text.charCodeAt(at + half) : 0;
        first = first << bits | a;
        second = second << bits | b;
        all |= a | b;
      }
      if (all >>> bits !== 0) return 0;
      words[i] = first;
      low[i] = second;
    }
    return width;
  }

  /** Whether strings that tie up to `offset` end by then, at one length, and so are equal. */
  #sameShortText(start: number, end: number, field: number, offset: number): boolean {
    const { length } = this.#part(start, field) as string;
    if (length > offset) return false;
    for (let i = start + 1; i < end; i++) if ((this.#part(i, field) as string).length !== length) return false;
    return true;
  }

  #compare(start: number, end: number): void {
    const { items, firsts } = this, direction = this.#direction, entries: { item: number; key: unknown }[] = [];
    for (let i = start; i < end; i++) entries.push({ item: items[i], key: this.keyOf(items[i]) });
    entries.sort((a, b) => direction * compareKeys(a.key, b.key));
    for (let i = 0; i < entries.length; i++) {
      items[start + i] = entries[i].item;
      if (i > 0 && !keysEqual(entries[i - 1].key, entries[i].key)) firsts[start + i] = 1;
    }
  }
}
