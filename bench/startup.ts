/**
 * Times a one-line job from the start of its process: Kindling's until it exits, PySpark's until it has the answer.
 *
 *     deno run -A bench/startup.ts [--only threads,processes,pyspark] [--runs 5]
 *
 * @module
 */
import { execFileSync } from "node:child_process";
import { commonFlags } from "./lib/arguments.ts";
import { median, repeat } from "./lib/measure.ts";
import { printTable } from "./lib/table.ts";
import { installSpark, runPySpark } from "./spark.ts";

const PYSPARK_JOB = `
import time
from pyspark import SparkContext
answer = SparkContext("local[2]").range(0, 1000).map(lambda i: i * 2).sum()
print(answer, time.time() * 1000)
`;

/** Each gives the job's answer, and the time at which it is done. */
const STARTERS: Record<string, () => Promise<number[]>> = {
  threads: () => runKindling("local[2]"),
  processes: () => runKindling("local-cluster[2]"),
  pyspark: async () => (await runPySpark(PYSPARK_JOB)).trim().split("\n").at(-1)!.split(" ").map(Number),
};

function runKindling(master: string): Promise<number[]> {
  const args = ["run", "-A", import.meta.resolve("./startup/job.ts"), master];
  return Promise.resolve([Number(execFileSync(Deno.execPath(), args, { encoding: "utf8" })), Date.now()]);
}

const { names, runs } = commonFlags(Object.keys(STARTERS), 5);
if (names.includes("pyspark")) await installSpark();
const rows = [];
for (const name of names) {
  const millis = await repeat(runs, async () => {
    const start = Date.now(), [answer, end] = await STARTERS[name]();
    if (answer !== 999_000) throw new Error(`${name} answered ${answer}`);
    return end - start;
  });
  rows.push([
    name === "pyspark" ? "PySpark, to its answer" : `Kindling on ${name}, to exit`,
    Math.min(...millis),
    median(millis),
  ]);
}
printTable(`A one-line job from process start, ${runs} runs`, ["engine", "best ms", "median ms"], rows);
