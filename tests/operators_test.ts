// What operators promise besides their records: placement, laziness, order, and behaviour at the edges.

import assert from "node:assert/strict";
import {
  HashPartitioner,
  OneToOneDependency,
  Partitioner,
  RangeDependency,
  type RDD,
  ShuffleDependency,
  SparkContext,
  TaskContext,
} from "../mod.ts";
import { ascending, costOf, STRICT, upTo } from "./api_support.ts";

class ByParity extends Partitioner<number> {
  readonly numPartitions = 2;
  getPartition(key: number): number {
    return key % 2;
  }
  override equals(other: Partitioner<never>): boolean {
    return other instanceof ByParity;
  }
}

const sizesOf = (rdd: RDD<unknown>) => rdd.mapPartitions((records) => [records.toArray().length]).collect();

Deno.test("partitioning", async (t) => {
  await using sc = new SparkContext(STRICT);
  const pairs = (n: number) => sc.range(0, 40, 1, n).map((x) => [x % 10, x]);

  await t.step("inputs that are partitioned alike are not shuffled again", async () => {
    const modulo = (key: number) => key * 7;
    const placings: ((rdd: RDD<[number, number]>) => RDD<[number, number]>)[] = [
      (rdd) => rdd.partitionBy(3),
      (rdd) => rdd.reduceByKey(Math.max, new HashPartitioner(3)).mapValues((x) => x).filter(() => true),
      (rdd) => rdd.partitionBy(new ByParity()).mapPartitions((records) => records, true),
      (rdd) => rdd.partitionBy(3, modulo).flatMapValues((x) => [x]).sample(false, 1),
    ];
    for (const place of placings) {
      const a = place(pairs(2)), b = place(pairs(4));
      await Promise.all([a.count(), b.count()]);
      const results = [a.join(b), a.fullOuterJoin(b), a.cogroup(b), a.reduceByKey(Math.max), a.union(b).groupByKey()];
      for (const result of results as RDD<[number, unknown]>[]) {
        assert(result.dependencies.every((dependency) => dependency instanceof OneToOneDependency));
        const cost = await costOf(sc, async () => assert.equal((await result.countByKey()).size, 10));
        assert.equal(cost.shuffles, 0);
      }
    }
  });

  await t.step("only the side that is placed otherwise is shuffled", () => {
    const placed = pairs(2).partitionBy(3), kinds = (rdd: RDD<unknown>) => rdd.dependencies.map((d) => d.constructor);
    assert.deepEqual(kinds(placed.join(pairs(2))), [OneToOneDependency, ShuffleDependency]);
    assert.deepEqual(kinds(placed.map((pair) => pair).groupByKey(3)), [ShuffleDependency]);
    assert.deepEqual(kinds(placed.groupByKey(4)), [ShuffleDependency]);
    assert.deepEqual(kinds(placed.union(pairs(2))), [RangeDependency, RangeDependency]);
  });

  await t.step("broadcastJoin runs no shuffle, whatever the small side holds", async () => {
    const odd = new RangeError("stored whole");
    const joined = pairs(2).broadcastJoin(sc.parallelize<[number, unknown]>([[1, "a"], [2, odd]], 1));
    assert.equal((await costOf(sc, () => joined.count())).shuffles, 0);
    assert.deepEqual(await joined.take(2), [[1, [1, "a"]], [2, [2, odd]]]);
  });

  await t.step("lookup computes one partition", async () => {
    for (
      const placed of [pairs(2).partitionBy(5), pairs(2).sortByKey(false, 5), pairs(2).partitionBy(new ByParity())]
    ) {
      await placed.count();
      const cost = await costOf(sc, async () => assert.deepEqual(await placed.lookup(3), [3, 13, 23, 33]));
      assert.equal(cost.tasks, 1);
    }
  });

  await t.step("repartition spreads many tiny partitions, and a few large ones, evenly", async () => {
    assert(Math.min(...await sizesOf(sc.range(0, 1000, 1, 1000).repartition(64))) >= 15);
    const sizes = await sizesOf(sc.range(0, 20_000, 1, 2).repartition(64));
    assert(Math.max(...sizes) - Math.min(...sizes) <= 2, String(sizes));
  });

  await t.step("positions and random draws run on through a coalesced partition", async () => {
    const whole = sc.range(0, 200, 1, 1), joined = sc.range(0, 200, 1, 5).coalesce(1);
    const uses: ((rdd: RDD<number>) => Promise<unknown>)[] = [
      (rdd) => rdd.zipWithIndex().collect(),
      (rdd) => rdd.zipWithUniqueId().glom().collect(),
      (rdd) => rdd.sample(true, 0.5, 1).collect(),
      (rdd) => rdd.randomSplit([1, 1], 1)[0].collect(),
      (rdd) => rdd.takeSample(true, 20, 1),
      (rdd) => rdd.repartition(7).glom().collect(),
    ];
    for (const use of uses) assert.deepEqual(await use(joined), await use(whole));
  });

  await t.step("toDebugString starts each stage with its partition count", async () => {
    const text = await pairs(4).reduceByKey(Math.max, 3).setName("peaks").cache().values().toDebugString();
    assert.deepEqual(text.replace(/\[\d+\] at operators_test.ts:\d+/g, "").split("\n"), [
      "(3) values",
      " |  peaks: reduceByKey [MEMORY_ONLY]",
      " +-(4) map",
      "    |  range",
    ]);
  });
});

Deno.test("defaultParallelism sizes the shuffles that it sizes in Spark", async () => {
  await using sc = new SparkContext({ ...STRICT, master: "local", defaultParallelism: 5 });
  const rdd = sc.parallelize([[1, 1]], 3), counts = (all: RDD<unknown>[]) => all.map((one) => one.getNumPartitions());
  const sized = [sc.range(9), rdd.groupByKey(), rdd.reduceByKey(Math.max), rdd.join(rdd), rdd.intersection(rdd)];
  const kept = [rdd.distinct(), rdd.sortByKey(), rdd.sortBy(String), rdd.subtract(rdd), rdd.subtractByKey(rdd)];
  assert.deepEqual(await Promise.all(counts(sized)), [5, 5, 5, 5, 5]);
  assert.deepEqual(await Promise.all(counts(kept)), [3, 3, 3, 3, 3]);
});

Deno.test("laziness", async (t) => {
  await using sc = new SparkContext(STRICT);

  await t.step("transformations start no job and touch no file", async () => {
    const cost = await costOf(sc, () => {
      const lines = sc.textFile("no such file").zipWithIndex();
      lines.sortByKey().join(lines).broadcastJoin(lines).distinct().cache().randomSplit([1, 1]);
      return Promise.resolve();
    });
    assert.equal(cost.jobs, 0);
  });

  await t.step("take, first and isEmpty compute only the records that they need", async () => {
    const computed = sc.accumulator(0), rdd = sc.range(0, 1e6, 1, 100).map((x) => (computed.add(1), x));
    const cost = await costOf(sc, async () => {
      assert.deepEqual([await rdd.take(3), await rdd.first(), await rdd.isEmpty()], [[0, 1, 2], 0, false]);
    });
    assert.deepEqual([cost.tasks, computed.value], [3, 5]);
    assert.deepEqual(await rdd.filter((x) => x % 30_000 === 0).take(3), [0, 30_000, 60_000]);
    assert(computed.value < 250_000);
  });

  await t.step("take ends on endless input", async () => {
    const endless = sc.range(0, 2 ** 52, 1, 3);
    const rdds = [
      endless.coalesce(1),
      endless.union(endless).mapPartitions((records) => records),
      endless.zip(endless).keys(),
      endless.mapAsync((x) => Promise.resolve(x)),
      endless.pipe("cat").map(Number),
      endless.flatMap(function* (x) {
        while (true) yield x++;
      }),
      endless.mapPartitions(async function* (records) {
        for (const x of records) yield await Promise.resolve(x);
      }),
    ];
    for (const rdd of rdds) assert.deepEqual(await rdd.take(3), [0, 1, 2]);
  });

  await t.step("take closes the generator that it stops", async () => {
    const closed = sc.accumulator(0);
    await sc.range(0, 100, 1, 1).mapPartitions(function* (records) {
      try {
        yield* records;
      } finally {
        closed.add(1);
      }
    }).take(1);
    assert.equal(closed.value, 1);
  });

  await t.step("iteration computes a partition when it is reached", async () => {
    const cost = await costOf(sc, async () => {
      for await (const x of sc.range(0, 100, 1, 10).toLocalIterator()) if (x === 15) break;
    });
    assert.equal(cost.tasks, 2);
  });
});

Deno.test("edges", async (t) => {
  await using sc = new SparkContext(STRICT);

  await t.step("10,000 chained maps, and 500 chained unions, plan and run", async () => {
    let chain = sc.range(0, 4, 1, 2), unions = sc.parallelize([1], 1);
    const next = (x: number) => x + 1;
    for (let i = 0; i < 10_000; i++) chain = chain.map(next);
    for (let i = 0; i < 500; i++) unions = unions.union(sc.emptyRDD());
    assert.deepEqual(await chain.collect(), [10_000, 10_001, 10_002, 10_003]);
    assert.equal((await chain.toDebugString()).split("\n").length, 10_001);
    assert.deepEqual(await unions.collect(), [1]);
  });

  await t.step("the plan stays as small however many checkpointed rounds there were", async () => {
    const plans = new Set<number>();
    let rdd = sc.range(0, 4, 1, 2);
    for (let round = 0; round < 10; round++) {
      await (rdd = rdd.map((x) => x + round).repartition(2).localCheckpoint()).count();
      plans.add((await rdd.toDebugString()).split("\n").length);
    }
    assert.deepEqual([[...plans], await rdd.sum()], [[2], 6 + 4 * 45]);
  });

  await t.step("an RDD with no partitions works with everything", async () => {
    const none = sc.emptyRDD<number>(), pairs = none.keyBy(String);
    const rdds = [none.sortBy(String, true, 3), none.zipWithIndex(), none.repartition(2), none.cartesian(sc.range(3))];
    for (const rdd of [...rdds, pairs.join(pairs), pairs.broadcastJoin([]), sc.union([])]) {
      assert.deepEqual(await rdd.collect(), []);
    }
    assert.deepEqual([await none.sum(), await none.mean(), await none.variance()], [0, 0, NaN]);
    assert.deepEqual([await none.fold(5, Math.max), await none.takeSample(true, 2), await none.top(1)], [5, [], []]);
    for (const action of [() => none.first(), () => none.max(), () => none.treeReduce(Math.max)]) {
      await assert.rejects(action, /needs at least one record/);
    }
  });

  await t.step("results are merged in partition order, at any depth", async () => {
    const letters = sc.parallelize("abcdefghijklmnopqrstuvwxyz", 30), join = (a: string, b: string) => a + b;
    const results = [letters.reduce(join), letters.treeReduce(join, 3), letters.treeAggregate("", join, join, 4)];
    assert.deepEqual(new Set(await Promise.all(results)), new Set(["abcdefghijklmnopqrstuvwxyz"]));
    assert.equal(await sc.parallelize("ab", 3).fold("-", join), "---a-b");
  });

  await t.step("mapAsync keeps order, limits its calls and retries", async () => {
    const state = { running: 0, failed: new Set<number>() };
    const results = await sc.range(0, 40, 1, 2).mapAsync(async (x) => {
      const running = ++state.running;
      await new Promise((wake) => setTimeout(wake, 3 - x % 4));
      state.running--;
      if (x % 20 === 7 && state.failed.size < state.failed.add(x).size) throw new Error("once");
      return [x, running];
    }, { concurrency: 4, retries: 1 }).collect();
    assert.deepEqual(results.map(([x]) => x), upTo(40));
    assert.equal(Math.max(...results.map(([, running]) => running)), 4);
  });

  await t.step("pipe holds quoted words together, and expands nothing", async () => {
    const printed = await sc.parallelize([""], 1).pipe(`printf '%s\\n' "a  b" $HOME it's *`).collect();
    assert.deepEqual(printed, ["a  b", "$HOME", "it's", "*"]);
  });

  await t.step("concurrent jobs that share a sort, a shuffle and a cache each get their own answer", async () => {
    const shared = sc.range(0, 500, 1, 4).sortBy((x) => -x).zipWithIndex().cache();
    const answers = upTo(20).map((job) => shared.filter(([x]) => x % 20 === job).values().collect());
    const failing = assert.rejects(shared.map(() => JSON.parse("{")).count(), /JSON/);
    assert.deepEqual(await Promise.all(answers), upTo(20).map((job) => upTo(25).map((at) => 19 - job + 20 * at)));
    await failing;
  });
});

Deno.test("random splits of a shuffle are disjoint and whole, also after retries and a lost executor", async () => {
  await using sc = new SparkContext({ ...STRICT, maxTaskFailures: 4 });
  const flaky = sc.range(0, 3000, 1, 5).keyBy((x) => x % 700).groupByKey(4).flatMap(([, xs]) => xs).repartition(3)
    .map((x) => {
      if (x % 1000 === 500 && TaskContext.get().attemptNumber === 0) throw new Error("first attempt");
      return x;
    });
  const [train, test, rest] = flaky.randomSplit([6, 3, 1]), first = await train.collect();
  await sc.killExecutor("0");
  assert.deepEqual(ascending([...first, ...await test.collect(), ...await rest.collect()]), upTo(3000));
  assert(Math.abs(first.length - 1800) < 200);
});

Deno.test("cartesian and zip give the same at every batch size", async () => {
  for (const batchSize of [1, 3, 4096]) {
    await using sc = new SparkContext({ ...STRICT, master: "local", batchSize });
    const a = sc.range(0, 10, 1, 2), b = sc.parallelize(upTo(20), 2).filter((x) => x % 2 === 0).cache();
    const triples = await a.cartesian(a).cartesian(b).map(([[x, y], z]) => 100 * x + 10 * y + z / 2).collect();
    assert.deepEqual(ascending(triples), upTo(1000));
    assert.deepEqual(await a.zip(b).zip(a).collect(), upTo(10).map((x) => [[x, 2 * x], x]));
    assert.equal(await a.cartesian(b).zip(b.cartesian(a)).count(), 100);
  }
});

Deno.test("a fold's value may stop being a number, or become one, at any record", async () => {
  await using sc = new SparkContext({ master: "local[1]", batchSize: 4 });
  const step = (total: unknown, x: number): unknown =>
    x % 7 === 6 ? [total] : Array.isArray(total) ? (x % 3 === 0 ? total[0] + x : total) : (total as number) + x / 2;
  for (let count = 0; count < 30; count++) {
    const expected = Array.from({ length: count }, (_, x) => x).reduce(step, 0);
    assert.deepEqual(await sc.range(0, count, 1, 1).aggregate<unknown>(0, step, (_, result) => result), expected);
  }
});
