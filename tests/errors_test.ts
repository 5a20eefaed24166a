// Bad arguments and failing tasks. The arguments are of the wrong types on purpose.
// deno-lint-ignore-file no-explicit-any

import assert from "node:assert/strict";
import { JobFailedError, Partitioner, RDD, SparkContext } from "../mod.ts";
import { costOf, STRICT } from "./api_support.ts";

type Cases = [call: () => unknown, message: RegExp][];

async function assertRefusals(cases: Cases): Promise<void> {
  for (const [call, message] of cases) await assert.rejects(async () => await call(), message, String(call));
}

Deno.test("bad arguments", async (t) => {
  await using context = new SparkContext(STRICT);
  const sc: any = context, rdd = sc.range(0, 6, 1, 2), pairs = rdd.keyBy(String);

  await t.step("are refused by name before any job", async () => {
    const cases: Cases = [
      [() => new SparkContext({ mastre: "local" } as any), /unknown option "mastre".* master,/],
      [() => new SparkContext({ shuffle: "fast" as any }), /shuffle must be one of .*hash/],
      [() => sc.parallelize([1], 0), /parallelize: the number of partitions must be a positive integer.* but is 0/],
      [() => sc.parallelize(5), /parallelize: the records must be an array/],
      [() => sc.parallelize([() => 1]), /A record can't hold a function/],
      [() => sc.parallelize([rdd]), /can't hold an instance of RDD: it belongs to the driver/],
      [() => sc.range(0, 5, 0), /range: step must be other than 0/],
      [() => sc.range(0, 1.5), /range: end must be an integer/],
      [() => sc.union(rdd, rdd), /union: the argument must be an array of RDDs/],
      [() => sc.textFile("a", null), /textFile: the number of partitions/],
      [() => sc.broadcast(rdd), /broadcast: the value must be data, such as what `await rdd.collect/],
      [() => sc.broadcast(Promise.resolve(1)), /broadcast: the value must be data/],
      [() => sc.broadcast({ rdd }), /RDD: it belongs to the driver/],
      [() => sc.accumulator([]), /without a merge function/],
      [() => new RDD().count(), /can't be made with new/],
      [() => rdd.filter((_: number, i: number) => i > 0), /filter calls its function with one argument.*zipWithIndex/],
      [() => pairs.map((k: string, v: number) => [v, k]), /map calls its .* takes 2\. Take a pair apart/],
      [() => rdd.mapAsync(async (n: number, i: number) => await n + i), /mapAsync calls its function with one/],
      [() => pairs.foreach((k: string, v: number) => k + v), /foreach calls its function with one/],
      [() => Array.from(rdd), /records come from a job\. Use `await rdd\.collect/],
      [() => rdd.map("length"), /map: the argument must be a function/],
      [() => rdd.map(async () => await 1), /map can't wait for an async function.* mapAsync/],
      [() => rdd.mapAsync(String, { concurrency: 0 }), /concurrency must be an integer of at least 1/],
      [() => rdd.repartition(1.5), /repartition: the number of partitions/],
      [() => rdd.coalesce(), /coalesce: the number of partitions/],
      [() => rdd.sample(0.5), /sample: withReplacement must be true or false/],
      [() => rdd.sample(false, 2), /the fraction must be from 0 to 1/],
      [() => rdd.randomSplit([0, 0]), /randomSplit: the weights/],
      [
        () => rdd.sortBy((a: number, b: number) => a - b),
        /sortBy takes a function from one record .* not a comparator/,
      ],
      [() => rdd.top(3, (a: number, b: number) => a - b), /top takes a function from one record/],
      [() => rdd.union([1]), /union: the argument must be an RDD/],
      [() => rdd.zip(rdd.coalesce(1)).count(), /same number of partitions, but they have 2 and 1/],
      [() => rdd.take(-1), /take: the number of records/],
      [() => rdd.histogram([2, 1]), /rising edges/],
      [() => rdd.collect({ timeout: 1 }), /collect: unknown option "timeout"/],
      [() => rdd.saveAsTextFile("out", true), /saveAsTextFile: the options must be an object/],
      [() => rdd.persist("DISK_ONLY"), /StorageLevel.DISK_ONLY/],
      [() => rdd.checkpoint(), /setCheckpointDir/],
      [() => rdd.map(() => pairs.count()).count(), /`pairs`.* an RDD can't be used inside a task/],
      [() => rdd.map(() => sc.range(1)).count(), /`sc`.* a SparkContext can't be used inside a task/],
      [() => pairs.sortByKey(4), /sortByKey: ascending must be true or false/],
      [() => pairs.sortByKey(true, 0), /sortByKey: the number of partitions/],
      [() => pairs.reduceByKey(Math.max, 0), /reduceByKey: the number of partitions/],
      [() => pairs.cogroup(pairs, pairs), /cogroup: the partitioning must be a number or a Partitioner/],
      [() => pairs.sampleByKey(false, { a: 1 }), /the fractions must be a Map/],
    ];
    assert.equal((await costOf(context, () => assertRefusals(cases))).jobs, 0);
  });

  await t.step("that show only in the records fail the job, naming the operator and line", async () => {
    class Astray extends Partitioner {
      readonly numPartitions = 2;
      getPartition(): number {
        return 2;
      }
    }
    const triples = rdd.map((x: number) => [x, x, x]);
    await assertRefusals([
      [() => rdd.reduceByKey(Math.max).count(), /reduceByKey at errors_test.ts:\d+ needs \[key, value\] records/],
      [() => rdd.sortByKey().count(), /sort of range at errors_test.ts:\d+ needs \[key, value\] records/],
      [() => rdd.map(String).values().count(), /values at .* needs \[key, value\] records, but got '\d'/],
      [() => triples.join(pairs).count(), /join at .* needs \[key, value\] records/],
      [() => triples.collectAsMap(), /collectAsMap at .* needs \[key, value\] records/],
      [() => rdd.flatMap((x: number) => x).count(), /flatMap at .* must return an array or other iterable/],
      [() => rdd.mapPartitions(() => {}).count(), /mapPartitions at .* but returned undefined/],
      [() => rdd.filter(() => Promise.resolve(false)).count(), /filter at .* returned a Promise/],
      [() => rdd.map(() => Promise.resolve(1)).collect(), /can't hold a Promise.* mapAsync/],
      [() => rdd.map(String).sum(), /sum needs numbers/],
      [() => rdd.zip(rdd.filter(Boolean)).count(), /partition 0 of the second is shorter/],
      [() => pairs.partitionBy(new Astray()).count(), /Astray.getPartition\('\d'\) gave 2/],
      [() => pairs.partitionBy(2, (key: string) => key).count(), /keyToInt must give an integer/],
      [() => pairs.sampleByKey(false, new Map()).count(), /no fraction for the key/],
    ]);
  });

  await t.step("from another context, or a stopped one, are refused", async () => {
    const other = new SparkContext({ ...STRICT, master: "local" });
    const foreign = other.range(3), shared = other.broadcast(1), total = other.accumulator(0);
    await assertRefusals([
      [() => rdd.union(foreign), /different SparkContexts/],
      [() => rdd.map(() => shared.value).count(), /of another SparkContext/],
      [() => rdd.foreach(() => total.add(1)), /of another SparkContext/],
    ]);
    await other.stop();
    assert(other.isStopped);
    const calls = [() => foreign.count(), () => foreign.map(String), () => other.range(1), () => other.broadcast(1)];
    await assertRefusals(calls.map((call) => [call, /has been stopped/]));
  });
});

Deno.test("a failing task", async (t) => {
  await using sc = new SparkContext(STRICT);
  const rdd = sc.range(0, 6, 1, 2);

  await t.step("rejects the action with its message, cause and line, and leaves the context usable", async () => {
    const failing = rdd.map((x) => {
      if (x === 4) throw Object.assign(new RangeError("no fours", { cause: new Error("root") }), { code: 4 });
      return x;
    });
    for (
      const action of [() => failing.collect(), () => failing.sortBy(String).count(), () => Array.fromAsync(failing)]
    ) {
      await assert.rejects(action, (error: any) => {
        assert(error instanceof JobFailedError && error.cause instanceof RangeError);
        assert.match(error.message, /^no fours/);
        assert.match(error.cause.stack!, /errors_test.ts:\d+/);
        assert.deepEqual([(error.cause as any).code, (error.cause.cause as Error).message], [4, "root"]);
        return true;
      });
    }
    assert.equal(await rdd.sum(), 15);
  });

  await t.step("never looks like the end of its input, whatever it throws", async () => {
    for (const thrown of [undefined, null, 0, "", { done: true }]) {
      const fail = (x: number): number => {
        if (x === 4) throw thrown;
        return x;
      };
      const actions = [
        () => rdd.map(fail).count(),
        () => rdd.mapPartitions((records) => records.map(fail)).count(),
        () => rdd.mapAsync((x) => Promise.resolve(x).then(fail)).count(),
        () => rdd.foreach((x) => Promise.resolve(x).then(fail)),
        () => rdd.map(fail).pipe("cat").count(),
        () => rdd.map(fail).zip(rdd).count(),
        () => Array.fromAsync(rdd.map(fail).toReadableStream()),
      ];
      for (const action of actions) await assert.rejects(action, JobFailedError, String(action));
    }
  });

  await t.step("fails although a later function catches the error", async () => {
    const swallowing = rdd.map((x) => x < 4 ? x : JSON.parse("{")).mapPartitions((records) => {
      try {
        return records.toArray();
      } catch {
        return [];
      }
    });
    await assert.rejects(swallowing.count(), /JSON/);
  });

  await t.step("includes a piped program that fails", () =>
    assertRefusals([
      [() => rdd.pipe("sh", ["-c", "cat; exit 3"]).count(), /"sh" of pipe at .* exited with code 3/],
      [() => rdd.pipe("printf", ["\\377"]).count(), /printed something other than UTF-8/],
      [() => rdd.pipe("no-such-program").count(), /no-such-program/],
    ]));
});
