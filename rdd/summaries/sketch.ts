/**
 * Counting distinct records by HyperLogLog.
 * @module
 */
import { hashKey, mixHash } from "../../core/key_hash.ts";

/** Adds a record to HyperLogLog registers, whose number is a power of two. */
export function addToSketch(registers: Uint8Array, record: unknown): Uint8Array {
  const hash = mixHash(hashKey(record) + 0x9e3779b9 | 0), bits = 31 - Math.clz32(registers.length);
  const at = hash >>> 32 - bits, rank = Math.min(Math.clz32(hash << bits), 32 - bits) + 1;
  if (rank > registers[at]) registers[at] = rank;
  return registers;
}

/** About how many distinct records were added to the registers. */
export function estimateDistinct(registers: Uint8Array): number {
  const size = registers.length, empty = registers.filter((rank) => rank === 0).length;
  const raw = 0.7213 / (1 + 1.079 / size) * size * size / registers.reduce((sum, rank) => sum + 2 ** -rank, 0);
  // Few records are better judged by the empty registers, and very many start to share 32-bit hashes.
  if (raw <= 2.5 * size && empty > 0) return Math.round(size * Math.log(size / empty));
  return Math.round(-(2 ** 32) * Math.log1p(-Math.min(raw / 2 ** 32, 0.999)));
}
