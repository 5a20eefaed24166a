/**
 * Measures the storage levels beside Spark's, a large off-heap cache, and a long loop with checkpoints.
 *
 *     deno run -A bench/storage.ts [--only levels,off-heap,iterations] [--runs 3] [--scale 1] [--alone]
 *
 * `--alone` leaves Spark out. At scale 1 the run takes about two minutes and needs 16 GB of memory.
 * @module
 */
import { commonFlags } from "./lib/arguments.ts";
import { iterateWithCheckpoints } from "./storage/iterations.ts";
import { compareLevels } from "./storage/levels.ts";
import { cacheOffHeap } from "./storage/off_heap.ts";

const PARTS: Record<string, () => Promise<void>> = {
  "levels": () => compareLevels({ records: Math.ceil(scale * 2_000_000), runs, alone }),
  "off-heap": () => cacheOffHeap(scale * 2 ** 31),
  "iterations": () => iterateWithCheckpoints(Math.ceil(scale * 20_000)),
};

const { names, runs, scale, alone } = commonFlags(Object.keys(PARTS), 3);
for (const name of names) await PARTS[name]();
