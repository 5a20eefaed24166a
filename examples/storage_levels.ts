/**
 * Keeps one RDD at several storage levels, and shows where its partitions go and that a second action computes nothing.
 *
 *     deno run -A examples/storage_levels.ts
 * @module
 */
import { SparkContext, StorageLevel } from "../mod.ts";

// A small budget, so that the levels in memory have to choose what to keep.
await using sc = new SparkContext({ master: "local[2]", executorMemory: "2m" });

const report: Record<string, Record<string, number>> = {};
for (const name of ["NONE", "MEMORY_ONLY", "MEMORY_AND_DISK_SER", "OFF_HEAP", "DISK_ONLY_2"]) {
  const computed = sc.accumulator(0);
  const visits = sc.range(0, 200_000, 1, 8)
    .map((id) => {
      computed.add(1);
      return { id, page: `/articles/${id % 1000}`, seconds: id % 90 / 2 };
    })
    .persist(StorageLevel.fromString(name));

  await visits.count();
  const first = computed.value;
  await visits.map((visit) => visit.seconds).mean();

  const blocks = { "memory": 0, "off-heap": 0, "disk": 0 };
  for (const block of (await sc.status()).storage) if (block.rddId === visits.id) blocks[block.tier]++;
  report[name] = { ...blocks, "records computed again": computed.value - first };
  await visits.unpersist();
}
console.table(report);
