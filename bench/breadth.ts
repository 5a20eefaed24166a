/**
 * Times the whole API, over many shapes of record, and ranks the rows by their time a record, slowest first.
 *
 *     deno run -A bench/breadth.ts [RECORDS] [--only REGEXP] [--master local[2]] [--cpu] [--seconds 0.7] [--list]
 *
 * Each row has a fresh context. It runs at 1,000 records, then at growing sizes up to RECORDS (10,000,000), or until a
 * run takes about `--seconds`. `--cpu` goes by CPU time instead of the clock's, which suits a busy machine.
 * @module
 */
import { join } from "node:path";
import { parseArgs } from "node:util";
import { SparkContext } from "../mod.ts";
import { type Case, CASES } from "./breadth/cases.ts";
import { makeInput } from "./breadth/data.ts";
import { OPERATIONS } from "./breadth/operations.ts";
import { positive, refuse } from "./lib/arguments.ts";
import { best, ownCpuMillis, repeat, timed, type Timing } from "./lib/measure.ts";
import { figure, printTable } from "./lib/table.ts";

const SMALL = 1000, GREATEST_STEP = 30;

const { values: flags, positionals: [size = "10000000"] } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: "string", default: "" },
    master: { type: "string", default: "local[2]" },
    seconds: { type: "string", default: "0.7" },
    cpu: { type: "boolean" },
    list: { type: "boolean" },
  },
});
const records = Math.ceil(positive("RECORDS", size)), capMillis = 1000 * positive("--seconds", flags.seconds);
const cost = (timing: Timing): number => flags.cpu ? timing.cpuMillis / 2 : timing.millis;

/** The CPU time of the driver's process and of every executor's. */
async function clusterCpuMillis(sc: SparkContext): Promise<number> {
  const executors = await sc.range(0, sc.defaultParallelism).map(() => [Deno.pid, ownCpuMillis()]).collectAsMap();
  return executors.values().reduce((a, b) => a + b, ownCpuMillis());
}

async function measure(row: Case): Promise<{ small: Timing; large: Timing; count: number }> {
  const master = row.processes ? "local-cluster[2]" : flags.master;
  await using sc = new SparkContext({ master, shuffle: row.shuffle, executorMemory: "4g", progress: false });
  const cpuClock = master.startsWith("local-cluster") ? () => clusterCpuMillis(sc) : ownCpuMillis;
  const run = async (count: number): Promise<Timing> => {
    const folder = await Deno.makeTempDir({ prefix: "kindling-breadth-" });
    try {
      const action = await OPERATIONS[row.operation](makeInput(sc, count, join(folder, "data"), row));
      return await timed(async () => void await action(), cpuClock);
    } finally {
      await Deno.remove(folder, { recursive: true });
    }
  };
  const small = best(await repeat(3, () => run(SMALL)));
  let large = small, count = SMALL;
  while (count < records) {
    // The fixed cost of a job does not count towards the cap, or rows with many partitions would never grow.
    const step = Math.min(GREATEST_STEP, capMillis / Math.max(1, cost(large) - cost(small)));
    if (step < 2) break;
    count = Math.min(records, Number((count * step).toPrecision(2)));
    large = await run(count);
  }
  return { small, large, count };
}

const chosen = CASES.filter(({ name }) => new RegExp(flags.only, "i").test(name));
if (chosen.length === 0) refuse(`No row matches "${flags.only}". --list names them all.`);
if (flags.list) {
  console.log(chosen.map(({ name }) => name).join("\n"));
  Deno.exit();
}

const results: { rank: number; cells: (string | number)[] }[] = [];
for (const [index, row] of chosen.entries()) {
  try {
    const { small, large, count } = await measure(row);
    const [nanos, cpuNanos] = [large.millis, large.cpuMillis].map((millis) => 1e6 * millis / count);
    results.push({ rank: flags.cpu ? cpuNanos : nanos, cells: [row.name, nanos, cpuNanos, count, small.millis] });
    console.error(`${index + 1}/${chosen.length} ${row.name}: ${figure(results.at(-1)!.rank)} ns`);
  } catch (error) {
    console.error(`${row.name} failed:`, error);
    Deno.exitCode = 1;
  }
}
printTable(
  `The API on ${flags.master}, slowest first by ${flags.cpu ? "CPU" : "wall"} time`,
  ["operation", "ns a record", "CPU ns a record", "records", "ms for 1,000 records"],
  results.sort((a, b) => b.rank - a.rank).map(({ cells }) => cells),
);
