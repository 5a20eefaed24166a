import type { SparkContext } from "../../mod.ts";

/** What a job is given. */
export interface Setup {
  /** The folder of the input files. */
  data: string;
  /** Scales a count that is written for the full size. */
  size(count: number): number;
}

/** A job that has a twin in Scala. Both give the same whole number, which depends on all of the result. */
export type Job = (sc: SparkContext, setup: Setup) => Promise<number>;

/** The partitions of every source and shuffle, on both engines. */
export const PARTS = 8;

/** Two executors, which share as much memory as Spark has heap. */
export const OPTIONS = { master: "local[2]", executorMemory: "4g", progress: false } as const;

/** Adds two numbers. */
export const add = (a: number, b: number): number => a + b;

/** Scatters integers over `modulus` values. */
export const mix = (i: number, modulus: number): number => (i * 48271 % 2147483647) % modulus;

/** The value of record `i`'s `field`, below `limit`. Unlike {@link mix}, it leaves fields independent of each other. */
export function draw(i: number, field: number, limit: number): number {
  let hash = Math.imul(i, 0x9e3779b1) + Math.imul(field, 0x7feb352d);
  hash = Math.imul(hash ^ hash >>> 16, 0x85ebca6b);
  hash = Math.imul(hash ^ hash >>> 13, 0xc2b2ae35);
  return ((hash ^ hash >>> 16) >>> 1) % limit;
}
