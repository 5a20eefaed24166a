// Never run, only type-checked: each operator's types must come out right with no annotation.

import {
  type Accumulator,
  type Broadcast,
  HashPartitioner,
  Partitioner,
  RangePartitioner,
  type RDD,
  type SparkContext,
  type Stats,
  StorageLevel,
} from "../../mod.ts";

type Same<A, B> = (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false;

/** `typeOf(value).is<T>()` compiles only if the value's type is exactly `T`. */
declare function typeOf<A>(value: A): { is<B>(...mismatch: Same<A, B> extends true ? [] : [actual: A]): void };
declare const sc: SparkContext;
declare class ByLength extends Partitioner<string> {
  numPartitions: number;
  getPartition(key: string): number;
}

// Sources
const words = sc.textFile("").flatMap((line) => line.split(" ")), numbers = sc.range(10);
const flags = sc.parallelize([["a", true], ["b", false]]);
typeOf(words).is<RDD<string>>();
typeOf(sc.parallelize([1, 2])).is<RDD<number>>();
typeOf(sc.parallelize([["a", 1], ["b", 2]])).is<RDD<[string, number]>>();
typeOf(sc.parallelize(new Map([["a", 1]]))).is<RDD<[string, number]>>();
typeOf(sc.parallelize([{ id: 1, tags: ["a"] }])).is<RDD<{ id: number; tags: string[] }>>();
typeOf(sc.union([numbers, sc.emptyRDD()])).is<RDD<number>>();
typeOf(sc.csv<{ price: number }>("").map((row) => row.price)).is<RDD<number>>();
typeOf(sc.fromStream(ReadableStream.from([1]))).is<RDD<number>>();
sc.jsonLines("").map((row) => [row.key, row.value]).reduceByKey((a, b) => a + b);
sc.objectFile<[string, number]>("").reduceByKey((a, b) => a + b);

// Narrow operators
const counts = words.map((w) => [w, 1]).reduceByKey((a, b) => a + b);
typeOf(counts).is<RDD<[string, number]>>();
typeOf(words.map((w) => [[w, w.length], [1, w]])).is<RDD<[[string, number], [number, string]]>>();
typeOf(words.flatMap((w) => [[w, 1], [w.trim(), 2]])).is<RDD<[string, number]>>();
typeOf(words.flatMap((w) => [...w].map((letter) => [letter, 1]))).is<RDD<[string, number]>>();
typeOf(words.flatMap((w) => w ? [[w, 1]] : [])).is<RDD<[string, number]>>();
typeOf(words.map((w) => w.at(0)).filter((letter) => letter !== undefined)).is<RDD<string>>();
typeOf(words.keyBy((w) => [w, 1])).is<RDD<[[string, number], string]>>();
typeOf(words.mapPartitions((all) => all.map((w) => [w, 1]))).is<RDD<[string, number]>>();
typeOf(words.mapPartitions((all) => Promise.resolve([all.toArray().length]))).is<RDD<number>>();
typeOf(words.mapPartitionsWithIndex(async function* (index, all) {
  for (const w of all) yield [index, await w];
})).is<RDD<[number, string]>>();
typeOf(words.mapAsync(async (w) => [w, await 1])).is<RDD<[string, number]>>();
typeOf(words.union(numbers)).is<RDD<string | number>>();
typeOf(words.zip(numbers).glom()).is<RDD<[string, number][]>>();
typeOf(words.zipPartitions(numbers, (a, b) => [[a.toArray(), b.toArray()]])).is<RDD<[string[], number[]]>>();
typeOf(words.zipWithIndex().cartesian(numbers).randomSplit([1])).is<RDD<[[string, number], number]>[]>();
typeOf(words.cache().persist(StorageLevel.DISK_ONLY).setName("").checkpoint()).is<RDD<string>>();

// Wide operators and pairs
typeOf(words.groupBy((w) => w.length, new HashPartitioner(2))).is<RDD<[number, string[]]>>();
typeOf(words.distinct(new HashPartitioner(2)).sortBy((w) => w.length).subtract(words)).is<RDD<string>>();
typeOf(counts.reduceByKey(Math.max, new HashPartitioner(2))).is<RDD<[string, number]>>();
typeOf(counts.partitionBy(new RangePartitioner(2, counts)).groupByKey(new ByLength())).is<RDD<[string, number[]]>>();
typeOf(counts.partitionBy(2, (key) => key.length).sortByKey().keys()).is<RDD<string>>();
typeOf(counts.foldByKey(0, (a, b) => a + b).flatMapValues((n) => [`${n}`]).topByKey(2)).is<RDD<[string, string[]]>>();
typeOf(counts.mapValues((n) => [n, 1]).reduceByKey((a, b) => [a[0] + b[0], a[1] + b[1]]).values())
  .is<RDD<[number, number]>>();
typeOf(counts.mapValues((n) => [n]).reduceByKey((a, b) => [...a, ...b]).values()).is<RDD<number[]>>();
typeOf(words.map((w) => [w.length, [w]]).reduceByKey((a, b) => a.concat(b))).is<RDD<[number, string[]]>>();
typeOf(counts.combineByKey((n) => [n], (all, n) => [...all, n], (a, b) => a.concat(b))).is<RDD<[string, number[]]>>();
typeOf(counts.combineByKey((n) => [n, 1], ([sum, k], n) => [sum + n, k + 1], (a, b) => [a[0] + b[0], a[1] + b[1]]))
  .is<RDD<[string, [number, number]]>>();
typeOf(counts.aggregateByKey(new Set<number>(), (set, n) => set.add(n), (a, b) => a.union(b)))
  .is<RDD<[string, Set<number>]>>();
typeOf(counts.aggregateByKey(0, (sum, n) => sum + n, (a, b) => a + b)).is<RDD<[string, number]>>();
typeOf(words.map((w) => [w, true]).reduceByKey((a, b) => a !== b)).is<RDD<[string, boolean]>>();
typeOf(counts.mapValues((n) => [n, 1]).foldByKey([0, 0], (a, b) => [a[0] + b[0], a[1] + b[1]]))
  .is<RDD<[string, [number, number]]>>();
typeOf(counts.aggregateByKey([0, 0], ([sum, k], n) => [sum + n, k + 1], (a, b) => [a[0] + b[0], a[1] + b[1]]))
  .is<RDD<[string, number[]]>>();
typeOf(counts.combineByKey((n) => n, (a, n) => a + n, Math.max)).is<RDD<[string, number]>>();
typeOf(words.map((w) => [w, { n: 1, last: w }]).reduceByKey((a, b) => ({ n: a.n + b.n, last: b.last })).values())
  .is<RDD<{ n: number; last: string }>>();
typeOf(counts.mapValues((n) => n > 1 ? 1 : 0).reduceByKey((a, b) => a + b)).is<RDD<[string, number]>>();
typeOf(words.map((w) => [w, 1] as const).reduceByKey((a, b) => a + b)).is<RDD<[string, number]>>();
typeOf(words.map((w) => [w, 1] as const).foldByKey(0, (a, b) => a + b)).is<RDD<[string, number]>>();
typeOf(counts.mapValues((n) => [n]).foldByKey([], (a, b) => a.concat(b))).is<RDD<[string, number[]]>>();
typeOf(counts.sampleByKey(false, new Map([["a", 1]]))).is<RDD<[string, number]>>();

let ranks = counts.mapValues(() => 1), rows = sc.parallelize([[1, 2], [3, 4]]).map((row) => row.map(Math.abs));
ranks = ranks.flatMap(([w, n]) => [[w, n / 2], [w.trim(), n / 2]]).reduceByKey((a, b) => a + b);
rows = rows.map((row) => [...row, 0]);

// Joins
const names = words.keyBy((w) => w);
typeOf(counts.join(names, new HashPartitioner(2))).is<RDD<[string, [number, string]]>>();
typeOf(counts.leftOuterJoin(names)).is<RDD<[string, [number, string | null]]>>();
typeOf(counts.rightOuterJoin(names)).is<RDD<[string, [number | null, string]]>>();
typeOf(counts.fullOuterJoin(names)).is<RDD<[string, [number | null, string | null]]>>();
typeOf(counts.cogroup(names)).is<RDD<[string, [number[], string[]]]>>();
typeOf(counts.subtractByKey(flags)).is<RDD<[string, number]>>();
typeOf(counts.broadcastJoin(names)).is<RDD<[string, [number, string]]>>();
typeOf(counts.broadcastJoin(new Map([["a", "b"]]))).is<RDD<[string, [number, string]]>>();
typeOf(counts.broadcastJoin([["a", "b"]])).is<RDD<[string, [number, string]]>>();

// Actions
typeOf(await counts.top(3, ([, n]) => n)).is<[string, number][]>();
typeOf(await counts.reduce((a, b) => [a[0], a[1] + b[1]])).is<[string, number]>();
typeOf(await words.aggregate(0, (sum, w) => sum + w.length, (a, b) => a + b)).is<number>();
typeOf(await words.treeAggregate({ n: 0 }, ({ n }) => ({ n: n + 1 }), (a, b) => ({ n: a.n + b.n }))).is<
  { n: number }
>();
const noTotal: [number, string] = [0, ""];
typeOf(await words.aggregate(noTotal, ([n], w) => [n + 1, w], (a, b) => [a[0] + b[0], b[1]])).is<[number, string]>();
typeOf(await words.aggregate([] as string[], (all, w) => [...all, w], (a, b) => a.concat(b))).is<string[]>();
typeOf(counts.aggregateByKey(noTotal, ([n, w], m) => [n + m, w], (a) => a)).is<RDD<[string, [number, string]]>>();
typeOf(await counts.collectAsMap()).is<Map<string, number>>();
typeOf(await counts.countByValue()).is<Map<[string, number], number>>();
typeOf(await counts.lookup("a")).is<number[]>();
typeOf(await counts.values().stats()).is<Stats>();
typeOf(await Array.fromAsync(words)).is<string[]>();
typeOf(words.toReadableStream()).is<ReadableStream<string>>();

// Shared variables
typeOf(sc.broadcast(new Set(["a"]))).is<Broadcast<Set<string>>>();
typeOf(sc.accumulator(0)).is<Accumulator<number>>();
typeOf(sc.accumulator(0n)).is<Accumulator<bigint>>();
typeOf(sc.accumulator(new Set<string>(), (a, b) => a.union(b))).is<Accumulator<Set<string>>>();

/** Code that is generic in its records. */
export function tally<T>(rdd: RDD<T>): RDD<[T, number]> {
  return rdd.map((record) => record).map((record) => [record, 1]).reduceByKey((a, b) => a + b);
}

/** And in its values. */
export function merged<K, V>(rdd: RDD<[K, V]>, merge: (a: V, b: V) => V): RDD<[K, V[]]> {
  return rdd.reduceByKey(merge).reduceByKey((a) => a).combineByKey((v) => [v], (all, v) => [...all, v], (a) => a);
}

// @ts-expect-error: the assertion itself can fail
typeOf(words).is<RDD<number>>();
// @ts-expect-error: the records are not pairs
words.reduceByKey((a) => a);
// @ts-expect-error: nor are triples
words.map((w) => [w, 1, 2]).groupByKey();
// @ts-expect-error: the merge must give a value
counts.reduceByKey((a, b) => `${a}${b}`);
// @ts-expect-error: the keys can never match
counts.join(numbers.keyBy((n) => n));
// @ts-expect-error: nor can this one
counts.lookup(1);
// @ts-expect-error: the partitioner is for strings
numbers.keyBy((n) => n).partitionBy(new ByLength());
// @ts-expect-error: an outer join's side may be missing
counts.leftOuterJoin(names).mapValues(([, name]) => name.length);
// @ts-expect-error: the records are not numbers
words.sum();
// @ts-expect-error: a number is not iterable
numbers.flatMap((n) => n);
// @ts-expect-error: sortBy takes a key, not a comparator
numbers.sortBy((a: number, b: number) => a - b);
// @ts-expect-error: a record has no index
numbers.map((n: number, index: number) => n + index);
// @ts-expect-error: an update has the accumulator's type
sc.accumulator(0).add("1");
// @ts-expect-error: a broadcast is for reading
sc.broadcast(1).value = 2;
