import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { SparkContext, SparkContextOptions } from "../mod.ts";

/** Two executors, and no retries to hide a failure. */
export const STRICT: SparkContextOptions = { master: "local[2]", maxTaskFailures: 1, progress: false };

/** The numbers from 0 up to, but not including, `length`. */
export const upTo = (length: number): number[] => Array.from({ length }, (_, at) => at);

/** Numbers in ascending order. */
export const ascending = (numbers: readonly number[]): number[] => numbers.toSorted((a, b) => a - b);

/** The jobs, shuffles and tasks that `work` ran. */
export async function costOf(
  sc: SparkContext,
  work: () => Promise<unknown>,
): Promise<{ jobs: number; shuffles: number; tasks: number }> {
  const before = await sc.status(), known = new Set(before.stages.map(({ id }) => id));
  await work();
  const after = await sc.status();
  const stages = after.stages.filter(({ id, status }) => !known.has(id) && status !== "skipped");
  return {
    jobs: after.jobs.length - before.jobs.length,
    shuffles: stages.filter(({ kind }) => kind === "shuffle-map").length,
    tasks: stages.reduce((sum, { numTasks }) => sum + numTasks, 0),
  };
}

/** The copies of an RDD's partitions that the context's status lists. */
export async function blocksOf(
  sc: SparkContext,
  rdd: { id: number },
): Promise<{ partition: number; executorId: string; tier: string; bytes: number }[]> {
  return (await sc.status()).storage.filter((block) => block.rddId === rdd.id);
}

/** Waits for something that the engine does in the background. */
export async function eventually(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + 60_000; !await holds(); await sleep(20)) assert(Date.now() < deadline, what);
}
