import { hashKey, lastKey } from "./key_hash.ts";
import { grown } from "./key_words.ts";

const FIRST_BITS = 4;
const FIRST_WORDS = 16;

/**
 * Numbers distinct keys from 0 in the order they come, by value. It holds the keys' words and no key itself, so a
 * lookup follows no pointers, the collector has nothing to trace, and there is no cap of 16.7M entries as in a `Map`.
 */
export class KeyTable {
  /** The number of keys. */
  size = 0;
  /** The hash of the key that was looked up last. */
  hash = 0;
  /** The number of times that a lookup met another key with its hash. */
  collisions = 0;
  /**
   * Two words a slot: the key's hash, and 0 if the slot is free. That is else the number plus one of a key that is its
   * own hash, or minus the place in `#words` of any other. Open addressing, at most half full.
   */
  #slots = new Int32Array(2 << FIRST_BITS);
  #shift = 32 - FIRST_BITS;
  /** For each key, its number and then its words. No key's words are the start of another's. */
  #words: Int32Array = new Int32Array(FIRST_WORDS);
  #wordsEnd = 1;

  /** The memory that the table holds. */
  get bytes(): number {
    return this.#slots.byteLength + this.#words.byteLength;
  }

  /** The key's number, or -1. */
  indexOf(key: unknown): number {
    return this.#find(key, false);
  }

  /** The key's number. A new key is added, and gives -1. */
  intern(key: unknown): number {
    return this.#find(key, true);
  }

  /** The keys' hashes, by their numbers. */
  hashes(): Int32Array {
    const slots = this.#slots, words = this.#words, hashes = new Int32Array(this.size);
    for (let at = 0; at < slots.length; at += 2) {
      const entry = slots[at + 1];
      if (entry !== 0) hashes[entry > 0 ? entry - 1 : words[-entry]] = slots[at];
    }
    return hashes;
  }

  /** Forgets every key. */
  clear(): void {
    this.size = 0;
    this.#slots = new Int32Array(2 << FIRST_BITS);
    this.#shift = 32 - FIRST_BITS;
    this.#words = new Int32Array(FIRST_WORDS);
    this.#wordsEnd = 1;
  }

  #find(key: unknown, add: boolean): number {
    const hash = this.hash = hashKey(key), spelled = typeof key !== "number" || key !== hash;
    const slots = this.#slots, mask = slots.length - 1;
    for (let at = this.#home(hash);; at = at + 2 & mask) {
      const entry = slots[at + 1];
      if (entry === 0) {
        if (add) this.#insert(at, hash, spelled);
        return -1;
      }
      if (slots[at] !== hash) continue;
      if (!spelled && entry > 0) return entry - 1;
      if (spelled && entry < 0 && this.#spells(1 - entry)) return this.#words[-entry];
      this.collisions++;
    }
  }

  /** Mixed again, since the keys of one partition share their hash's remainder. */
  #home(hash: number): number {
    return (Math.imul(hash ^ hash >>> 15, 0x9e3779b1) >>> this.#shift) << 1;
  }

  #spells(at: number): boolean {
    const known = this.#words, { words, length } = lastKey;
    for (let i = 0; i < length; i++) if (known[at + i] !== words[i]) return false;
    return true;
  }

  #insert(at: number, hash: number, spelled: boolean): void {
    this.#slots[at] = hash;
    this.#slots[at + 1] = spelled ? -this.#keepWords() : this.size + 1;
    if (++this.size * 4 > this.#slots.length) this.#grow();
  }

  #keepWords(): number {
    const { words, length } = lastKey, at = this.#wordsEnd, end = this.#wordsEnd = at + 1 + length;
    if (end > this.#words.length) this.#words = grown(this.#words, 2 * end);
    const known = this.#words;
    known[at] = this.size;
    for (let i = 0; i < length; i++) known[at + 1 + i] = words[i];
    return at;
  }

  #grow(): void {
    const old = this.#slots, slots = this.#slots = new Int32Array(old.length * 2), mask = slots.length - 1;
    this.#shift--;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let at = this.#home(old[from]);
      while (slots[at + 1] !== 0) at = at + 2 & mask;
      slots[at] = old[from];
      slots[at + 1] = old[from + 1];
    }
  }
}
