import assert from "node:assert/strict";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { SparkContext, StorageLevel } from "../mod.ts";
import { blocksOf, eventually } from "./api_support.ts";
import { Folder } from "./folder_support.ts";

setFlagsFromString("--expose-gc");
const collectGarbage: () => void = runInNewContext("gc");

/** Shuffles and caches, and lets go of all but the last RDD's child. */
async function shuffleAndCache(sc: SparkContext, level: StorageLevel) {
  const sums = sc.range(0, 1000, 1, 2).map((x) => [x % 10, x]).reduceByKey((a, b) => a + b, 2).persist(level);
  await sums.count();
  return sums.values();
}

for (const master of ["local[2]", "local-cluster[2]"]) {
  Deno.test(`${master}: shuffles and caches go when the script can't reach them, and not before`, async () => {
    using folder = new Folder();
    await using sc = new SparkContext({ master, localDir: folder.root });
    const kept = [await shuffleAndCache(sc, StorageLevel.DISK_ONLY)];
    const files = folder.files(/shuffle|rdd_/);
    assert(files.length > 2);
    await (async () => {
      for (const level of [StorageLevel.MEMORY_ONLY_2, StorageLevel.OFF_HEAP, StorageLevel.DISK_ONLY]) {
        await shuffleAndCache(sc, level);
      }
    })();
    const released = (blocks: number, files: number) =>
      eventually(`${blocks} blocks and ${files} files are left`, async () => {
        collectGarbage();
        return (await sc.status()).storage.length === blocks && folder.files(/shuffle|rdd_/).length === files;
      });
    await released(2, files.length);
    assert.deepEqual(folder.files(/shuffle|rdd_/), files);
    assert.equal(await kept.pop()!.sum(), 499_500);
    await released(0, 0);
  });
}

Deno.test("a broadcast goes from the executors when no RDD that uses it can be reached", async () => {
  await using sc = new SparkContext({ master: "local[1]" });
  const watched = globalThis as { watched?: WeakRef<object> };
  const use = () => {
    const table = sc.broadcast({ factor: 3 });
    return sc.range(0, 4, 1, 1).map((x) => {
      (globalThis as typeof watched).watched = new WeakRef(table.value);
      return x * table.value.factor;
    }).cache();
  };
  const isHeld = () =>
    sc.range(0, 1, 1, 1).map(() => {
      runInNewContext("gc")();
      return (globalThis as typeof watched).watched!.deref() !== undefined;
    }).first();
  const kept = [use()];
  collectGarbage();
  assert.equal(await kept[0].sum(), 18);
  assert.equal((await blocksOf(sc, kept[0])).length, 1);
  assert(await isHeld());
  kept.pop();
  await eventually("the broadcast is released", async () => {
    collectGarbage();
    return !await isHeld();
  });
});

Deno.test("a local checkpoint stays until a reliable one has taken its place", async () => {
  using folder = new Folder();
  await using sc = new SparkContext({ master: "local[1]" });
  sc.setCheckpointDir(folder.root);
  const blocksAfterCollecting = (count: number) =>
    eventually(`${count} blocks are left`, async () => {
      collectGarbage();
      return (await sc.status()).storage.length <= count;
    });
  const rdd = sc.range(0, 100, 1, 2).localCheckpoint();
  await rdd.count();
  rdd.checkpoint();
  await sc.range(0, 1, 1, 1).cache().count();
  await blocksAfterCollecting(2);
  assert.deepEqual([await rdd.sum(), rdd.isCheckpointed()], [4950, true]);
  await blocksAfterCollecting(0);
  assert.equal(await rdd.sum(), 4950);
});
