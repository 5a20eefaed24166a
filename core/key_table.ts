import { hashKey } from "./key_hash.ts";
import { keysEqual } from "./key_order.ts";

const FIRST_BITS = 4;

/** Numbers distinct keys from 0 in the order they come, by value. Unlike a `Map`, it has no cap of 16.7M entries. */
export class KeyTable<K = unknown> {
  /** The keys, by their number. */
  keys: K[] = [];
  /** Two words a slot: the key's hash, and its number plus one. Open addressing, at most half full. */
  #slots = new Int32Array(2 << FIRST_BITS);
  #shift = 32 - FIRST_BITS;
  /** While true, equal hashes mean equal keys, and a lookup need not leave the slot. */
  #onlyInts = true;

  /** `keep` gives the copy of a new key that the table holds. */
  constructor(private readonly keep: (key: K) => K) {}

  /** The memory of the slots. */
  get slotBytes(): number {
    return this.#slots.byteLength;
  }

  /** The key's number, or -1. */
  indexOf(key: K): number {
    return this.#slots[this.#find(key, hashKey(key)) + 1] - 1;
  }

  /** The key's number. A new key is added, and gives -1. */
  intern(key: K): number {
    const hash = hashKey(key), at = this.#find(key, hash), entry = this.#slots[at + 1];
    if (entry === 0) this.#insert(at, key, hash);
    return entry - 1;
  }

  /** Forgets every key. */
  clear(): void {
    this.keys = [];
    this.#slots = new Int32Array(2 << FIRST_BITS);
    this.#shift = 32 - FIRST_BITS;
    this.#onlyInts = true;
  }

  #find(key: K, hash: number): number {
    const slots = this.#slots, mask = slots.length - 1;
    for (let at = this.#home(hash);; at = at + 2 & mask) {
      const entry = slots[at + 1];
      if (entry === 0) return at;
      if (slots[at] !== hash) continue;
      if (typeof key === "number" && key === hash && this.#onlyInts) return at;
      const known = this.keys[entry - 1];
      if (typeof key === "string" ? known === key : keysEqual(known, key)) return at;
    }
  }

  /** Mixed again, since the keys of one partition share their hash's remainder. */
  #home(hash: number): number {
    return (Math.imul(hash ^ hash >>> 15, 0x9e3779b1) >>> this.#shift) << 1;
  }

  #insert(at: number, key: K, hash: number): void {
    if (key !== hash) this.#onlyInts = false;
    this.#slots[at] = hash;
    this.#slots[at + 1] = this.keys.push(this.keep(key));
    if (this.keys.length * 4 > this.#slots.length) this.#grow();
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
