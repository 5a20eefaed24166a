/**
 * Wide operators beside their meaning for arrays, with so little memory that runs are merged in several passes.
 * @module
 */
import assert from "node:assert/strict";
import { Random } from "../core/random.ts";
import { type RDD, type ShuffleName, SparkContext } from "../mod.ts";

type Key = number | string | number[];
type Pair = [Key, number];
type Pairs = RDD<Pair>;

const add = (a: number, b: number) => a + b;
const text = (value: unknown) => JSON.stringify(value);
const valuesOf = (pairs: Pair[] = []) => pairs.map(([, value]) => value);
const byKey = (pairs: Pair[]) => Map.groupBy(pairs, ([key]) => text(key));
const groups = (pairs: Pair[]) => [...byKey(pairs).values()].map((own) => [own[0][0], valuesOf(own)] as const);
const sums = (pairs: Pair[]) => groups(pairs).map(([key, values]) => [key, values.reduce(add)]);
const unique = (pairs: Pair[]) => [...new Map(pairs.map((pair) => [text(pair), pair])).values()];

function cogroups(left: Pair[], right: Pair[]) {
  const sides = [byKey(left), byKey(right)];
  return groups([...left, ...right]).map(([key]) => [key, sides.map((side) => valuesOf(side.get(text(key))))] as const);
}

function joined(keepLeft: boolean, keepRight: boolean) {
  const orNull = (values: number[], wanted: boolean) => values.length === 0 && wanted ? [null] : values;
  return (left: Pair[], right: Pair[]) =>
    cogroups(left, right).flatMap(([key, [a, b]]) =>
      orNull(a, keepRight).flatMap((x) => orNull(b, keepLeft).map((y) => [key, [x, y]]))
    );
}

function having(keep: boolean, part: (pair: Pair) => unknown, left: Pair[], right: Pair[]) {
  const found = new Set(right.map((pair) => text(part(pair))));
  return left.filter((pair) => found.has(text(part(pair))) === keep);
}

/** Each operator, and its meaning for arrays. Values come in the order of the input. */
const OPERATORS: Record<string, [(a: Pairs, b: Pairs) => RDD<unknown>, (a: Pair[], b: Pair[]) => unknown[]]> = {
  reduceByKey: [(a) => a.reduceByKey(add), sums],
  foldByKey: [(a) => a.foldByKey(0, add), sums],
  aggregateByKey: [
    (a) => a.aggregateByKey([] as number[], (all, n) => (all.push(n), all), (x, y) => x.concat(y)),
    groups,
  ],
  combineByKey: [(a) => a.combineByKey((n) => [n], (all, n) => [...all, n], (x, y) => [...x, ...y]), groups],
  groupByKey: [(a) => a.groupByKey(), groups],
  groupBy: [(a) => a.groupBy(([key]) => key), (a) => [...byKey(a).values()].map((own) => [own[0][0], own])],
  topByKey: [(a) => a.topByKey(2), (a) => groups(a).map(([key, all]) => [key, all.sort((x, y) => y - x).slice(0, 2)])],
  distinct: [(a) => a.distinct(), unique],
  cogroup: [(a, b) => a.cogroup(b), cogroups],
  join: [(a, b) => a.join(b), joined(false, false)],
  leftOuterJoin: [(a, b) => a.leftOuterJoin(b), joined(true, false)],
  rightOuterJoin: [(a, b) => a.rightOuterJoin(b), joined(false, true)],
  fullOuterJoin: [(a, b) => a.fullOuterJoin(b), joined(true, true)],
  subtractByKey: [(a, b) => a.subtractByKey(b), (a, b) => having(false, ([key]) => key, a, b)],
  subtract: [(a, b) => a.subtract(b), (a, b) => having(false, (pair) => pair, a, b)],
  intersection: [(a, b) => a.intersection(b), (a, b) => unique(having(true, (pair) => pair, a, b))],
};

const ROWS = 1200;
/** Options under which everything spills. */
export const SMALL = { master: "local[2]", executorMemory: "4k", batchSize: 16, progress: false };

/** Pairs whose keys are skewed. */
export function randomPairs(random: Random, keyOf: (n: number) => Key): Pair[] {
  return Array.from({ length: ROWS }, () => [keyOf(Math.floor(random.next() ** 1.5 * ROWS)), random.poisson(4)]);
}

/** The records of an RDD, whose last stage must spill more runs than one pass merges. */
async function spilled<T>(sc: SparkContext, rdd: RDD<T>, name: string): Promise<T[]> {
  const records = await rdd.collect(), { spills, numTasks, peakMemoryBytes } = (await sc.status()).stages.at(-1)!;
  assert(spills > 8 * numTasks, `${name} spilled ${spills} times`);
  assert(peakMemoryBytes <= 4096, `${name} held ${peakMemoryBytes} bytes`);
  return records;
}

/** Fails unless each of the named operators spills, and gives what arrays give. */
export async function checkOperators(sc: SparkContext, names: string[], left: Pair[], right: Pair[]): Promise<void> {
  const a = sc.parallelize(left, 2), b = sc.parallelize(right, 2);
  for (const name of names) {
    const [run, model] = OPERATORS[name];
    const records = await spilled(sc, run(a, b), name);
    assert.deepEqual(records.map(text).sort(), model(left, right).map(text).sort(), name);
  }
}

/** Registers the test of every wide operator under one manager. */
export function testSpilling(shuffle: ShuffleName, shuffleCompression: "none" | "zstd"): void {
  Deno.test(`${shuffle}, compression ${shuffleCompression}: wide operators that spill give what arrays give`, async () => {
    await using sc = new SparkContext({ ...SMALL, shuffle, shuffleCompression });
    const random = new Random(shuffle.length), mixed = (n: number) => [n, `key ${n}`, [n, 1]][n % 3];
    await checkOperators(sc, Object.keys(OPERATORS), randomPairs(random, mixed), randomPairs(random, mixed));

    const pairs = randomPairs(random, (n) => n) as [number, number][], rdd = sc.parallelize(pairs, 2);
    const ascending = pairs.toSorted((a, b) => a[0] - b[0]);
    assert.deepEqual(await spilled(sc, rdd.sortByKey(), "sortByKey"), ascending);
    assert.deepEqual(
      await spilled(sc, rdd.sortBy(([key]) => key, false), "sortBy"),
      pairs.toSorted((a, b) => b[0] - a[0]),
    );
    assert.deepEqual(
      await spilled(sc, rdd.repartitionAndSortWithinPartitions(2), "repartitionAndSortWithinPartitions"),
      [0, 1].flatMap((partition) => ascending.filter(([key]) => key % 2 === partition)),
    );
    assert.deepEqual((await rdd.repartition(3).collect()).map(text).sort(), pairs.map(text).sort());
  });
}
