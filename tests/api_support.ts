import type { SparkContext, SparkContextOptions } from "../mod.ts";

/** Two executors, and no retries to hide a failure. */
export const STRICT: SparkContextOptions = { master: "local[2]", maxTaskFailures: 1, progress: false };

/** The numbers from 0 up to, but not including, `length`. */
export const upTo = (length: number): number[] => Array.from({ length }, (_, at) => at);

/** Numbers in ascending order. */
export const ascending = (numbers: number[]): number[] => numbers.toSorted((a, b) => a - b);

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
