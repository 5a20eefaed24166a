import { SparkContext, StorageLevel } from "../../mod.ts";
import { executorHeap, mib } from "../lib/footprint.ts";
import { timed } from "../lib/measure.ts";
import { printTable } from "../lib/table.ts";

const RECORD_BYTES = 256;

/** Prints what caching about `bytes` off-heap does to the executors' heaps, and that unpersisting frees the room. */
export async function cacheOffHeap(bytes: number): Promise<void> {
  const offHeapMemory = Math.ceil(1.1 * bytes) + 2 ** 20;
  await using sc = new SparkContext({ master: "local[2]", offHeapMemory, progress: false });
  const rows: string[][] = [];
  const step = async (name: string, action: () => Promise<unknown>): Promise<void> => {
    const { millis } = await timed(action), { storage } = await sc.status();
    const held = (tier: string): number =>
      storage.reduce((sum, block) => sum + (block.tier === tier ? block.bytes : 0), 0);
    const sizes = [held("off-heap"), held("disk"), await executorHeap(sc), Deno.memoryUsage().rss];
    rows.push([name, millis.toFixed(0), ...sizes.map(mib)]);
  };
  await step("idle", () => sc.range(0, 2).count());
  for (const name of ["first", "second"]) {
    const rdd = sc.range(0, Math.ceil(bytes / RECORD_BYTES), 1, 32)
      .map((i) => String(i).padEnd(RECORD_BYTES - 4, name))
      .persist(StorageLevel.OFF_HEAP);
    await step(`cache the ${name} RDD`, () => rdd.count());
    await step("scan it", () => rdd.map((text) => text.charCodeAt(0)).sum());
    await step("unpersist it", () => rdd.unpersist());
  }
  printTable(
    `${mib(bytes)} MiB cached off-heap`,
    ["step", "ms", "off-heap MiB", "disk MiB", "largest executor heap MiB", "process MiB"],
    rows,
  );
}
