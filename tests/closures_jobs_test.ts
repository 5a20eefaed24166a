import assert from "node:assert/strict";
import * as Kindling from "../mod.ts";
import { Partitioner, SparkContext, TaskContext } from "../mod.ts";
import { fail, scale, setFactor } from "./fixtures/closures/helpers.ts";

const UNIT = 10;

class Point {
  constructor(readonly x: number) {}
  size(): number {
    return this.x * UNIT;
  }
}

for (const master of ["local[2]", "local-cluster[1]"]) {
  Deno.test(`closures in jobs on ${master}`, async (t) => {
    await using sc = new SparkContext({ master, progress: false, maxTaskFailures: 1 });
    const numbers = sc.parallelize([1, 2, 3, 4], 2);

    await t.step("values are fixed by the first action, and read afresh for a later RDD", async () => {
      setFactor(3);
      const scaled = numbers.map((x) => scale(x)), pending = scaled.sum();
      setFactor(4);
      assert.deepEqual([await pending, await scaled.sum(), await numbers.map(scale).sum()], [30, 30, 40]);
    });

    await t.step("each task has its own copy of captured data", async () => {
      const seen: number[] = [];
      assert.deepEqual(await numbers.map((x) => seen.push(x)).collect(), [1, 2, 1, 2]);
    });

    await t.step("instances keep their class through shuffles, caches and broadcasts", async () => {
      const points = numbers.map((x) => new Point(x)).repartition(3).cache();
      assert.equal(await points.map((point) => point.size()).sum(), 100);
      assert.equal(await points.filter((point) => point instanceof Point).count(), 4);
      assert.deepEqual(await points.max((point) => point.x), new Point(4));
      assert.equal(await points.union(numbers.map((x) => new Point(x))).distinct().count(), 4);
      assert.deepEqual(await sc.parallelize([new Point(1)]).map((point) => point.size()).collect(), [10]);
      const shared = sc.broadcast(new Point(2));
      for (let job = 0; job < 2; job++) assert.equal(await numbers.map(() => shared.value.size()).sum(), 80);
    });

    await t.step("an arrow in a method uses `this`, which holds the context", async () => {
      class Job {
        constructor(readonly context: SparkContext, readonly rate: number) {}
        run() {
          return this.context.range(0, 3).map((x) => x * this.rate).collect();
        }
      }
      assert.deepEqual(await new Job(sc, 2).run(), [0, 2, 4]);
    });

    await t.step("the public API is the executor's own", async () => {
      class Parity extends Partitioner {
        override numPartitions = 2;
        override getPartition(key: unknown): number {
          return (key as number) % 2;
        }
      }
      const placed = numbers.keyBy((x) => x).partitionBy(new Parity())
        .map(([x]) => [x, TaskContext.get()!.partitionId, Kindling.TaskContext.get()!.partitionId]);
      assert.deepEqual(await placed.collect(), [[2, 0, 0], [4, 0, 0], [1, 1, 1], [3, 1, 1]]);
    });

    await t.step("errors name the user's variable, file and line", async () => {
      let n = 0;
      const list: number[] = [], append = (to: number[], x: number) => to.push(x);
      await assert.rejects(numbers.foreach(() => n++), /closures_jobs_test\.ts:\d+ uses `n`.*accumulator/);
      await assert.rejects(numbers.foreach((x) => append(list, x)), /changed `list`.*accumulator/);
      await assert.rejects(numbers.map(() => numbers.count()).collect(), /closures_jobs_test\.ts:\d+ uses `numbers`/);
      await assert.rejects(
        numbers.map((x) => fail(x)).collect(),
        (error: Error) => /helpers\.ts:30:9[^]*closures_jobs_test\.ts:\d+/.test((error.cause as Error).stack!),
      );
    });
  });
}
