// Keys by value, and data that the script, the engine and tasks never share by accident.

import assert from "node:assert/strict";
import { SparkContext } from "../mod.ts";
import { ascending, STRICT, upTo } from "./api_support.ts";
import { Point } from "./model/shapes.ts";
import { digestOf } from "./model/values.ts";

for (const options of [{ master: "local-cluster[2]" }, { executorMemory: "2k", batchSize: 5 }]) {
  Deno.test(`equal keys meet, and others stay apart, under ${JSON.stringify(options)}`, async () => {
    await using sc = new SparkContext({ ...STRICT, ...options });
    const oddNaN = () => new Float64Array(new Uint32Array([1, 0xfff80000]).buffer)[0];
    // Each row's keys are equal.
    const rows = (): unknown[][] => [
      [NaN, oddNaN()],
      [0, -0],
      [[NaN, { zero: 0 }], [oddNaN(), { zero: -0 }]],
      [[1, "a"], [2 - 1, "A".toLowerCase()]],
      [{ a: 1, b: 2 }, { b: 2, a: 1 }],
      [new Date(1), new Date(1)],
      [Uint8Array.of(1), Uint8Array.of(0, 1).subarray(1)],
      [new Point(1, 2), new Point(1, 2)],
      [new Set([1, 2]), new Set([2, 1])],
      ...[1, "1", 1n, true, [1], ["1"], { x: 1, y: 2 }, null, undefined].map((key) => [key, key]),
    ];
    const pairs = sc.range(0, 20, 1, 4).flatMap((x) => rows().map((keys, row) => [keys[x % 2], row]));
    const each = upTo(rows().length), whole = each.map((row) => Array(20).fill(row));
    assert.deepEqual(await pairs.groupByKey(3).values().sortBy(([row]) => row).collect(), whole);
    assert.deepEqual(
      ascending(await pairs.reduceByKey((a, b) => a + b, 3).values().collect()),
      each.map((r) => 20 * r),
    );
    assert.equal(await pairs.join(pairs.distinct()).values().filter(([a, b]) => a === b).count(), 20 * each.length);
    const counts = await pairs.keys().countByValue();
    assert.deepEqual([counts.size, new Set(rows().flat().map((key) => counts.get(key)))], [each.length, new Set([20])]);
    assert.deepEqual(await pairs.lookup({ b: 2, a: 1 }), whole[4]);
  });
}

Deno.test("values", async (t) => {
  await using sc = new SparkContext(STRICT);
  const numbers = sc.range(0, 6, 1, 3);

  await t.step("a key that has no value to compare is refused by name", async () => {
    const keyed = numbers.keyBy((x) => x ? new URL("file:///") : null), symbols = numbers.map(() => Symbol());
    await assert.rejects(keyed.groupByKey().count(), /URL/);
    await assert.rejects(numbers.map(() => [() => 1, 1]).countByKey(), /function/);
    await assert.rejects(symbols.distinct().count(), /symbol/);
  });

  await t.step("a Map of an action goes by value in tasks, broadcasts and records too", async () => {
    const map = await numbers.map((x) => [[x % 2, "a"], x]).reduceByKeyLocally((a, b) => a + b);
    const shared = sc.broadcast(map), expected = [6, 9, 6, 9, 6, 9];
    assert.deepEqual(await numbers.map((x) => map.get([x % 2, "a"])).collect(), expected);
    assert.deepEqual(await numbers.map((x) => shared.value.get([x % 2, "a"])).collect(), expected);
    const [copy] = await sc.parallelize([{ map }]).repartition(2).collect();
    assert.equal(copy.map.getOrInsert([1, "a"], 0), 9);
    assert.deepEqual([map.delete([0, "a"]), map.has([0, "a"]), map.set([1, "a"], 0).size], [true, false, 1]);
  });

  await t.step("each partition and key gets a zero of its own, and the caller's is untouched", async () => {
    const zero = { seen: [] as number[] }, pairs = numbers.keyBy((x) => x % 2);
    const add = (total: typeof zero, x: number) => (total.seen.push(x), total);
    const merge = (a: typeof zero, b: typeof zero) => (a.seen.push(...b.seen), a);
    assert.deepEqual(await numbers.aggregate(zero, add, merge), { seen: upTo(6) });
    assert.deepEqual(await numbers.treeAggregate(zero, add, merge), { seen: upTo(6) });
    assert.deepEqual(await numbers.map((x) => ({ seen: [x] })).fold(zero, merge), { seen: upTo(6) });
    const byKey = [[0, { seen: [0, 2, 4] }], [1, { seen: [1, 3, 5] }]];
    assert.deepEqual(await pairs.aggregateByKey(zero, add, merge).collect(), byKey);
    assert.deepEqual(await pairs.mapValues((x) => ({ seen: [x] })).foldByKey(zero, merge).collect(), byKey);
    assert.deepEqual(zero, { seen: [] });
  });

  await t.step("a task that changes its records changes nothing that is read later", async () => {
    const source = [{ n: 1 }, { n: 2 }], rdd = sc.parallelize(source, 1), keyed = rdd.keyBy(() => 0);
    source[0].n = 100;
    const repeaters = [
      rdd.union(rdd),
      rdd.cartesian(rdd).keys(),
      rdd.cartesian(rdd).values(),
      keyed.join(keyed).map(([, [, right]]) => right),
      keyed.broadcastJoin(keyed).map(([, [left]]) => left),
      keyed.broadcastJoin(keyed).map(([, [, right]]) => right),
      rdd.keyBy((record) => record).flatMapValues(() => [0, 0]).keys(),
    ];
    for (const repeater of repeaters) {
      assert.deepEqual(ascending(await repeater.map((record) => ++record.n).collect()), [2, 2, 3, 3]);
    }
    const sampled = await rdd.sample(true, 20, 1).map((record) => ++record.n).collect();
    assert.deepEqual(new Set(sampled), new Set([2, 3]));
  });

  await t.step("an object that a function reuses is copied by whatever keeps it", async () => {
    const box = { n: 0 }, reused = numbers.map((x) => (box.n = x, box)), all = upTo(6).map((n) => ({ n }));
    assert.deepEqual(await reused.collect(), all);
    assert.deepEqual((await reused.glom().collect()).flat(), all);
    assert.deepEqual(await reused.takeOrdered(6), all);
    assert.deepEqual(await reused.distinct().sortBy(({ n }) => n).collect(), all);
    assert.deepEqual(await reused.reduce((first) => first), all[0]);
    assert.deepEqual(await reused.keyBy(() => 0).reduceByKey((first) => first).values().collect(), [all[0]]);
  });

  await t.step("captured values are those at the call of the first action", async () => {
    let offset = 1;
    const shift = (x: number) => x + offset, early = numbers.map(shift);
    offset = 10;
    const pending = early.take(1);
    offset = 100;
    assert.deepEqual(await pending, [10]);
    assert.deepEqual(await early.collect(), [10, 11, 12, 13, 14, 15]);
    assert.deepEqual(await early.map(shift).take(1), [110]);
  });

  await t.step("that holds too for what the driver does with a function", async () => {
    let modulus = 4;
    const add = (a: number, b: number) => (a + b) % modulus;
    const placed = numbers.keyBy((x) => x).partitionBy(5, (key) => key % modulus);
    const sums = [numbers.reduce(add), numbers.treeReduce(add), numbers.fold(0, add), numbers.aggregate(0, add, add)];
    const counting = placed.count();
    modulus = 100;
    assert.deepEqual(await Promise.all([...sums, counting]), [3, 3, 3, 3, 6]);
    assert.deepEqual(await placed.lookup(4), [4]);
  });

  await t.step("aggregate's merge runs on the driver, and so may assign its variables", async () => {
    let merges = 0;
    const add = (a: number, b: number) => a + b, counting = (a: number, b: number) => (merges++, a + b);
    assert.deepEqual([await numbers.aggregate(0, add, counting), merges], [15, 3]);
    await assert.rejects(numbers.reduce(counting), /uses `merges` .* and assigns it/);
  });

  await t.step("an imported helper works in a task", async () => {
    assert.deepEqual(await numbers.map((x) => digestOf([x])).collect(), upTo(6).map((x) => digestOf([x])));
  });
});
