import assert from "node:assert/strict";
import { SparkContext, TaskContext } from "../mod.ts";
import { ascending, STRICT, upTo } from "./api_support.ts";
import { Point } from "./model/shapes.ts";

for (const master of ["local[2]", "local-cluster[2]"]) {
  Deno.test(`broadcasts under ${master}`, async (t) => {
    await using sc = new SparkContext({ ...STRICT, master });
    const tasks = sc.range(0, 20, 1, 20);

    await t.step("each executor gets one copy for all its tasks and jobs, and another after unpersist", async () => {
      const shared = sc.broadcast({ mark: 0 });
      // Marking the copy is the one way to tell it from another.
      const copies = () => tasks.map(() => [TaskContext.get().executorId, shared.value.mark ||= Math.random()]);
      const before = await copies().union(copies().repartition(3)).collect().then(async (seen) => {
        return [...seen, ...await copies().collect()];
      });
      assert.equal(new Set(before.map(String)).size, new Set(before.map(([executor]) => executor)).size);
      assert.equal(shared.value.mark, 0);
      await shared.unpersist();
      const after = await copies().values().collect();
      assert(!before.some(([, mark]) => after.includes(mark)));
    });

    await t.step("the value is copied at the call, and keeps its classes", async () => {
      const value = new Map([["a", new Point(1, [2])]]), shared = sc.broadcast(value);
      value.clear();
      assert.deepEqual(await tasks.map(() => shared.value.get("a")).first(), new Point(1, [2]));
      assert.equal(shared.value.size, 1);
    });

    await t.step("a typed array is held once a process", async () => {
      const shared = sc.broadcast(Float64Array.from(upTo(200_000)));
      const seen = tasks.map((x) => [shared.value[x], shared.value.buffer instanceof SharedArrayBuffer]);
      assert.deepEqual(await seen.collect(), upTo(20).map((x) => [x, true]));
    });

    await t.step("after destroy, old and new RDDs are refused", async () => {
      const shared = sc.broadcast([1]), reading = () => tasks.map(() => shared.value[0]), old = reading();
      assert.equal(await old.sum(), 20);
      await shared.destroy();
      for (const rdd of [old, reading()]) await assert.rejects(rdd.sum(), /used after destroy/);
      assert.throws(() => shared.value, /used after destroy/);
    });
  });
}

Deno.test("accumulators", async (t) => {
  await using sc = new SparkContext({ ...STRICT, maxTaskFailures: 2 });
  const numbers = sc.range(0, 100, 1, 4);
  const counted = (zero = 0) => {
    const total = sc.accumulator(zero);
    return { total, rdd: numbers.map((x) => (total.add(1), x)) };
  };

  await t.step("the starting value counts once, and each action counts again unless the RDD is kept", async () => {
    const { total, rdd } = counted(1000);
    await rdd.count();
    assert.equal(total.value, 1100);
    await rdd.cache().count();
    await rdd.count();
    total.add(5);
    assert.equal(total.value, 1205);
  });

  await t.step("a look ahead does not count", async () => {
    const uses: ((rdd: typeof numbers) => Promise<unknown>)[] = [
      (rdd) => rdd.sortBy((x) => -x).collect(),
      (rdd) => rdd.cache().sortBy((x) => -x).collect(),
      (rdd) => rdd.repartition(3).sortBy((x) => -x).collect(),
      (rdd) => rdd.zipWithIndex().collect(),
      (rdd) => rdd.histogram(3),
      (rdd) => rdd.takeSample(true, 5),
      (rdd) => rdd.treeReduce(Math.max),
    ];
    for (const use of uses) {
      const { total, rdd } = counted();
      await use(rdd);
      assert.equal(total.value, 100, String(use));
    }
  });

  await t.step("nor does a failed attempt, or a map task that is run again after a loss", async () => {
    const { total, rdd } = counted();
    const shuffled = rdd.map((x) => x % 25 === 20 && TaskContext.get().attemptNumber === 0 ? JSON.parse("{") : x)
      .repartition(2);
    assert.equal(await shuffled.count(), 100);
    await sc.killExecutor("0");
    assert.deepEqual([await shuffled.count(), total.value], [100, 100]);
  });

  await t.step("a merge function may change its total, and an update may be reused", async () => {
    const zero = [-1], one = [0], seen = sc.accumulator(zero, (all, more) => (all.push(...more), all));
    const far = sc.accumulator(new Point(0, 0), (a, b) => Number(a.x) > Number(b.x) ? a : b), big = sc.accumulator(0n);
    await numbers.map((x) => (one[0] = x, seen.add(one), far.add(new Point(x, 1)), big.add(2n ** 64n))).count();
    assert.deepEqual([ascending(seen.value), zero], [[-1, ...upTo(100)], [-1]]);
    assert.deepEqual([far.value, big.value], [new Point(99, 1), 100n << 64n]);
  });

  await t.step("add can itself be given to an operator", async () => {
    const total = sc.accumulator(0);
    await numbers.foreach(total.add);
    assert.equal(total.value, 4950);
  });

  await t.step("reading one in a task, or an update of another type, is refused", async () => {
    const total = sc.accumulator(0), list = sc.accumulator<string[]>([], (a, b) => a.concat(b));
    await assert.rejects(numbers.map(() => total.value).count(), /can't be read in a task/);
    await assert.rejects(numbers.foreach(() => total.add("1" as never)), /type of its zero, number, but is '1'/);
    await assert.rejects(numbers.foreach(() => list.add("a" as never)), /add\(\[item\]\)/);
    assert.deepEqual([total.value, list.value], [0, []]);
  });
});
