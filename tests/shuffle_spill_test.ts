import assert from "node:assert/strict";
import { hashKey } from "../core/key_hash.ts";
import { Random } from "../core/random.ts";
import { SparkContext } from "../mod.ts";
import { checkOperators, randomPairs, SMALL, testSpilling } from "./spill_support.ts";

const add = (a: number, b: number) => a + b;

testSpilling("auto", "none");

Deno.test("keys that share a hash stay apart when runs are merged", async () => {
  // A 32-bit integer, signed or not, is its own hash.
  const keys = Array.from({ length: 1000 }, (_, n) => `key ${n}`).filter((text) => hashKey(text) < 0)
    .flatMap((text) => [text, hashKey(text), hashKey(text) >>> 0]);
  assert.equal(new Set(keys.map(hashKey)).size, keys.length / 3);
  const colliding = (n: number) => keys[n];
  await using sc = new SparkContext({ ...SMALL, defaultParallelism: 1 });
  const random = new Random(11), names = ["reduceByKey", "groupByKey", "cogroup", "fullOuterJoin"];
  await checkOperators(sc, names, randomPairs(random, colliding), randomPairs(random, colliding));
});

Deno.test("an aggregation's order does not depend on where it spilled", async () => {
  const pairs = randomPairs(new Random(5), (n) => `key ${n}`), answers = [];
  for (const executorMemory of ["4k", "64m"]) {
    await using sc = new SparkContext({ ...SMALL, executorMemory });
    const rdd = sc.parallelize(pairs, 3);
    answers.push(await Promise.all([rdd.reduceByKey(add), rdd.groupByKey(), rdd.join(rdd)].map((r) => r.collect())));
  }
  assert.deepEqual(answers[0], answers[1]);
});

Deno.test("a hot key is reduced, sorted and joined inside the budget", async () => {
  const [executorMemory, count] = [256 * 1024, 50_000];
  await using sc = new SparkContext({ master: "local[2]", executorMemory, progress: false });
  const hot = sc.range(0, count, 1, 2).map((n) => ["hot", n]), total = count * (count - 1) / 2;
  const few = sc.parallelize<[string, number]>([["hot", 1], ["hot", 2], ["cold", 0]]);
  const product = ([, [a, b]]: [string, [number | null, number | null]]) => a! * b!;
  assert.deepEqual(await hot.reduceByKey(add).collect(), [["hot", total]]);
  assert.equal(await hot.sortByKey().values().zipWithIndex().filter(([n, index]) => n === index).count(), count);
  assert.equal(await hot.join(few).map(product).sum(), 3 * total);
  assert.equal(await few.join(hot).map(product).sum(), 3 * total);
  assert.equal(await few.filter(([key]) => key === "cold").fullOuterJoin(hot).count(), count + 1);
  assert.deepEqual(await few.subtractByKey(hot).collect(), [["cold", 0]]);
  assert.equal(await hot.subtractByKey(few).count(), 0);
  const { metrics } = (await sc.status()).totals;
  assert(metrics.spills > 0 && metrics.peakMemoryBytes <= executorMemory, `held ${metrics.peakMemoryBytes} bytes`);
});
