/**
 * Each operator twice: on an RDD of pairs, and on plain arrays.
 * @module
 */
import { HashPartitioner, RangePartitioner, type RDD, StorageLevel } from "../../mod.ts";
import type { Dice } from "./dice.ts";
import { Point } from "./shapes.ts";
import { bitsOf, digestOf, idOf, sortedBy } from "./values.ts";

/** Every record of a chain is a pair. */
export type Pair = [key: unknown, value: unknown];

/** An RDD's partitions. */
export type Parts = Pair[][];

/** One link of a chain. */
export interface Link {
  /** Builds on the chain so far. `other` is a second RDD with keys of the same shape. */
  rdd(rdd: RDD<Pair>, other: RDD<Pair>): RDD<Pair>;
  model(rows: Pair[], others: Pair[], parts: Parts): Pair[];
  /** Present if the records come in any order. Gives what is promised of each: equal keys may stand for each other. */
  readonly anyOrder?: (pair: Pair) => string;
  /** Whether each record may be repeated for each of `other`'s with its key, or for all of them. */
  readonly multiplies?: "by key" | "fully";
}

const byKey = ([key, value]: Pair): string => `${idOf(key)} ${bitsOf(value)}`;
const keyOf = ([key]: Pair): unknown => key;
const partitions = (dice: Dice): number => dice.pick([1, 2, 3, 4, 7]);
const maybePartitions = (dice: Dice): number | undefined => dice.chance() ? undefined : partitions(dice);

/** Each key's pairs, by its id. */
export function groups(rows: Pair[]): Map<string, Pair[]> {
  return Map.groupBy(rows, ([key]) => idOf(key));
}

function perKey(rows: Pair[], combine: (values: unknown[]) => unknown): Pair[] {
  return Array.from(groups(rows).values(), (pairs) => [pairs[0][0], combine(pairs.map(([, value]) => value))]);
}

function cogroup(rows: Pair[], others: Pair[]): [unknown, [unknown[], unknown[]]][] {
  const sides = [groups(rows), groups(others)];
  return Array.from(groups([...rows, ...others]), ([id, [[key]]]) => {
    const [left, right] = sides.map((side) => side.get(id)?.map(([, value]) => value) ?? []);
    return [key, [left, right]];
  });
}

function join(rows: Pair[], others: Pair[], keepsLeft = false, keepsRight = false): Pair[] {
  return cogroup(rows, others).flatMap(([key, [left, right]]) =>
    (left.length === 0 && keepsRight ? [null] : left).flatMap((a) =>
      (right.length === 0 && keepsLeft ? [null] : right).map((b): Pair => [key, [a, b]])
    )
  );
}

function distinct(rows: Pair[]): Pair[] {
  return [...new Map(rows.map((pair) => [idOf(pair), pair])).values()];
}

function among(rows: Pair[], others: Pair[], wanted: boolean, part: (pair: Pair) => unknown = (pair) => pair): Pair[] {
  const ids = new Set(others.map((pair) => idOf(part(pair))));
  return rows.filter((pair) => ids.has(idOf(part(pair))) === wanted);
}

function mapping(fn: (pair: Pair) => Pair): Link {
  return { rdd: (rdd) => rdd.map(fn), model: (rows) => rows.map(fn) };
}

function keeping(rdd: Link["rdd"], anyOrder?: Link["anyOrder"]): Link {
  return { rdd, model: (rows) => rows, anyOrder };
}

function wide(rdd: Link["rdd"], model: Link["model"], more?: Partial<Link>): Link {
  return { rdd, model, anyOrder: byKey, ...more };
}

function joining(name: `${"leftOuter" | "rightOuter" | "fullOuter"}Join` | "join"): (dice: Dice) => Link {
  return (dice) => {
    const n = maybePartitions(dice), aligned = dice.chance(0.3) ? new HashPartitioner(partitions(dice)) : undefined;
    return wide(
      (rdd, other) => aligned ? rdd.partitionBy(aligned)[name](other.partitionBy(aligned)) : rdd[name](other, n),
      (rows, others) => join(rows, others, /left|full/.test(name), /right|full/.test(name)),
      { multiplies: "by key" },
    );
  };
}

/** Makes a link of each kind, with random arguments. */
export const LINKS: Record<string, (dice: Dice) => Link> = {
  swap: () => mapping(([key, value]) => [value, key]),
  nest: () => mapping(([key, value]) => [[digestOf(key) % 3, key], { value }]),
  instances: () => mapping(([key, value]) => [key, new Point(value, digestOf(key))]),
  fewKeys: () => mapping(([key, value]) => [digestOf(key) % 5, value]),
  reusedObject: () => ({
    rdd: (rdd) => {
      const box: unknown[] = [], pair: Pair = [null, box];
      return rdd.map(([key, value]) => (pair[0] = key, box[0] = value, pair));
    },
    model: (rows) => rows.map(([key, value]) => [key, [value]]),
  }),
  filter(dice) {
    const modulus = dice.pick([2, 3, 20]), keeps = (pair: Pair): boolean => digestOf(pair) % modulus !== 0;
    return { rdd: (rdd) => rdd.filter(keeps), model: (rows) => rows.filter(keeps) };
  },
  flatMap() {
    const some = ([key, value]: Pair): Pair[] => Array.from({ length: digestOf(value) % 3 }, (_, at) => [key, at]);
    return { rdd: (rdd) => rdd.flatMap(some), model: (rows) => rows.flatMap(some) };
  },
  mapValues: () => ({
    rdd: (rdd) => rdd.mapValues(digestOf),
    model: (rows) => rows.map(([key, value]) => [key, digestOf(value)]),
  }),
  flatMapValues: () => ({
    rdd: (rdd) => rdd.flatMapValues((value) => Array.isArray(value) ? value : [value, null]),
    model: (rows) =>
      rows.flatMap(([key, value]) => (Array.isArray(value) ? value : [value, null]).map((v): Pair => [key, v])),
  }),
  keysAndValues: () => keeping((rdd) => rdd.keys().zip(rdd.values())),
  keyBy: () => ({ rdd: (rdd) => rdd.values().keyBy(digestOf), model: (rows) => rows.map(([, v]) => [digestOf(v), v]) }),
  mapPartitionsWithIndex: () => ({
    rdd: (rdd) => rdd.mapPartitionsWithIndex((index, pairs) => pairs.drop(1).map(([k, v]): Pair => [k, [index, v]])),
    model: (_, __, parts) => parts.flatMap((pairs, index) => pairs.slice(1).map(([k, v]): Pair => [k, [index, v]])),
  }),
  glom: () => ({
    rdd: (rdd) => rdd.glom().flatMap((pairs) => pairs.reverse()),
    model: (_, __, parts) => parts.flatMap((pairs) => pairs.toReversed()),
  }),
  mapAsync: () => keeping((rdd) => rdd.mapAsync((pair) => Promise.resolve(pair), { concurrency: 3 })),
  zipWithIndex: () => ({
    rdd: (rdd) => rdd.keys().zipWithIndex(),
    model: (rows) => rows.map(([key], index) => [key, index]),
  }),
  zipWithUniqueId: () => ({
    rdd: (rdd) => rdd.keys().zipWithUniqueId(),
    model: (_, __, parts) => parts.flatMap((pairs, p) => pairs.map(([key], at): Pair => [key, at * parts.length + p])),
  }),
  union: () => ({ rdd: (rdd, other) => rdd.union(other), model: (rows, others) => [...rows, ...others] }),
  selfUnion: () => ({ rdd: (rdd) => rdd.union(rdd), model: (rows) => [...rows, ...rows], anyOrder: bitsOf }),
  cartesian: () => ({
    rdd: (rdd, other) => rdd.keys().cartesian(other.values()).coalesce(5),
    model: (rows, others) => rows.flatMap(([key]) => others.map(([, value]): Pair => [key, value])),
    anyOrder: bitsOf,
    multiplies: "fully",
  }),
  randomSplit: () => keeping((rdd) => rdd.randomSplit([1, 2], 7).reduce((a, b) => a.union(b)).coalesce(5), bitsOf),
  coalesce: (dice, n = partitions(dice)) => keeping((rdd) => rdd.coalesce(n)),
  persist(dice) {
    const level = dice.pick(Object.values(StorageLevel));
    return keeping((rdd) => rdd.getStorageLevel() === StorageLevel.NONE ? rdd.persist(level) : rdd);
  },
  cache: () => keeping((rdd) => rdd.filter(() => true).cache()),
  localCheckpoint: () => keeping((rdd) => rdd.filter(() => true).localCheckpoint()),

  repartition: (dice, n = partitions(dice)) => keeping((rdd) => rdd.repartition(n), bitsOf),
  partitionBy: (dice, n = partitions(dice)) => keeping((rdd) => rdd.partitionBy(n), bitsOf),
  partitionByFunction: (dice, n = partitions(dice)) => ({
    rdd: (rdd) => rdd.partitionBy(n, (key) => digestOf(key)),
    model: (rows) => sortedBy(rows, ([key]) => digestOf(key) % n),
  }),
  sortByKey: (dice, ascending = dice.chance(), n = maybePartitions(dice)) => ({
    rdd: (rdd) => rdd.sortByKey(ascending, n),
    model: (rows) => sortedBy(rows, keyOf, ascending),
  }),
  sortBy: (dice, ascending = dice.chance(), n = maybePartitions(dice)) => ({
    rdd: (rdd) => rdd.sortBy(([key, value]) => [value, key], ascending, n),
    model: (rows) => sortedBy(rows, ([key, value]) => [value, key], ascending),
  }),
  sortWithinRanges: (dice, n = partitions(dice)) => ({
    rdd: (rdd, other) => rdd.repartitionAndSortWithinPartitions(new RangePartitioner(n, other)),
    model: (rows) => sortedBy(rows, keyOf),
  }),

  countByReducing: (dice, n = maybePartitions(dice)) =>
    wide(
      (rdd) => rdd.map(([key]) => [key, 1]).reduceByKey((a, b) => a + b, n),
      (rows) => perKey(rows, (v) => v.length),
    ),
  sumOfHalves: (dice, n = maybePartitions(dice)) =>
    wide(
      (rdd) => rdd.mapValues((value) => digestOf(value) * 2 ** 20 + 0.5).reduceByKey((a, b) => a + b, n),
      (rows) => perKey(rows, (values) => values.reduce((sum: number, v) => sum + digestOf(v) * 2 ** 20 + 0.5, 0)),
    ),
  keepLast: (dice, n = maybePartitions(dice)) =>
    wide((rdd) => rdd.reduceByKey((_, last) => last, n), (rows) => perKey(rows, (values) => values.at(-1))),
  foldByKey: (dice, n = maybePartitions(dice)) =>
    wide(
      (rdd) => rdd.mapValues((value) => `${digestOf(value)};`).foldByKey("", (a, b) => a + b, n),
      (rows) => perKey(rows, (values) => values.map((value) => `${digestOf(value)};`).join("")),
    ),
  aggregateByKey: (dice, n = maybePartitions(dice)) =>
    wide(
      (rdd) => rdd.aggregateByKey([] as unknown[], (all, value) => (all.push(value), all), (a, b) => a.concat(b), n),
      (rows) => perKey(rows, (values) => values),
    ),
  combineByKey: (dice, n = maybePartitions(dice)) =>
    wide(
      (rdd) =>
        rdd.combineByKey(
          (first) => ({ first, count: 1 }),
          (total) => (total.count++, total),
          (a, b) => (a.count += b.count, a),
          n,
        ),
      (rows) => perKey(rows, (values) => ({ first: values[0], count: values.length })),
    ),
  topByKey: (dice, k = 1 + dice.below(3)) =>
    wide((rdd) => rdd.topByKey(k), (rows) => perKey(rows, (values) => sortedBy(values, (v) => v, false).slice(0, k))),
  groupByKey: (dice, n = maybePartitions(dice)) => wide((rdd) => rdd.groupByKey(n), (rows) => perKey(rows, (v) => v)),
  groupBy: (dice, n = maybePartitions(dice)) =>
    wide(
      (rdd) => rdd.groupBy(([, value]) => value, n),
      (rows) => perKey(rows.map((pair) => [pair[1], pair]), (pairs) => pairs),
    ),
  distinct: (dice, n = maybePartitions(dice)) => wide((rdd) => rdd.distinct(n), distinct, { anyOrder: idOf }),
  intersection: (dice, n = maybePartitions(dice)) =>
    wide((rdd, other) => rdd.intersection(other, n), (rows, others) => distinct(among(rows, others, true)), {
      anyOrder: idOf,
    }),
  subtract: (dice, n = maybePartitions(dice)) =>
    wide((rdd, other) => rdd.subtract(other, n), (rows, others) => among(rows, others, false), { anyOrder: bitsOf }),
  subtractByKey: (dice, n = maybePartitions(dice)) =>
    wide((rdd, other) => rdd.subtractByKey(other, n), (rows, others) => among(rows, others, false, keyOf)),
  cogroup: (dice, n = maybePartitions(dice)) => wide((rdd, other) => rdd.cogroup(other, n), cogroup),
  join: joining("join"),
  leftOuterJoin: joining("leftOuterJoin"),
  rightOuterJoin: joining("rightOuterJoin"),
  fullOuterJoin: joining("fullOuterJoin"),
  broadcastJoin: () =>
    wide((rdd, other) => rdd.broadcastJoin(other), (rows, others) => join(rows, others), { multiplies: "by key" }),
};
