/**
 * Measures the storage levels beside Spark's, a large off-heap cache, and a long loop with checkpoints.
 *
 *     SPARK_HOME=/path/to/spark deno run -A bench/storage.ts [size] [levels] [off-heap] [iterations]
 *
 * `size` scales the data. At 1, the default, the run takes about two minutes and needs 10 GB of memory.
 * @module
 */
import { iterateWithCheckpoints } from "./storage/iterations.ts";
import { compareLevels } from "./storage/levels.ts";
import { cacheOffHeap } from "./storage/off_heap.ts";

const [sizeText = "1", ...chosen] = Deno.args, size = Number(sizeText);
const parts = new Map<string, () => Promise<void>>([
  ["levels", () => compareLevels(Math.ceil(size * 2_000_000))],
  ["off-heap", () => cacheOffHeap(size * 2 ** 31)],
  ["iterations", () => iterateWithCheckpoints(Math.ceil(size * 20_000))],
]);

if (!(size > 0) || !chosen.every((name) => parts.has(name))) {
  console.error(`Usage: bench/storage.ts [size] [${[...parts.keys()].join("] [")}], where size is a positive number`);
  Deno.exit(2);
}
for (const name of chosen.length > 0 ? chosen : parts.keys()) await parts.get(name)!();
