import assert from "node:assert/strict";
import { type RDD, SparkContext, StorageLevel } from "../mod.ts";
import { blocksOf } from "./api_support.ts";
import { Folder } from "./folder_support.ts";

const EXPECTED = Array.from({ length: 40 }, (_, x) => ({ x, name: `row ${x}` }));

/** The expected rows, and a count of how many have been computed. */
function rows(sc: SparkContext) {
  const computed = sc.accumulator(0);
  const rdd = sc.range(0, 40, 1, 4).setName("ancestor").map((x) => {
    computed.add(1);
    return { x, name: `row ${x}` };
  });
  return { rdd, computed };
}

const hasLineage = async (rdd: RDD<unknown>) => (await rdd.toDebugString()).includes("ancestor");

for (const [master, method] of [["local[2]", "checkpoint"], ["local-cluster[2]", "localCheckpoint"]] as const) {
  Deno.test(`${master}: ${method}`, async (t) => {
    using folder = new Folder();
    await using sc = new SparkContext({ master, localityWait: 600_000 });
    if (method === "checkpoint") sc.setCheckpointDir(folder.root);

    await t.step("is written in the pass that computes it, and cuts the lineage", async () => {
      const { rdd, computed } = rows(sc), child = rdd.map(({ x }) => [x % 2, x]).reduceByKey((a, b) => a + b);
      rdd[method]();
      assert.deepEqual([rdd.isCheckpointed(), await hasLineage(child)], [false, true]);
      assert.equal(await child.count(), 2);
      assert.deepEqual([rdd.isCheckpointed(), await hasLineage(child), computed.value], [true, false, 40]);
      assert.deepEqual(await rdd.collect(), EXPECTED);
      assert.deepEqual(await rdd.coalesce(1).collect(), EXPECTED);
      assert.equal(computed.value, 40);
    });

    await t.step("works after an earlier action, cached or not", async () => {
      for (const level of [StorageLevel.NONE, StorageLevel.MEMORY_ONLY, StorageLevel.OFF_HEAP]) {
        const { rdd, computed } = rows(sc);
        await rdd.persist(level).count();
        rdd[method]();
        await rdd.count();
        assert.deepEqual([rdd.isCheckpointed(), await hasLineage(rdd)], [true, false], level.name);
        assert.deepEqual(await rdd.coalesce(1).collect(), EXPECTED);
        assert.equal(computed.value, level === StorageLevel.NONE ? 80 : 40, level.name);
      }
    });

    await t.step("loses no row after an action that reads only some", async () => {
      const { rdd, computed } = rows(sc);
      rdd[method]();
      assert.deepEqual(await rdd.take(1), EXPECTED.slice(0, 1));
      assert.deepEqual(await rdd.collect(), EXPECTED);
      assert.deepEqual([rdd.isCheckpointed(), computed.value], [true, 40]);
    });

    await t.step("fixes random rows, and keeps the partitioner", async () => {
      const rdd = sc.range(0, 20, 1, 2).map((x) => [x, 0]).partitionBy(3).mapValues(() => Math.random());
      const { partitioner } = rdd;
      rdd[method]();
      assert.deepEqual(await rdd.collect(), await rdd.collect());
      assert(partitioner && rdd.partitioner?.equals(partitioner));
      assert.equal((await rdd.lookup(7)).length, 1);
    });

    await t.step("keeps a loop's lineage short", async () => {
      let rdd = sc.range(0, 10, 1, 2);
      const depths = new Set<number>();
      for (let round = 0; round < 4; round++) {
        for (let step = 0; step < 20; step++) rdd = rdd.map((x) => x + 1);
        rdd[method]();
        assert.equal(await rdd.min(), 20 * (round + 1));
        depths.add((await rdd.toDebugString()).split("\n").length);
      }
      assert.equal(depths.size, 1);
    });

    await t.step("and the loss of an executor", async () => {
      const { rdd, computed } = rows(sc);
      rdd[method]();
      await rdd.count();
      const [holder] = await blocksOf(sc, rdd.dependencies[0].rdd);
      await sc.killExecutor(holder?.executorId ?? (await sc.status()).executors[0].id);
      if (method === "checkpoint") assert.deepEqual([await rdd.collect(), computed.value], [EXPECTED, 40]);
      else await assert.rejects(rdd.collect(), /local ?checkpoint/i);
    });
  });
}

Deno.test("a checkpoint outlives its context, as an object file", async () => {
  using folder = new Folder();
  let path;
  {
    await using sc = new SparkContext({ master: "local[2]" });
    const { rdd } = rows(sc);
    assert.throws(() => rdd.checkpoint(), /setCheckpointDir/);
    sc.setCheckpointDir(folder.root);
    rdd.checkpoint();
    assert.equal(rdd.getCheckpointFile(), undefined);
    await rdd.count();
    path = rdd.getCheckpointFile();
  }
  await using sc = new SparkContext({ master: "local[1]" });
  assert.deepEqual(await sc.objectFile(path!).collect(), EXPECTED);
});

Deno.test("checkpoints and failures", async (t) => {
  using folder = new Folder();
  await using sc = new SparkContext({ master: "local[2]", executorMemory: "1m" });
  sc.setCheckpointDir(folder.root);

  await t.step("a job that fails cuts no lineage, and a later one completes the checkpoint", async () => {
    const flag = folder.path("ready");
    const rdd = rows(sc).rdd.map((row) => {
      if (row.x === 35) Deno.statSync(flag);
      return row;
    });
    rdd.checkpoint();
    await assert.rejects(rdd.count(), /ready/);
    assert.deepEqual([rdd.isCheckpointed(), await hasLineage(rdd)], [false, true]);
    Deno.writeTextFileSync(flag, "");
    await rdd.count();
    assert.deepEqual(await sc.objectFile(rdd.getCheckpointFile()!).collect(), EXPECTED);
  });

  await t.step("a damaged checkpoint is an error that names the file, never a short answer", async () => {
    for (const length of [0, 40]) {
      const { rdd } = rows(sc);
      rdd.checkpoint();
      await rdd.count();
      const path = rdd.getCheckpointFile();
      Deno.truncateSync(folder.files(/part-00002/).find((file) => file.startsWith(`${path}/`))!, length);
      await assert.rejects(rdd.count(), /part-00002/);
    }
  });

  await t.step("a local checkpoint is never dropped to make room", async () => {
    const rdd = sc.range(0, 600_000, 1, 4).cache();
    await rdd.count();
    rdd.localCheckpoint();
    await rdd.count();
    await sc.range(0, 600_000, 1, 4).cache().count();
    assert.deepEqual([rdd.isCheckpointed(), await rdd.count()], [true, 600_000]);
  });

  await t.step("a local checkpoint of a replicated RDD survives unpersist and a lost executor", async () => {
    const rdd = rows(sc).rdd.persist(StorageLevel.MEMORY_ONLY_2).localCheckpoint();
    await rdd.count();
    await rdd.unpersist();
    await sc.killExecutor((await sc.status()).executors[0].id);
    assert.deepEqual(await rdd.collect(), EXPECTED);
  });
});
