/**
 * Wide operators over far more data than two executors of 256 MB can hold, and over a tenth of it. Each run has a
 * process of its own, and checks its answer.
 *
 *     deno run -A bench/beyond_memory.ts [gigabytes] [--master local[2]] [--shuffle auto]
 *
 * The default is 5 GB, which needs about 16 GB of free disk. It exits with 1 if a run passes 1.2 GB of resident
 * memory, or if ten times the data takes over fifteen times as long.
 * @module
 */
import { parseArgs } from "node:util";
import type { ShuffleName } from "../mod.ts";
import type { Measurement, Request } from "./beyond_memory/run.ts";
import { RECORD_BYTES } from "./beyond_memory/workloads.ts";
import { positive } from "./lib/arguments.ts";
import { printTable } from "./lib/table.ts";

const MOST_RESIDENT_BYTES = 1.2e9;
const MOST_RATIO = 15;
/** 30M at the default size: well past the 16.7M entries of a `Map`. */
const KEYS_PER_GIGABYTE = 6_000_000;

const { values: { master, shuffle }, positionals: [size = "5"] } = parseArgs({
  options: { master: { type: "string", default: "local[2]" }, shuffle: { type: "string", default: "auto" } },
  allowPositionals: true,
});
const gigabytes = positive("gigabytes", size);

async function measure(workload: string, count: number, executorMemory = "256m"): Promise<Measurement> {
  const options = { master, shuffle: shuffle as ShuffleName, executorMemory };
  const request: Request = { workload, count: Math.ceil(count), options };
  const args = ["run", "-A", import.meta.resolve("./beyond_memory/run.ts"), JSON.stringify(request)];
  const { success, stdout } = await new Deno.Command(Deno.execPath(), { args, stderr: "inherit" }).output();
  if (!success) throw new Error(`${workload} failed on ${request.count} records`);
  return JSON.parse(new TextDecoder().decode(stdout));
}

const seconds = ({ millis }: Measurement): string => (millis / 1000).toFixed(1);
const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(0);
const sizes = (run: Measurement): string[] => [run.residentBytes, run.shuffleBytes, run.spilledBytes].map(megabytes);
const SIZES = ["Peak resident MB", "Shuffled MB", "Spilled MB"];

const misses: string[] = [], rows: string[][] = [];
for (const workload of ["sortByKey", "groupByKey", "reduceByKey", "join"]) {
  const count = gigabytes * 1e9 / RECORD_BYTES;
  const tenth = await measure(workload, count / 10), whole = await measure(workload, count);
  const ratio = whole.millis / tenth.millis;
  if (ratio > MOST_RATIO) misses.push(`${workload} took over ${MOST_RATIO} times as long`);
  if (whole.residentBytes > MOST_RESIDENT_BYTES) misses.push(`${workload} took too much memory`);
  rows.push([`\`${workload}\``, seconds(tenth), seconds(whole), ratio.toFixed(1), ...sizes(whole)]);
}
printTable(
  `${gigabytes} GB on ${master}, with 256 MB an executor`,
  ["Operator", "Seconds for a tenth", "Seconds", "Ratio", ...SIZES],
  rows,
);

const keys = Math.ceil(gigabytes * KEYS_PER_GIGABYTE);
const spilling = await measure("onePartition", keys), inOneTable = await measure("onePartition", keys, "8g");
if (spilling.residentBytes > MOST_RESIDENT_BYTES) misses.push("one partition took too much memory");
printTable(`${keys / 1e6}M distinct keys in one partition`, ["Executor memory", "Seconds", ...SIZES], [
  ["256 MB", seconds(spilling), ...sizes(spilling)],
  ["8 GB", seconds(inOneTable), ...sizes(inOneTable)],
]);

console.log(["Every answer was right.", ...misses.map((miss) => `Missed: ${miss}.`)].join("\n"));
Deno.exitCode = misses.length > 0 ? 1 : 0;
