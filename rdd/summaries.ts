/**
 * Small summaries of many records. Tasks add records to one, and the driver merges the partitions' summaries.
 * Each is plain data, so that it can be shuffled and returned.
 * @module
 */
import { describe } from "../core/describe.ts";
import { hashKey, mixHash } from "../core/key_hash.ts";
import { compareKeys } from "../core/key_order.ts";
import { retain } from "../serde/copy.ts";

/** The best records so far, each with its key. Once there are `k`, the first `k` are in order. */
export type Best = [key: unknown, record: unknown][];

/** Up to this `k` the best are kept in order, which is quicker than sorting them now and then. */
const MOST_INSERTED = 32;

/** Keeps the `k` records whose keys come first (`direction` 1) or last (-1). Of equal keys, the earliest wins. */
export class Ranking {
  constructor(private readonly k: number, private readonly direction: number) {}

  /** Adds a copy of `record` if it may be among the best. */
  add(best: Best, key: unknown, record: unknown): Best {
    if (best.length >= this.k && this.direction * compareKeys(key, best[this.k - 1][0]) >= 0) return best;
    const kept = retain(record);
    best.push([key === record ? kept : retain(key), kept]);
    if (this.k <= MOST_INSERTED) return this.#insertLast(best);
    return best.length === this.k || best.length >= 2 * this.k ? this.trim(best) : best;
  }

  /** The best of both, in order. It may change `a`. */
  merge(a: Best, b: Best): Best {
    if (this.k > MOST_INSERTED) return this.trim(a.concat(b));
    for (const entry of b) {
      a.push(entry);
      this.#insertLast(a);
    }
    return a;
  }

  /** Sorts, and drops all but `k`. */
  trim(best: Best): Best {
    best.sort((a, b) => this.direction * compareKeys(a[0], b[0]));
    best.length = Math.min(best.length, this.k);
    return best;
  }

  #insertLast(best: Best): Best {
    let at = best.length - 1;
    const entry = best[at];
    for (; at > 0 && this.direction * compareKeys(entry[0], best[at - 1][0]) < 0; at--) best[at] = best[at - 1];
    best[at] = entry;
    if (best.length > this.k) best.pop();
    return best;
  }
}

/** Gives `record` if it is a number. */
export function asNumber(record: unknown, action: string): number {
  if (typeof record === "number") return record;
  throw new TypeError(`${action} needs numbers, but got ${describe(record)}. Turn the records into numbers with map.`);
}

/** Running statistics, by Welford's method, which stays exact where sums of squares would cancel. */
export interface Moments {
  count: number;
  sum: number;
  mean: number;
  /** The sum of squared distances from the mean. */
  squares: number;
  min: number;
  max: number;
}

/** The statistics of no numbers. */
export function noMoments(): Moments {
  return { count: 0, sum: 0, mean: 0, squares: 0, min: Infinity, max: -Infinity };
}

/** Adds a number. */
export function addMoment(moments: Moments, x: number): Moments {
  const distance = x - moments.mean;
  moments.sum += x;
  moments.mean += distance / ++moments.count;
  moments.squares += distance * (x - moments.mean);
  moments.min = Math.min(moments.min, x);
  moments.max = Math.max(moments.max, x);
  return moments;
}

/** The statistics of both. */
export function mergeMoments(a: Moments, b: Moments): Moments {
  if (a.count === 0 || b.count === 0) return a.count === 0 ? b : a;
  const count = a.count + b.count, distance = b.mean - a.mean;
  return {
    count,
    sum: a.sum + b.sum,
    mean: a.mean + distance * b.count / count,
    squares: a.squares + b.squares + distance * distance * a.count * b.count / count,
    min: Math.min(a.min, b.min),
    max: Math.max(a.max, b.max),
  };
}

/** Counts `x` in its bucket. Each bucket holds its left edge, and the last its right edge too. */
export function addToHistogram(counts: number[], edges: readonly number[], x: number): number[] {
  let low = 0, high = edges.length - 1;
  if (!(x >= edges[low] && x <= edges[high])) return counts;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (x >= edges[middle]) low = middle;
    else high = middle;
  }
  counts[low]++;
  return counts;
}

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
