import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { SparkContext, StorageLevel } from "../mod.ts";
import { blocksOf, eventually } from "./api_support.ts";
import { Folder } from "./folder_support.ts";

const LEVELS: StorageLevel[] = Object.values(StorageLevel).filter((level) => level !== StorageLevel.NONE);
const SINGLE = LEVELS.filter((level) => level.replication === 1);
/** However busy the machine is, a task then waits for the executor that has its block. */
const localityWait = 600_000;
const sumBelow = (n: number) => n * (n - 1) / 2;

/** The numbers below `n`, and a count of how many have been computed. */
function counted(sc: SparkContext, n: number, partitions: number) {
  const computed = sc.accumulator(0);
  const rdd = sc.range(0, n, 1, partitions).map((x) => {
    computed.add(1);
    return x;
  });
  return { rdd, computed };
}

for (const [master, executors] of [["local[3]", 3], ["local-cluster[2]", 2]] as const) {
  Deno.test(`${master}: at each level a second action computes nothing, and status shows the copies`, async () => {
    using folder = new Folder();
    await using sc = new SparkContext({ master, localityWait, localDir: folder.root });
    for (const level of LEVELS) {
      const { rdd, computed } = counted(sc, 20_000, 4);
      assert.equal(await rdd.persist(level).count(), 20_000);
      const tier = level.useOffHeap ? "off-heap" : level.useMemory ? "memory" : "disk";
      const copies = [0, 1, 2, 3].flatMap((p) => Array(Math.min(level.replication, executors)).fill(`${p} ${tier}`));
      const check = async () => {
        const blocks = await blocksOf(sc, rdd);
        assert.deepEqual(blocks.map((block) => `${block.partition} ${block.tier}`).sort(), copies, level.name);
        assert.equal(new Set(blocks.map((block) => `${block.partition} ${block.executorId}`)).size, copies.length);
        assert(blocks.every((block) => block.bytes >= 5000 * 4));
      };
      await check();
      assert.equal(await rdd.sum(), sumBelow(20_000));
      assert.equal(computed.value, 20_000, level.name);
      await check();
      await rdd.unpersist();
      assert.deepEqual([await blocksOf(sc, rdd), rdd.getStorageLevel()], [[], StorageLevel.NONE]);
    }
    await eventually("unpersisted blocks leave no files", () => folder.files(/rdd_|replica/).length === 0);
  });

  Deno.test(`${master}: after a loss a surviving copy is used, and only lone blocks are computed again`, async () => {
    await using sc = new SparkContext({ master, localityWait });
    const cached = LEVELS.filter(({ name }) => !name.includes("AND")).map((level) => ({
      level,
      ...counted(sc, 400, 4),
    }));
    for (const { rdd, level } of cached) await rdd.persist(level).count();
    const { storage } = await sc.status(), victim = storage[0].executorId;
    await sc.killExecutor(victim);
    for (const { rdd, level, computed } of cached) {
      const lost = storage.filter((block) => block.rddId === rdd.id && block.executorId === victim).length;
      assert.equal(await rdd.sum(), sumBelow(400));
      assert.equal(computed.value, 400 + (level.replication > 1 ? 0 : 100 * lost), level.name);
    }
  });

  Deno.test(`${master}: lost and damaged blocks are computed again without a failed task`, async () => {
    using folder = new Folder();
    await using sc = new SparkContext({ master, localityWait, localDir: folder.root, maxTaskFailures: 1 });
    const { rdd, computed } = counted(sc, 600, 6);
    await rdd.persist(StorageLevel.DISK_ONLY).count();
    for (const reader of [rdd, rdd.coalesce(1)]) {
      const before = computed.value;
      const [removed, emptied, cut, flipped] = folder.files(/rdd_/);
      Deno.removeSync(removed);
      Deno.truncateSync(emptied);
      Deno.truncateSync(cut, 50);
      Deno.writeFileSync(flipped, Deno.readFileSync(flipped).map((byte, at) => at === 99 ? byte ^ 1 : byte));
      for (let pass = 0; pass < 2; pass++) assert.equal(await reader.sum(), sumBelow(600));
      assert.equal(computed.value - before, 400);
      assert.equal((await blocksOf(sc, rdd)).length, 6);
      await rdd.unpersist();
      await eventually("damaged files are removed", () => folder.files(/rdd_/).length === 0);
      await rdd.persist(StorageLevel.DISK_ONLY).count();
    }
  });
}

Deno.test("a cached block behind a shuffle is rebuilt when it and the shuffle are lost", async () => {
  await using sc = new SparkContext({ master: "local[2]" });
  const sums = sc.range(0, 1000, 1, 4).map((x) => [x % 10, x]).reduceByKey((a, b) => a + b, 4).cache();
  const expected = await sums.collect();
  await sc.killExecutor((await blocksOf(sc, sums))[0].executorId);
  assert.deepEqual(await sums.collect(), expected);
});

Deno.test("with little memory", async (t) => {
  const LIMIT = 2 ** 19;
  await using sc = new SparkContext({ master: "local[1]", executorMemory: LIMIT, offHeapMemory: LIMIT });
  const tiers = async (rdd: { id: number }) => (await blocksOf(sc, rdd)).map((block) => block.tier).sort();
  /** An RDD that takes about `share` of the limit. */
  const sized = (share: number, partitions = 1) => counted(sc, Math.round(share * LIMIT / 4), partitions);

  await t.step("a partition larger than the budget gives every row, from disk if its level allows", async () => {
    for (const level of SINGLE) {
      const { rdd, computed } = sized(2), rows = LIMIT / 2;
      rdd.persist(level);
      for (let pass = 0; pass < 2; pass++) assert.equal(await rdd.sum(), sumBelow(rows));
      assert.deepEqual([await tiers(rdd), computed.value], level.useDisk ? [["disk"], rows] : [[], 2 * rows]);
      await rdd.unpersist();
    }
  });

  await t.step("the least recently used RDD makes room, and an RDD never evicts itself", async () => {
    for (const level of SINGLE.filter((level) => level.useMemory)) {
      const tier = level.useOffHeap ? "off-heap" : "memory", evicted = level.useDisk ? ["disk"] : [];
      const [a, b, c, large] = [sized(0.4), sized(0.4), sized(0.4), sized(1.6, 4)].map(({ rdd }) => rdd.persist(level));
      for (const rdd of [a, b, a, c]) await rdd.count();
      assert.deepEqual([await tiers(a), await tiers(b), await tiers(c)], [[tier], evicted, [tier]]);
      for (let pass = 0; pass < 2; pass++) await large.count();
      const kept = (await blocksOf(sc, large)).filter((block) => block.tier === tier);
      assert.deepEqual(kept.map((block) => block.partition).sort(), [0, 1]);
      for (const rdd of [a, b, c, large]) await rdd.unpersist();
    }
  });

  await t.step("a block being read survives pressure, and is let go after take(1)", async () => {
    for (const level of [StorageLevel.MEMORY_AND_DISK, StorageLevel.OFF_HEAP]) {
      const { rdd } = sized(0.6), child = rdd.persist(level).map((x) => x + 1).persist(level);
      const rows = await rdd.count(), held = await tiers(rdd);
      assert.equal(await child.sum(), sumBelow(rows + 1));
      assert.deepEqual([await tiers(rdd), await tiers(child)], [held, ["disk"]]);
      assert.deepEqual(await rdd.take(1), [0]);
      const other = sized(0.6).rdd.persist(level);
      await other.count();
      assert.deepEqual([await tiers(rdd), await tiers(other)], [["disk"], held]);
      for (const each of [rdd, child, other]) await each.unpersist();
    }
  });

  await t.step("unpersist makes off-heap room reusable at once", async () => {
    for (let round = 0; round < 4; round++) {
      const rdd = sized(0.9).rdd.persist(StorageLevel.OFF_HEAP);
      await rdd.count();
      assert.deepEqual(await tiers(rdd), ["off-heap"]);
      await rdd.unpersist();
    }
  });

  await t.step("a sort takes memory from the cache, which stays right", async () => {
    const { rdd, computed } = sized(0.9, 6), rows = await rdd.persist(StorageLevel.MEMORY_AND_DISK).count();
    assert.equal(await sc.range(0, 25_000, 1, 1).sortBy((x) => -x).first(), 24_999);
    assert.deepEqual(new Set(await tiers(rdd)), new Set(["disk", "memory"]));
    assert.deepEqual([await rdd.sum(), computed.value], [sumBelow(rows), rows]);
  });
});

Deno.test("reusing or changing records never changes a cached block", async () => {
  await using sc = new SparkContext({ master: "local[1]" });
  const expected = [0, 1, 2, 3, 4, 5].map((n) => ({ n, list: [n], bytes: Uint8Array.of(n), set: new Set([n]) }));
  for (const level of SINGLE) {
    const rdd = sc.range(0, 6, 1, 2).mapPartitions(function* (numbers) {
      const reused = { n: 0, list: [0], bytes: new Uint8Array(1), set: new Set<number>() };
      for (const n of numbers) {
        reused.n = reused.list[0] = reused.bytes[0] = n;
        reused.set.clear();
        reused.set.add(n);
        yield reused;
      }
    }).persist(level);
    const vandal = rdd.map((record) => {
      record.set.add(record.n = record.bytes[0] = record.list.push(99) + 99);
      return record.list.length;
    });
    for (let pass = 0; pass < 2; pass++) assert.equal(await vandal.sum(), 12);
    assert.deepEqual(await rdd.collect(), expected, level.name);
  }
});

Deno.test("a task can read or store one block twice, and a failed task stores nothing", async () => {
  await using sc = new SparkContext({ master: "local[2]", localityWait, maxTaskFailures: 1 });
  for (const level of SINGLE) {
    const rdd = sc.range(0, 30, 1, 3).persist(level);
    assert.equal(await rdd.zip(rdd).map(([a, b]) => a + b).sum(), 2 * sumBelow(30));
    assert.equal(await rdd.cartesian(rdd).count(), 900);
    assert.equal((await blocksOf(sc, rdd)).length, 3, level.name);
    const failing = sc.range(0, 10_000, 1, 1).map((x) => {
      if (x === 9999) throw new Error("the last row");
      return x;
    }).persist(level);
    await assert.rejects(failing.count(), /the last row/);
    assert.deepEqual(await blocksOf(sc, failing), []);
  }
});

Deno.test("after a short wait a free executor takes a busy one's task, and adds no copy", async () => {
  using folder = new Folder();
  await using sc = new SparkContext({ master: "local[2]", localityWait: 1 });
  const { rdd, computed } = counted(sc, 10, 2), done = folder.path("done");
  await rdd.cache().coalesce(1).count();
  const before = await blocksOf(sc, rdd);
  // The first task to start holds the executor with both blocks until the second has run.
  const waiting = rdd.mapPartitionsWithIndex(function* (index, numbers) {
    if (index === 1) Deno.writeTextFileSync(done, "");
    while (!existsSync(done)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    yield* numbers;
  });
  assert.deepEqual([await waiting.sum(), await blocksOf(sc, rdd)], [45, before]);
  assert(computed.value > 10);
});
