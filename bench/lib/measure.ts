/**
 * Clocks and averages for the benchmarks.
 * @module
 */
import process from "node:process";

/** What one run gave, and what it cost in milliseconds. */
export interface Timing<T = unknown> {
  value: T;
  millis: number;
  cpuMillis: number;
}

/** The CPU time that all threads of this process have used. */
export function ownCpuMillis(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Times one run. `cpuClock` is for work that happens in other processes too. */
export async function timed<T>(
  action: () => T | Promise<T>,
  cpuClock: () => number | Promise<number> = ownCpuMillis,
): Promise<Timing<T>> {
  const cpuStart = await cpuClock(), start = performance.now();
  const value = await action(), millis = performance.now() - start;
  return { value, millis, cpuMillis: await cpuClock() - cpuStart };
}

/** The least of each time, with the last value. */
export function best<T>(timings: Timing<T>[]): Timing<T> {
  return {
    value: timings.at(-1)!.value,
    millis: Math.min(...timings.map(({ millis }) => millis)),
    cpuMillis: Math.min(...timings.map(({ cpuMillis }) => cpuMillis)),
  };
}

/** What `action` gives each time, run one after another. */
export async function repeat<T>(runs: number, action: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < runs) results.push(await action());
  return results;
}

/** The {@link best} of some runs. */
export async function bestOf<T>(runs: number, action: () => T | Promise<T>): Promise<Timing<T>> {
  return best(await repeat(runs, () => timed(action)));
}

/** The mean that suits ratios. */
export function geometricMean(ratios: number[]): number {
  return Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
}

/** The middle value, or the mean of the middle two. */
export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
