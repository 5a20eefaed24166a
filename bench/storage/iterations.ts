import { join } from "node:path";
import { type RDD, SparkContext } from "../../mod.ts";
import { executorHeap, folderBytes, liveHeap, mib } from "../lib/footprint.ts";
import { ownCpuMillis } from "../lib/measure.ts";
import { printTable } from "../lib/table.ts";

const ITERATIONS = 500, CHECKPOINT_EVERY = 20, REPORT_EVERY = 100;

/** Prints time, memory and disk along a loop that shuffles and caches `records` pairs, and never unpersists. */
export async function iterateWithCheckpoints(records: number): Promise<void> {
  const folder = await Deno.makeTempDir(),
    [localDir, checkpoints] = ["local", "saved"].map((name) => join(folder, name));
  const rows: string[][] = [];
  try {
    await Deno.mkdir(localDir);
    await using sc = new SparkContext({ master: "local[2]", localDir, progress: false });
    sc.setCheckpointDir(checkpoints);
    let state: RDD<[number, number]> = sc.range(0, records, 1, 4).map((i) => [i, 0]);
    let start = performance.now(), cpuStart = ownCpuMillis(), saved = 0;
    for (let iteration = 1; iteration <= ITERATIONS; iteration++) {
      state = state.map(([key, n]) => [(key + 1) % records, n + 1]).reduceByKey((a, b) => a + b, 4).cache();
      if (iteration % CHECKPOINT_EVERY === 0) state.checkpoint();
      if (await state.values().sum() !== iteration * records) throw new Error(`Iteration ${iteration} is wrong`);
      if (iteration % REPORT_EVERY !== 0) continue;
      // Taken before this script asks for any collection, so they show what the engine releases by itself.
      const millis = [performance.now() - start, ownCpuMillis() - cpuStart].map((all) =>
        (all / REPORT_EVERY).toFixed(1)
      );
      const local = folderBytes(localDir);
      const cached = (await sc.status()).storage.reduce((sum, block) => sum + block.bytes, 0);
      const written = folderBytes(checkpoints) - saved;
      const sizes = [Deno.memoryUsage().rss, liveHeap(), await executorHeap(sc), cached, local, written];
      rows.push([`${iteration - REPORT_EVERY + 1} to ${iteration}`, ...millis, ...sizes.map(mib)]);
      [start, cpuStart, saved] = [performance.now(), ownCpuMillis(), saved + written];
    }
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
  const sizes = ["process", "driver heap", "executor heap", "cached", "local disk", "new checkpoints"];
  printTable(
    `${ITERATIONS} iterations over ${records.toLocaleString("en")} pairs, with a checkpoint every ${CHECKPOINT_EVERY}`,
    ["iterations", "ms each", "CPU ms each", ...sizes.map((name) => `${name} MiB`)],
    rows,
  );
}
