/**
 * How times change with a second executor, with ten times the input, and after other stages of the same shape.
 *
 *     deno run -A bench/scaling.ts [--only executors,input,history] [--runs 3] [--scale 1]
 *
 * It takes about two minutes.
 * @module
 */
import { type RDD, SparkContext } from "../mod.ts";
import { SHAPES } from "./breadth/data.ts";
import { drain } from "./breadth/operations.ts";
import { commonFlags } from "./lib/arguments.ts";
import { bestOf } from "./lib/measure.ts";
import { printTable, times } from "./lib/table.ts";
import { APPLICATIONS } from "./race/applications.ts";
import { CORE } from "./race/core.ts";
import { prepare } from "./race/data.ts";
import { add, type Job, OPTIONS, PARTS } from "./race/job.ts";
import { PLAIN } from "./race/plain.ts";

function isPrime(n: number): boolean {
  for (let divisor = 2; divisor * divisor <= n; divisor++) if (n % divisor === 0) return false;
  return n > 1;
}

const COMPUTE_BOUND: Record<string, Job> = {
  primes: (sc, { size }) => sc.range(0, size(5_000_000), 1, 4 * PARTS).filter(isPrime).count(),
  pipeline: CORE.pipeline,
  kmeans: CORE.kmeans,
  regression: APPLICATIONS.regression,
};

/** Stages that keep their operators while `make` changes their function and their records. */
const STAGES: Record<string, (numbers: RDD<number>, make: (i: number) => NonNullable<unknown>) => Promise<number>> = {
  "map, filter": (numbers, make) => drain(numbers.map(make).filter((record) => record !== 0)),
  cache: async (numbers, make) => {
    const cached = numbers.map(make).cache(), count = await drain(cached) + await drain(cached);
    await cached.unpersist();
    return count;
  },
  reduceByKey: (numbers, make) => drain(numbers.map((i) => i % 100_000).keyBy(make).reduceByKey(add)),
  groupByKey: (numbers, make) => drain(numbers.map((i) => i % 100_000).keyBy(make).groupByKey()),
  sortByKey: (numbers, make) => drain(numbers.keyBy(make).sortByKey(false)),
};

/** A job's best time in a context of its own. */
async function timeJob(job: Job, master: string, scale: number): Promise<number> {
  const setup = await prepare("core", scale);
  await using sc = new SparkContext({ ...OPTIONS, master });
  return (await bestOf(runs, () => job(sc, setup))).millis;
}

async function executors(): Promise<void> {
  const rows = [];
  for (const [name, job] of Object.entries(COMPUTE_BOUND)) {
    const one = await timeJob(job, "local[1]", scale), two = await timeJob(job, "local[2]", scale);
    rows.push([name, one, two, times(one / two)]);
  }
  printTable("Two executors against one", ["job", "one, ms", "two, ms", "speed-up"], rows);
}

async function input(): Promise<void> {
  const rows = [];
  for (const name of Object.keys(PLAIN)) {
    const tenth = await timeJob(CORE[name], OPTIONS.master, scale / 10);
    const whole = await timeJob(CORE[name], OPTIONS.master, scale);
    rows.push([name, tenth, whole, times(whole / tenth)]);
  }
  printTable("Ten times the input", ["job", "a tenth, ms", "all, ms", "time grows"], rows);
}

async function history(): Promise<void> {
  const { size } = await prepare("core", scale), { integer, ...others } = SHAPES, rows = [];
  for (const [name, stage] of Object.entries(STAGES)) {
    await using sc = new SparkContext(OPTIONS);
    const probe = () => bestOf(runs, () => stage(sc.range(0, size(10_000_000), 1, PARTS), integer));
    const before = (await probe()).millis;
    for (const make of Object.values(others)) await stage(sc.range(0, size(200_000), 1, PARTS), make);
    const after = (await probe()).millis;
    rows.push([name, before, after, times(after / before)]);
  }
  printTable(
    "A stage on integers, before and after the same stage on other records",
    ["stage", "before, ms", "after, ms", "time grows"],
    rows,
  );
}

const TABLES: Record<string, () => Promise<void>> = { executors, input, history };
const { names, runs, scale } = commonFlags(Object.keys(TABLES), 3);
for (const name of names) await TABLES[name]();
