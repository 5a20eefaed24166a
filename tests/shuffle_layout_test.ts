// What each manager leaves on disk, and what is counted of it.

import assert from "node:assert/strict";
import { type RDD, type SparkContext, TaskContext } from "../mod.ts";
import { SHUFFLE_NAMES } from "../shuffle/built_in.ts";
import { ascending, upTo } from "./api_support.ts";
import { Watched } from "./failures/support.ts";

const [MAPS, PARTITIONS, RECORDS] = [5, 7, 3500];

function pairs(sc: SparkContext): RDD<[number, number]> {
  return sc.range(0, RECORDS, 1, MAPS).map((n) => [n % 100, n]);
}

async function lastStages(sc: SparkContext) {
  return (await sc.status()).stages.slice(-2);
}

const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);
const bytesIn = (paths: string[]) => sum(paths.map((path) => Deno.statSync(path).size));

for (const shuffle of SHUFFLE_NAMES) {
  Deno.test(`${shuffle}: files`, async (t) => {
    await using watched = new Watched({ shuffle, executorMemory: "128k" });
    const { sc } = watched;

    async function expectLayout(rdd: RDD<[number, number]>) {
      watched.forget();
      assert.deepEqual(ascending(await rdd.values().collect()), upTo(RECORDS));
      const executors = new Set(watched.mapTasks().map(({ executorId }) => executorId)).size;
      const files = { "hash": MAPS * PARTITIONS, "hash-consolidated": executors * PARTITIONS }[shuffle] ?? 2 * MAPS;
      const [map, reduce] = await lastStages(sc), bytes = bytesIn(watched.shuffleFiles(/\.data$/));
      assert.deepEqual([watched.shuffleFiles().length, map.shuffleFiles], [files, files]);
      assert.deepEqual([map.shuffleWriteBytes, reduce.shuffleReadBytes], [bytes, bytes]);
      assert.deepEqual([map.shuffleWriteRecords, reduce.shuffleReadRecords], [RECORDS, RECORDS]);
      assert.equal(map.shuffleWriter, shuffle === "auto" ? "bypass" : shuffle);
      assert(map.shuffleWriteMillis > 0 && reduce.shuffleFetchMillis > 0);
      assert.deepEqual(watched.folder.files(/task-\d+/), []);
    }

    await t.step("are as many as its layout has", () => expectLayout(pairs(sc).partitionBy(PARTITIONS)));

    await t.step("hold nothing of a failed attempt", () => {
      const failing = pairs(sc).mapPartitions(function* (records) {
        yield* records;
        if (TaskContext.get().attemptNumber === 0) throw new Error("once");
      });
      return expectLayout(failing.partitionBy(PARTITIONS));
    });

    await t.step("that swap their content are written again", async () => {
      const rdd = sc.range(0, 40, 1, 2).map((n) => [n % 2, n]).partitionBy(2);
      await rdd.count();
      // Every block has the same length, and sound frames.
      const [a, b] = watched.shuffleFiles(/\.data$/);
      Deno.copyFileSync(a, b);
      assert.deepEqual(ascending(await rdd.values().collect()), upTo(40));
    });
  });
}

Deno.test("hash-consolidated: a file that is lost and begun again gives no other map task's records", async () => {
  await using watched = new Watched({ master: "local[1]", shuffle: "hash-consolidated" });
  watched.sc.addListener((event) => {
    if (event.type === "taskEnd" && event.task.taskId === 1) Deno.removeSync(watched.shuffleFiles()[0]);
  });
  assert.deepEqual(
    await watched.sc.range(0, 400, 1, 4).map((n) => [0, n]).partitionBy(1).values().collect(),
    upTo(400),
  );
});

Deno.test("no bit of an index can change an answer, or stall a reducer", async () => {
  await using watched = new Watched({ master: "local[1]" });
  const rdd = watched.sc.range(0, 20, 1, 1).map((n) => [n % 2, n]).partitionBy(2);
  await rdd.count();
  for (let bit = 64; bit < 128; bit += 3) {
    const index = watched.shuffleFiles(/index$/).find((path) => path.endsWith(`/${newestMapTask()}.index`))!;
    const bytes = Deno.readFileSync(index);
    bytes[bit >> 3] ^= 1 << (bit & 7);
    Deno.writeFileSync(index, bytes);
    assert.deepEqual(ascending(await rdd.values().collect()), upTo(20));
  }
  function newestMapTask() {
    return watched.mapTasks().at(-1)!.taskId;
  }
});

Deno.test("auto bypasses sorting up to 200 reduce partitions, unless the map side combines", async () => {
  await using watched = new Watched({});
  const { sc } = watched, wide = sc.range(0, 201, 1, 201).map((n) => [n, n]);
  const cases = [
    [pairs(sc).groupByKey(200), "bypass"],
    [pairs(sc).groupByKey(201), "sort"],
    [pairs(sc).reduceByKey((a, b) => a + b, 2), "sort"],
    [wide.groupByKey(2), "bypass"],
  ] as const;
  for (const [rdd, writer] of cases) {
    assert.equal(await rdd.keys().first(), 0);
    assert.equal((await lastStages(sc))[0].shuffleWriter, writer);
  }
});

for (const shuffle of SHUFFLE_NAMES.filter((name) => name !== "auto")) {
  Deno.test(`${shuffle}: of two attempts that write at once, readers see one whole`, async () => {
    await using watched = new Watched({ shuffle, speculation: true, executorMemory: "64k" });
    const twins = watched.sc.range(0, 4, 1, 4).flatMap(function* (partition) {
      const { attemptNumber } = TaskContext.get();
      // The first attempt goes on writing until it is cancelled, and its twin commits meanwhile.
      for (let n = 0; n < 2000 || (partition === 1 && attemptNumber === 0); n++) {
        if (n >= 2000 && n % 50 === 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
        if (partition === 1) yield [n % 3, attemptNumber];
      }
    }).partitionBy(3);
    assert.deepEqual([...await twins.values().countByValue()], [[1, 2000]]);
  });
}

Deno.test("zstd makes blocks smaller, and gives the same records", async () => {
  const sizes = [];
  for (const shuffleCompression of ["none", "zstd"] as const) {
    await using watched = new Watched({ shuffleCompression });
    const lines = watched.sc.range(0, 2000, 1, 2).map((n) => [n % 2, `a line that is much like the others: ${n}`]);
    assert.deepEqual((await lines.partitionBy(2).values().collect()).sort(), (await lines.values().collect()).sort());
    sizes.push(bytesIn(watched.shuffleFiles(/data$/)));
  }
  assert(sizes[1] < sizes[0] / 3, String(sizes));
});

Deno.test("a stage's metrics are its tasks' sums, and show the partition that has most", async () => {
  await using watched = new Watched({ executorMemory: "128k" });
  const { sc } = watched;
  await sc.range(0, 20_000, 1, 2).map((n) => [[0, 1, 3][n % 10] ?? 2, n])
    .groupByKey(4).count();
  const { tasks } = await sc.status(), [map, reduce] = await lastStages(sc);
  for (const stage of [map, reduce]) {
    const own = tasks.filter(({ stageId }) => stageId === stage.id).map(({ metrics }) => metrics!);
    for (const name of ["shuffleWriteBytes", "shuffleReadRecords", "shuffleFiles", "spills", "spilledBytes"] as const) {
      assert.equal(stage[name], sum(own.map((metrics) => metrics[name])), name);
    }
    assert(stage.spills > 0 && stage.spilledBytes > 0);
    assert(stage.peakMemoryBytes > 0 && stage.peakMemoryBytes <= 128 * 1024, `peak of ${stage.peakMemoryBytes}`);
  }
  assert.equal(map.inputRecords, 20_000);
  const { min, max, maxPartition, ratio } = reduce.skew!.records;
  assert.deepEqual({ min, max, maxPartition, ratio }, { min: 2000, max: 14_000, maxPartition: 2, ratio: 2.8 });

  await pairs(sc).reduceByKey((a, b) => a + b, 2).count();
  assert.equal((await lastStages(sc))[0].shuffleWriteRecords, MAPS * 100, "records count after combining");
});
