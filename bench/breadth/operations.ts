/**
 * One use of each part of the API.
 * @module
 */
import { type RDD, StorageLevel } from "../../mod.ts";
import type { Input } from "./data.ts";

/** Does what should not be timed, and gives what should. */
export type Operation = (input: Input) => Promise<() => Promise<unknown>>;

const add = (a: number, b: number): number => a + b;
const later = <T>(_: T, b: T): T => b;

/** Hands every record to a function, which `count` need not do. */
export function drain<T>(rdd: RDD<T>): Promise<number> {
  return rdd.aggregate(0, (count, record) => record === undefined ? count : count + 1, add);
}

function mapEntries<T>(entries: Record<string, T>, toOperation: (entry: T) => Operation): Record<string, Operation> {
  return Object.fromEntries(Object.entries(entries).map(([name, entry]) => [name, toOperation(entry)]));
}

// deno-lint-ignore no-explicit-any
const TRANSFORMATIONS: Record<string, (input: Input) => RDD<any>> = {
  range: ({ numbers }) => numbers,
  map: ({ pairs }) => pairs,
  filter: ({ numbers }) => numbers.filter((i) => i % 3 === 0),
  flatMap: ({ sc, count, partitions }) => sc.range(0, count, 4, partitions).flatMap((i) => [i, i + 1, i + 2, i + 3]),
  keyBy: ({ numbers }) => numbers.keyBy((i) => i % 100),
  mapPartitions: ({ numbers }) => numbers.mapPartitions((records) => records.map((i) => i + 1)),
  mapPartitionsWithIndex: ({ numbers }) =>
    numbers.mapPartitionsWithIndex(function* (index, records) {
      for (const i of records) yield i + index;
    }),
  "mapPartitions, async": ({ numbers }) =>
    numbers.mapPartitions(async function* (records) {
      for (const i of records) yield i + 1;
    }),
  mapAsync: ({ numbers }) => numbers.mapAsync((i) => Promise.resolve(i + 1)),
  glom: ({ pairs }) => pairs.glom(),
  union: ({ pairs, table }) => pairs.union(table),
  zip: ({ numbers, pairs }) => numbers.zip(pairs),
  zipPartitions: ({ numbers }) => numbers.zipPartitions(numbers, (a, b) => a.map((i) => i + b.next().value!)),
  zipWithIndex: ({ pairs }) => pairs.zipWithIndex(),
  zipWithUniqueId: ({ pairs }) => pairs.zipWithUniqueId(),
  cartesian: ({ sc, count }) => sc.range(0, Math.ceil(count / 100)).cartesian(sc.range(0, 100)),
  sample: ({ pairs }) => pairs.sample(false, 0.5, 1),
  "sample, with replacement": ({ pairs }) => pairs.sample(true, 0.5, 1),
  sampleByKey: ({ numbers }) => numbers.keyBy((i) => i % 2).sampleByKey(false, new Map([[0, 0.2], [1, 0.8]]), 1),
  randomSplit: ({ pairs }) => pairs.randomSplit([4, 1], 1)[0],
  pipe: ({ numbers }) => numbers.pipe("cat"),
  keys: ({ pairs }) => pairs.keys(),
  values: ({ pairs }) => pairs.values(),
  mapValues: ({ pairs }) => pairs.mapValues((value) => value !== 0),
  flatMapValues: ({ pairs }) => pairs.flatMapValues((value) => [value]),
  distinct: ({ pairs }) => pairs.keys().distinct(),
  groupBy: ({ pairs }) => pairs.groupBy(([key]) => key as number),
  sortBy: ({ pairs }) => pairs.sortBy(([key]) => key),
  intersection: ({ pairs, table }) => pairs.keys().intersection(table.keys()),
  subtract: ({ pairs, table }) => pairs.values().subtract(table.keys()),
  repartition: ({ pairs, partitions }) => pairs.repartition(partitions),
  coalesce: ({ pairs }) => pairs.coalesce(2),
  groupByKey: ({ pairs }) => pairs.groupByKey(),
  reduceByKey: ({ pairs }) => pairs.reduceByKey(later),
  foldByKey: ({ pairs }) => pairs.foldByKey(0, later),
  aggregateByKey: ({ pairs }) => pairs.aggregateByKey({ n: 0 }, (a) => (a.n++, a), (a, b) => ({ n: a.n + b.n })),
  combineByKey: ({ pairs }) =>
    pairs.combineByKey((v): unknown[] => [v], (a, v) => (a.push(v), a), (a, b) => a.concat(b)),
  topByKey: ({ pairs }) => pairs.topByKey(3),
  sortByKey: ({ pairs }) => pairs.sortByKey(),
  partitionBy: ({ pairs, partitions }) => pairs.partitionBy(partitions),
  repartitionAndSortWithinPartitions: ({ pairs, partitions }) => pairs.repartitionAndSortWithinPartitions(partitions),
  subtractByKey: ({ pairs, table }) => pairs.subtractByKey(table.sample(false, 0.5, 1)),
  cogroup: ({ pairs, table }) => pairs.cogroup(table),
  join: ({ pairs, table }) => pairs.join(table),
  leftOuterJoin: ({ pairs, table }) => pairs.leftOuterJoin(table),
  rightOuterJoin: ({ pairs, table }) => pairs.rightOuterJoin(table),
  fullOuterJoin: ({ pairs, table }) => pairs.fullOuterJoin(table),
  broadcastJoin: ({ pairs, table }) => pairs.broadcastJoin(table),
  checkpoint: ({ sc, pairs, path }) => (sc.setCheckpointDir(path), pairs.checkpoint()),
  localCheckpoint: ({ pairs }) => pairs.localCheckpoint(),
  fromStream: ({ sc, count, partitions }) => sc.fromStream(ReadableStream.from(Array(count).keys()), partitions),
  parallelize: ({ sc, count, partitions }) => sc.parallelize(Array(count).keys(), partitions),
  broadcast: ({ sc, count, numbers }) => {
    const roots = sc.broadcast(new Map(Array.from({ length: count / 10 }, (_, i) => [i, Math.sqrt(i)])));
    return numbers.map((i) => roots.value.get(Math.floor(i / 10)));
  },
};

const ACTIONS: Record<string, (input: Input) => Promise<unknown>> = {
  collect: ({ pairs }) => pairs.collect(),
  collectAsMap: ({ pairs }) => pairs.collectAsMap(),
  count: ({ pairs }) => pairs.count(),
  // Only the last record passes, so that these two read everything.
  first: ({ numbers, count }) => numbers.filter((i) => i === count - 1).first(),
  isEmpty: ({ numbers, count }) => numbers.filter((i) => i === count - 1).isEmpty(),
  take: ({ pairs, count }) => pairs.take(count),
  top: ({ pairs }) => pairs.top(100),
  takeOrdered: ({ pairs }) => pairs.takeOrdered(100, ([key]) => key),
  takeSample: ({ pairs }) => pairs.takeSample(false, 100, 1),
  lookup: ({ pairs }) => pairs.lookup(7),
  min: ({ pairs }) => pairs.min(),
  max: ({ pairs }) => pairs.max(([key]) => key),
  reduce: ({ numbers }) => numbers.reduce(add),
  fold: ({ numbers }) => numbers.fold(0, add),
  aggregate: ({ numbers }) => numbers.aggregate(0, add, add),
  treeReduce: ({ numbers }) => numbers.treeReduce(add),
  treeAggregate: ({ numbers }) => numbers.treeAggregate(0, add, add),
  foreach: ({ numbers }) => numbers.foreach((i) => Math.sqrt(i)),
  foreachPartition: ({ numbers }) => numbers.foreachPartition((records) => records.reduce(add, 0)),
  countByKey: ({ pairs }) => pairs.countByKey(),
  countByValue: ({ pairs }) => pairs.keys().countByValue(),
  countApproxDistinct: ({ pairs }) => pairs.countApproxDistinct(),
  sum: ({ numbers }) => numbers.sum(),
  "stats (mean, variance, stdev)": ({ numbers }) => numbers.stats(),
  histogram: ({ numbers }) => numbers.histogram(100),
  toReadableStream: ({ pairs }) => pairs.toReadableStream().pipeTo(new WritableStream()),
  "for await": async ({ pairs }) => {
    for await (const _ of pairs);
  },
  accumulator: ({ sc, numbers }) => {
    const total = sc.accumulator(0);
    return numbers.foreach((i) => total.add(i));
  },
};

const lines = ({ numbers }: Input): RDD<string> => numbers.map((i) => `${i} GET /items/${i % 1000} 200`);
const rows = ({ numbers }: Input): RDD<{ id: number; item: string; price: number }> =>
  numbers.map((i) => ({ id: i, item: `item ${i % 1000}`, price: i % 10_000 / 100 }));

const SAVES = {
  saveAsTextFile: (input) => lines(input).saveAsTextFile(input.path),
  "saveAsTextFile, gzip": (input) => lines(input).saveAsTextFile(input.path, { compression: "gzip" }),
  saveAsJsonLines: (input) => rows(input).saveAsJsonLines(input.path),
  saveAsCsv: (input) => rows(input).saveAsCsv(input.path),
  saveAsParquet: (input) => rows(input).saveAsParquet(input.path),
  saveAsObjectFile: (input) => rows(input).saveAsObjectFile(input.path),
} satisfies typeof ACTIONS;

function reading<T>(save: keyof typeof SAVES, source: (input: Input) => RDD<T>): Operation {
  return async (input) => {
    await SAVES[save](input);
    return () => drain(source(input));
  };
}

/** Writes the pairs at a level, and reads them back once. */
function persisting(level: StorageLevel): Operation {
  return ({ pairs }) =>
    Promise.resolve(async () => {
      await pairs.persist(level).count();
      await drain(pairs);
      await pairs.unpersist();
    });
}

/** Every operation, by name. */
export const OPERATIONS: Record<string, Operation> = {
  ...mapEntries(TRANSFORMATIONS, (transform) => (input) => Promise.resolve(() => drain(transform(input)))),
  ...mapEntries({ ...ACTIONS, ...SAVES }, (action) => (input) => Promise.resolve(() => action(input))),
  textFile: reading("saveAsTextFile", ({ sc, path }) => sc.textFile(path)),
  "textFile, gzip": reading("saveAsTextFile, gzip", ({ sc, path }) => sc.textFile(path)),
  wholeTextFiles: reading("saveAsTextFile", ({ sc, path }) => sc.wholeTextFiles(path)),
  binaryFiles: reading("saveAsTextFile", ({ sc, path }) => sc.binaryFiles(path)),
  jsonLines: reading("saveAsJsonLines", ({ sc, path }) => sc.jsonLines(path)),
  csv: reading("saveAsCsv", ({ sc, path }) => sc.csv(path)),
  parquet: reading("saveAsParquet", ({ sc, path }) => sc.parquet(path)),
  objectFile: reading("saveAsObjectFile", ({ sc, path }) => sc.objectFile(path)),
  cache: persisting(StorageLevel.MEMORY_ONLY),
  ...Object.fromEntries(
    Object.values(StorageLevel).filter((level) => level !== StorageLevel.NONE && level !== StorageLevel.MEMORY_ONLY)
      .map((level) => [`persist ${level}`, persisting(level)]),
  ),
};
