import { checkArgument, checkInteger, checkOptionNames } from "../core/arguments.ts";
import { RDD } from "../rdd/rdd.ts";
import { SHUFFLE_NAMES, type ShuffleName } from "../shuffle/built_in.ts";
import type { ShuffleManager } from "../shuffle/manager.ts";
import { type Run, runInTurns, type ShuffleComparison, ShuffleCosts } from "./compare_runs.ts";
import { OPTION_NAMES, resolveOptions, type SparkContextOptions } from "./options.ts";
import { SparkContext } from "./spark_context.ts";

/** Options of {@link compareShuffles}. Those of a `SparkContext` go to every context that it makes. */
export interface CompareOptions extends Omit<SparkContextOptions, "shuffle"> {
  /** The managers to compare: names and plugins. Every built-in one, and `auto`, by default. */
  shuffles?: readonly (ShuffleName | ShuffleManager)[];
  /** Timed runs of each manager. 3 by default. */
  runs?: number;
  /** Untimed runs before each timed one, on the same executors. 1 by default. */
  warmups?: number;
  /** The relative difference within which two floats are the same. 1e-9 by default. */
  tolerance?: number;
}

const OWN_OPTIONS = ["shuffles", "runs", "warmups", "tolerance"];

/** Each timed run has new executors, so that it inherits no other manager's compiled code, garbage or files. */
async function timeJob(
  job: (sc: SparkContext) => unknown,
  options: SparkContextOptions,
  warmups: number,
): Promise<Run> {
  await using sc = new SparkContext(options);
  async function run(): Promise<unknown> {
    const result = await job(sc);
    return result instanceof RDD ? await result.collect() : result;
  }
  // Starting executors is no part of the job.
  if (warmups === 0) await sc.range(sc.defaultParallelism).count();
  for (let count = 0; count < warmups; count++) await run();

  const costs = new ShuffleCosts();
  await sc.status(); // Lets the warm-up's last events arrive.
  sc.addListener(costs.listener);
  const start = performance.now(), result = await run(), millis = performance.now() - start;
  await sc.status();
  return { cost: { millis, ...costs.totals }, result };
}

/**
 * Runs a job several times under each shuffle manager, and gives a row for each manager.
 *
 * ```ts
 * const rows = await compareShuffles((sc) => sc.range(1e6).map((n) => [n % 1000, n]).groupByKey(50).count());
 * console.log(formatComparison(rows));
 * ```
 *
 * `job` may give a value, a promise, or an RDD, which is collected. Results are compared as multisets.
 */
export async function compareShuffles(
  job: (sc: SparkContext) => unknown,
  options: CompareOptions = {},
): Promise<ShuffleComparison[]> {
  checkArgument(typeof job === "function", "compareShuffles: the job", "a function of a SparkContext", job);
  checkOptionNames("compareShuffles", options, [...OWN_OPTIONS, ...OPTION_NAMES.filter((name) => name !== "shuffle")]);
  const { sameResult, TOLERANCE } = await import("./compare_results.ts");
  const { shuffles = SHUFFLE_NAMES, runs = 3, warmups = 1, tolerance = TOLERANCE, ...context } = options;
  checkArgument(Array.isArray(shuffles) && shuffles.length > 0, "shuffles", "an array of managers", shuffles);
  checkInteger("runs", runs, 1);
  checkInteger("warmups", warmups, 0);
  checkArgument(Number.isFinite(tolerance) && tolerance >= 0, "tolerance", "a number from 0 up", tolerance);

  // Resolved first, so that a wrong name fails before any run.
  const managers = shuffles.map((given) => {
    const { shuffle } = resolveOptions({ ...context, shuffle: given });
    return { name: typeof shuffle === "string" ? shuffle : shuffle.name, shuffle };
  });
  return await runInTurns(
    managers,
    runs,
    ({ shuffle }) => timeJob(job, { ...context, shuffle }, warmups),
    (first, other) => sameResult(first, other, tolerance),
  );
}

/**
 * Holds a manager to the contract that the built-in ones keep, with real jobs on threads and on processes. Resolves with
 * the rules that it passed, or rejects with an error that lists those it broke. It needs no test framework.
 */
export async function checkShuffleManager(manager: ShuffleName | ShuffleManager): Promise<string[]> {
  checkArgument(manager !== undefined, "checkShuffleManager: the argument", "a ShuffleManager", manager);
  return await (await import("./shuffle_contract.ts")).runContract(manager);
}
