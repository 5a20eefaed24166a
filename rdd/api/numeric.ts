import { checkArgument } from "../../core/arguments.ts";
import { KindlingError } from "../../core/errors.ts";
import { type ActionOptions, ActionRun, runAction } from "../graph/action_run.ts";
import { nodeOf, type RddNode } from "../graph/node.ts";
import { type Action, builtin, type Fn } from "../plan.ts";
import type { RDD } from "../rdd.ts";
import { mergeMoments, type Moments, noMoments } from "../summaries/numbers.ts";
import { RddAggregation } from "./aggregation.ts";

/** The statistics of some numbers. A spread that too few numbers leave undefined is NaN. */
export interface Stats {
  /** How many there are. */
  count: number;
  /** Their sum. */
  sum: number;
  /** Their mean; as in Spark, 0 if there are none. */
  mean: number;
  /** The least; Infinity if there are none. */
  min: number;
  /** The greatest; -Infinity if there are none. */
  max: number;
  /** Their variance as a population. */
  variance: number;
  /** The square root of `variance`. */
  stdev: number;
  /** Their variance as a sample, which divides by `count - 1`. */
  sampleVariance: number;
  /** The square root of `sampleVariance`. */
  sampleStdev: number;
}

const MAX_BUCKETS = 1_000_000;

function fold(zero: unknown, fn: Fn): Action {
  return { kind: "fold", zero: builtin("constant", zero), fn };
}

async function stats(node: RddNode, name: string, options?: ActionOptions): Promise<Stats> {
  const parts = await runAction<Moments>(node, name, fold(noMoments(), builtin("moments", name)), options);
  const { count, sum, mean, squares, min, max } = parts.reduce(mergeMoments, noMoments());
  const variance = squares / count, sampleVariance = count > 1 ? squares / (count - 1) : NaN;
  const [stdev, sampleStdev] = [variance, sampleVariance].map(Math.sqrt);
  // With an infinity, the running mean turns to NaN where the sum still has a sign.
  const bestMean = Number.isFinite(mean) ? mean : sum / count;
  return { count, sum, mean: bestMean, min, max, variance, stdev, sampleVariance, sampleStdev };
}

async function evenEdges(run: ActionRun, buckets: number): Promise<number[]> {
  const extents = (await run.job<number[]>(fold([Infinity, -Infinity], builtin("extent")), { ahead: true })).flat();
  const min = extents.reduce((least, [x]) => Math.min(least, x), Infinity);
  const max = extents.reduce((most, [, x]) => Math.max(most, x), -Infinity);
  if (!Number.isFinite(max - min)) {
    throw new KindlingError(
      "histogram can't make even buckets: the RDD is empty or holds an infinity. Pass the edges.",
    );
  }
  const count = min === max ? 1 : buckets;
  return Array.from({ length: count + 1 }, (_, at) => at === count ? max : min + at * (max - min) / count);
}

/** The actions of an {@link RDD} of numbers. */
export abstract class RddNumeric<T> extends RddAggregation<T> {
  /** The sum; 0 if there are no numbers. */
  async sum(this: RDD<number>, options?: ActionOptions): Promise<number> {
    return (await runAction<number>(nodeOf(this), "sum", fold(0, builtin("sum")), options)).reduce((a, b) => a + b, 0);
  }

  /** The count, sum, mean, extremes and spread, in one pass. */
  stats(this: RDD<number>, options?: ActionOptions): Promise<Stats> {
    return stats(nodeOf(this), "stats", options);
  }

  /** The mean; as in Spark, 0 if there are no numbers. */
  async mean(this: RDD<number>, options?: ActionOptions): Promise<number> {
    return (await stats(nodeOf(this), "mean", options)).mean;
  }

  /** The population variance. */
  async variance(this: RDD<number>, options?: ActionOptions): Promise<number> {
    return (await stats(nodeOf(this), "variance", options)).variance;
  }

  /** The population standard deviation. */
  async stdev(this: RDD<number>, options?: ActionOptions): Promise<number> {
    return (await stats(nodeOf(this), "stdev", options)).stdev;
  }

  /** The sample variance, which divides by one less than the count. */
  async sampleVariance(this: RDD<number>, options?: ActionOptions): Promise<number> {
    return (await stats(nodeOf(this), "sampleVariance", options)).sampleVariance;
  }

  /** The sample standard deviation. */
  async sampleStdev(this: RDD<number>, options?: ActionOptions): Promise<number> {
    return (await stats(nodeOf(this), "sampleStdev", options)).sampleStdev;
  }

  /**
   * `[edges, counts]` for a number of even buckets from the least number to the greatest, or for the edges given.
   * A bucket holds its left edge, and the last its right edge too. NaN and numbers outside are not counted.
   */
  async histogram(
    this: RDD<number>,
    buckets: number | readonly number[],
    options?: ActionOptions,
  ): Promise<[edges: number[], counts: number[]]> {
    const ok = Array.isArray(buckets)
      ? buckets.length > 1 &&
        buckets.every((edge, at) => typeof edge === "number" && (at === 0 || edge > buckets[at - 1]))
      : Number.isInteger(buckets) && buckets as number >= 1 && buckets as number <= MAX_BUCKETS;
    checkArgument(
      ok,
      "histogram: the argument",
      `from 1 to ${MAX_BUCKETS} buckets, or two or more rising edges`,
      buckets,
    );
    using run = new ActionRun(nodeOf(this), "histogram", options);
    const edges = typeof buckets === "number" ? await evenEdges(run, buckets) : [...buckets];
    const zero = edges.slice(1).map(() => 0);
    const parts = (await run.job<number[]>(fold(zero, builtin("histogram", edges)))).flat();
    return [edges, zero.map((_, at) => parts.reduce((sum, counts) => sum + counts[at], 0))];
  }
}
