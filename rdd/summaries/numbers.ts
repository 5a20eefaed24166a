/**
 * Statistics and histograms, which tasks add numbers to and the driver merges.
 * @module
 */
import { describe } from "../../core/describe.ts";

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
