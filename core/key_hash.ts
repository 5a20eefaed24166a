import { KeyWords } from "./key_words.ts";

/** The words of the key that was hashed last, unless that was a 32-bit integer. */
export const lastKey: KeyWords = new KeyWords();

/** A 32-bit hash that equal keys share, in any process. A 32-bit integer, signed or not, is its own hash. */
export function hashKey(key: unknown): number {
  return typeof key === "number" && (key | 0) === key ? key | 0 : hashSpelled(key);
}

function hashSpelled(key: unknown): number {
  const hash = lastKey.spell(key);
  return typeof key === "number" && key >>> 0 === key ? key | 0 : mixHash(hash);
}

/** Spreads every bit of `hash` over all 32, one to one. */
export function mixHash(hash: number): number {
  hash = Math.imul(hash ^ hash >>> 16, 0x85ebca6b);
  hash = Math.imul(hash ^ hash >>> 13, 0xc2b2ae35);
  return hash ^ hash >>> 16;
}
