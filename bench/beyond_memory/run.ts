/**
 * One measurement, in a process of its own so that the peak of its memory is its own. It prints a {@link Measurement}.
 * @module
 */
import process from "node:process";
import { SparkContext, type SparkContextOptions } from "../../mod.ts";
import { timed } from "../lib/measure.ts";
import { WORKLOADS } from "./workloads.ts";

/** What to run, as JSON in the only argument. */
export interface Request {
  readonly workload: string;
  readonly count: number;
  readonly options: SparkContextOptions;
}

/** What a run took. */
export interface Measurement {
  readonly millis: number;
  /** The peaks of the driver's process and of each executor process, added up. */
  readonly residentBytes: number;
  readonly shuffleBytes: number;
  readonly spilledBytes: number;
}

const ownPeak = (): [pid: number, bytes: number] => [Deno.pid, process.resourceUsage().maxRSS * 1024];

const { workload, count, options }: Request = JSON.parse(Deno.args[0]);
await using sc = new SparkContext({ ...options, maxTaskFailures: 1, progress: false });
await sc.range(0, 1).count();
const { value: check, millis } = await timed(() => WORKLOADS[workload](sc, count));
// Each idle executor takes one of these tasks.
const peaks = new Map([...await sc.range(0, sc.defaultParallelism).map(ownPeak).collect(), ownPeak()]);
await check();
const { shuffleWriteBytes: shuffleBytes, spilledBytes } = (await sc.status()).totals.metrics;
const residentBytes = peaks.values().reduce((a, b) => a + b);
console.log(JSON.stringify({ millis, residentBytes, shuffleBytes, spilledBytes } satisfies Measurement));
