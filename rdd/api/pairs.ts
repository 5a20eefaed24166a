import { checkArgument, checkFlag, checkInteger, checkPartitions } from "../../core/arguments.ts";
import { copyValue } from "../../serde/copy.ts";
import { byKey, combined, sorted } from "../graph/by_key.ts";
import { Captured, keyFunction, syncFunction, unaryFunction } from "../graph/captured.ts";
import { partitioned, step } from "../graph/derive.ts";
import { nodeOf, type RddNode } from "../graph/node.ts";
import { KeyFunctionPartitioner } from "../graph/partitioning.ts";
import { builtin, type Fn } from "../plan.ts";
import type { RDD } from "../rdd.ts";
import { rddOf } from "./lineage.ts";
import { checkFraction, seedOf } from "./narrow.ts";
import type { Growable, IfGrowable, Merged, Pair, Partitioning, Value } from "./types.ts";
import { RddWide } from "./wide.ts";

/** A value given to an operator, as it is now. */
export function constant(value: unknown): Captured {
  return new Captured(copyValue(value));
}

function fromZero(node: RddNode, name: string, zero: Fn, mergeValue: Fn, mergeCombiners: Fn, n: unknown): RddNode {
  return combined(node, name, { create: builtin("fromZero", zero, mergeValue), mergeValue, mergeCombiners }, n);
}

/** The function that records are ranked by, if one was given. */
export function optionalKey(operator: string, fn: unknown): Fn | undefined {
  return fn === undefined ? undefined : keyFunction(operator, fn);
}

function required(operator: string, partitioning: unknown): unknown {
  return partitioning ?? checkPartitions(operator, partitioning);
}

/** The operators of an {@link RDD} of `[key, value]` pairs. Keys are compared by value. */
export abstract class RddPairs<T> extends RddWide<T> {
  /** The key of each pair. */
  keys<K, V>(this: RDD<Pair<K, V>>): RDD<K> {
    return rddOf(step(nodeOf(this), "keys", "keys"));
  }

  /** The value of each pair. */
  values<K, V>(this: RDD<Pair<K, V>>): RDD<V> {
    return rddOf(step(nodeOf(this), "values", "values"));
  }

  /** Each key with `fn` of its value. The partitioner is kept. */
  mapValues<K, V, U extends Value>(this: RDD<Pair<K, V>>, fn: (value: V) => U): RDD<[K, U]> {
    return rddOf(step(nodeOf(this), "mapValues", "mapValues", unaryFunction("mapValues", fn)));
  }

  /** Each key with each item that `fn` gives for its value. The partitioner is kept. */
  flatMapValues<K, V, U extends Value>(this: RDD<Pair<K, V>>, fn: (value: V) => Iterable<U>): RDD<[K, U]> {
    return rddOf(step(nodeOf(this), "flatMapValues", "flatMapValues", unaryFunction("flatMapValues", fn)));
  }

  /** Each key with all its values, in the order that they came. A group must fit in memory. */
  groupByKey<K, V>(this: RDD<Pair<K, V>>, n?: Partitioning<K>): RDD<[K, V[]]> {
    return rddOf(byKey([nodeOf(this)], "groupByKey", { kind: "group" }, n));
  }

  /** Each key with its values, which are arrays of one item or `0 | 1`, merged into a longer array or a number. */
  reduceByKey<K, V>(
    this: RDD<Pair<K, V>> & IfGrowable<V>,
    fn: (a: Growable<V>, b: Growable<V>) => Growable<V>,
    n?: Partitioning<K>,
  ): RDD<[K, Growable<V>]>;
  /** Each key with its values merged by `fn`, which must be associative. */
  reduceByKey<K, V>(this: RDD<Pair<K, V>>, fn: (a: V, b: V) => Merged<V>, n?: Partitioning<K>): RDD<[K, V]>;
  reduceByKey<K, V>(this: RDD<Pair<K, V>>, fn: (a: V, b: V) => Merged<V>, n?: Partitioning<K>): RDD<[K, V]> {
    const merge = syncFunction("reduceByKey", fn);
    return rddOf(combined(nodeOf(this), "reduceByKey", { mergeValue: merge, mergeCombiners: merge }, n));
  }

  /** As `reduceByKey` on arrays of one item or `0 | 1`, starting from a copy of `zero`. */
  foldByKey<K, V>(
    this: RDD<Pair<K, V>> & IfGrowable<V>,
    zero: Growable<V>,
    fn: (a: Growable<V>, b: Growable<V>) => Growable<V>,
    n?: Partitioning<K>,
  ): RDD<[K, Growable<V>]>;
  /** As `reduceByKey`, starting from a copy of `zero` for each key in each partition. */
  foldByKey<K, V>(
    this: RDD<Pair<K, V>>,
    zero: NoInfer<V>,
    fn: (a: V, b: V) => Merged<V>,
    n?: Partitioning<K>,
  ): RDD<[K, V]>;
  foldByKey<K, V>(
    this: RDD<Pair<K, V>>,
    zero: NoInfer<V>,
    fn: (a: V, b: V) => Merged<V>,
    n?: Partitioning<K>,
  ): RDD<[K, V]> {
    const merge = syncFunction("foldByKey", fn);
    return rddOf(fromZero(nodeOf(this), "foldByKey", constant(zero), merge, merge, n));
  }

  /** Folds each key's values into a copy of `zero` with `seq` in each partition, and merges those with `comb`. */
  aggregateByKey<K, V, U>(
    this: RDD<Pair<K, V>>,
    zero: U,
    seq: (total: U, value: V) => Merged<U>,
    comb: (a: U, b: U) => Merged<U>,
    n?: Partitioning<K>,
  ): RDD<[K, U]> {
    const name = "aggregateByKey";
    return rddOf(fromZero(nodeOf(this), name, constant(zero), syncFunction(name, seq), syncFunction(name, comb), n));
  }

  /** The general aggregation: `create` takes a key's first value in a partition, and `mergeValue` the others. */
  combineByKey<K, V, C extends Value>(
    this: RDD<Pair<K, V>>,
    create: (value: V) => C,
    mergeValue: (combined: Growable<C>, value: V) => Growable<C>,
    mergeCombiners: (a: Growable<C>, b: Growable<C>) => Growable<C>,
    n?: Partitioning<K>,
  ): RDD<[K, Growable<C>]> {
    const [first, next, merge] = [create, mergeValue, mergeCombiners].map((fn) => syncFunction("combineByKey", fn));
    return rddOf(combined(nodeOf(this), "combineByKey", { create: first, mergeValue: next, mergeCombiners: merge }, n));
  }

  /** Each key with its `k` largest values, largest first, by their own order or that of `keyFn`. */
  topByKey<K, V>(this: RDD<Pair<K, V>>, k: number, keyFn?: (value: V) => unknown, n?: Partitioning<K>): RDD<[K, V[]]> {
    const name = "topByKey",
      add = builtin("rank", checkInteger(`${name}: k`, k, 1), -1, optionalKey(name, keyFn));
    const ranked = fromZero(nodeOf(this), name, builtin("constant", []), add, builtin("mergeRanks", k, -1), n);
    return rddOf(step(ranked, name, "mapValues", builtin("rankedRecords", k, -1)));
  }

  /** The pairs in key order. Those with equal keys stay in their order. */
  sortByKey<K, V>(this: RDD<Pair<K, V>>, ascending = true, n?: number): RDD<[K, V]> {
    return rddOf(sorted(nodeOf(this), "sortByKey", ascending, n));
  }

  /** The pairs placed by a partitioner, by their keys' hash, or by `keyToInt(key)` modulo `n`. */
  partitionBy<K, V>(this: RDD<Pair<K, V>>, n: Partitioning<K>, keyToInt?: (key: K) => number): RDD<[K, V]> {
    const name = "partitionBy", op = { kind: "concat" } as const;
    if (keyToInt === undefined) return rddOf(byKey([nodeOf(this)], name, op, required(name, n)));
    const partitioner = new KeyFunctionPartitioner(checkPartitions(name, n), keyToInt, syncFunction(name, keyToInt));
    return rddOf(partitioned([nodeOf(this)], name, op, partitioner));
  }

  /** As `partitionBy`, with each partition in key order. */
  repartitionAndSortWithinPartitions<K, V>(this: RDD<Pair<K, V>>, n: Partitioning<K>, ascending = true): RDD<[K, V]> {
    const name = "repartitionAndSortWithinPartitions";
    checkFlag(`${name}: ascending`, ascending);
    return rddOf(byKey([nodeOf(this)], name, { kind: "sort", ascending }, required(name, n)));
  }

  /** As `sample`, with a fraction for each key. */
  sampleByKey<K, V>(
    this: RDD<Pair<K, V>>,
    withReplacement: boolean,
    fractions: ReadonlyMap<K, number>,
    seed?: number,
  ): RDD<[K, V]> {
    const name = "sampleByKey";
    checkArgument(fractions instanceof Map, `${name}: the fractions`, "a Map from keys to numbers", fractions);
    for (const fraction of fractions.values()) checkFraction(name, withReplacement, fraction);
    const draw = builtin("drawByKey", seedOf(name, seed), withReplacement, constant([...fractions]));
    return rddOf(step(requirePairs(nodeOf(this), name), name, "flatMap", draw, { keepsKeys: true }));
  }
}

/** The same records, refused if they are not pairs. */
export function requirePairs(node: RddNode, name: string): RddNode {
  return step(node, name, "mapValues", builtin("keepFirst"));
}
