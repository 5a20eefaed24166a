/**
 * Races the shuffle managers over several workloads and partition counts. Prints a table, and draws a chart.
 *
 *     deno run -A examples/compare_shuffles.ts [RECORDS] [CHART.svg] [--partitions 8,200,1000] [--runs 3]
 * @module
 */
import { parseArgs } from "node:util";
import { compareShuffles, type RDD, type ShuffleName, type SparkContext } from "../mod.ts";
import { drawChart, type Panel } from "./lib/chart.ts";

const MAP_TASKS = 8;
const shuffles: ShuffleName[] = ["hash", "hash-consolidated", "sort", "bypass"];

const { values, positionals: [size = "500000", chart = "shuffles.svg"] } = parseArgs({
  allowPositionals: true,
  options: { partitions: { type: "string", default: "8,200,1000" }, runs: { type: "string", default: "3" } },
});
const records = Number(size), runs = Number(values.runs);
if (!Number.isInteger(records) || records < 1) throw new RangeError(`RECORDS must be a count, but is "${size}".`);

/** Pairs whose keys are scattered over `keys` values. */
function pairs(sc: SparkContext, keys: number): RDD<[number, number]> {
  return sc.range(0, records, 1, MAP_TASKS).map((n) => [(Math.imul(n, 0x9e3779b1) >>> 0) % keys, n]);
}

// Each ends in a small result that depends on every record, so that the managers can be checked against each other.
const WORKLOADS: Record<string, (sc: SparkContext, partitions: number) => Promise<unknown>> = {
  "reduceByKey, 2,000 keys": (sc, n) => pairs(sc, 2000).reduceByKey((a, b) => a + b, n).values().stats(),
  "groupByKey, 50,000 keys": (sc, n) => pairs(sc, 50_000).groupByKey(n).map(([, group]) => group.length).stats(),
  "sortByKey, distinct keys": (sc, n) => pairs(sc, 2 ** 32).sortByKey(true, n).keys().stats(),
};

function printRow([workload, ...cells]: string[]): void {
  const widths = ["Partitions", ...shuffles].map((heading) => Math.max(heading.length, 10));
  console.log(`| ${[workload.padEnd(24), ...cells.map((cell, i) => cell.padStart(widths[i]))].join(" | ")} |`);
}

printRow(["Workload", "Partitions", ...shuffles]);
printRow(["---", "--:", ...shuffles.map(() => "--:")]);
const panels: Panel[][] = [];
for (const [workload, job] of Object.entries(WORKLOADS)) {
  panels.push([]);
  for (const partitions of values.partitions.split(",").map(Number)) {
    const rows = await compareShuffles((sc) => job(sc, partitions), { shuffles, runs, progress: false });
    printRow([
      workload,
      String(partitions),
      ...rows.map((row) => row.sameResult ? `${Math.round(row.millis)} ms` : "wrong"),
    ]);
    panels.at(-1)!.push({ workload, partitions, rows });
  }
}

const subtitle = `${records.toLocaleString("en")} records from ${MAP_TASKS} map tasks; median of ${runs} runs`;
await Deno.writeTextFile(chart, drawChart(panels, subtitle));
console.log(`\n${subtitle}. The chart is in ${chart}`);
