import { DriverBroadcast } from "../broadcast.ts";
import type { Broadcast } from "../broadcast.ts";
import { byKey, joined } from "../graph/by_key.ts";
import { argumentNode, step } from "../graph/derive.ts";
import { findNode, nodeOf } from "../graph/node.ts";
import { choosePartitioner } from "../graph/partitioning.ts";
import { collectionSource, concatenate } from "../graph/sources.ts";
import { builtin } from "../plan.ts";
import type { RDD } from "../rdd.ts";
import { rddOf } from "./lineage.ts";
import { RddPairs, requirePairs } from "./pairs.ts";
import type { Pair, Partitioning } from "./types.ts";

/** The operators that match the keys of two {@link RDD}s of pairs. A side that is partitioned alike is not shuffled. */
export abstract class RddJoins<T> extends RddPairs<T> {
  /** Each key of either RDD with its values in both. */
  cogroup<K, V, W>(this: RDD<Pair<K, V>>, other: RDD<Pair<K, W>>, n?: Partitioning<K>): RDD<[K, [V[], W[]]]> {
    const node = nodeOf(this);
    return rddOf(byKey([node, argumentNode(node.engine, "cogroup", other)], "cogroup", { kind: "group" }, n));
  }

  /** Every pairing of values that share a key. */
  join<K, V, W>(this: RDD<Pair<K, V>>, other: RDD<Pair<K, W>>, n?: Partitioning<K>): RDD<[K, [V, W]]> {
    return rddOf(joined(nodeOf(this), other, "join", { matched: true }, n));
  }

  /** As `join`, and with `null` for this RDD's pairs that `other` has no match for. */
  leftOuterJoin<K, V, W>(this: RDD<Pair<K, V>>, other: RDD<Pair<K, W>>, n?: Partitioning<K>): RDD<[K, [V, W | null]]> {
    return rddOf(joined(nodeOf(this), other, "leftOuterJoin", { matched: true, leftOnly: true }, n));
  }

  /** As `join`, and with `null` for the pairs of `other` that this RDD has no match for. */
  rightOuterJoin<K, V, W>(this: RDD<Pair<K, V>>, other: RDD<Pair<K, W>>, n?: Partitioning<K>): RDD<[K, [V | null, W]]> {
    return rddOf(joined(nodeOf(this), other, "rightOuterJoin", { matched: true, rightOnly: true }, n));
  }

  /** As `join`, and with `null` for the pairs of either RDD that have no match. */
  fullOuterJoin<K, V, W>(
    this: RDD<Pair<K, V>>,
    other: RDD<Pair<K, W>>,
    n?: Partitioning<K>,
  ): RDD<[K, [V | null, W | null]]> {
    return rddOf(joined(nodeOf(this), other, "fullOuterJoin", { matched: true, leftOnly: true, rightOnly: true }, n));
  }

  /** The pairs whose key is not in `other`. */
  subtractByKey<K, V>(this: RDD<Pair<K, V>>, other: RDD<Pair<K, unknown>>, n?: Partitioning<K>): RDD<[K, V]> {
    const node = nodeOf(this), name = "subtractByKey";
    const keys = step(argumentNode(node.engine, name, other), name, "mapValues", builtin("replaceWith", null));
    const unmatched = joined(node, keys.rdd, name, { leftOnly: true }, choosePartitioner(name, n, [node]));
    return rddOf(step(unmatched, name, "mapValues", builtin("firstOfPair")));
  }

  /** As `join`, with no shuffle: `small` is sent whole to every executor. It may also be a `Map` or an array. */
  broadcastJoin<K, V, W>(
    this: RDD<Pair<K, V>>,
    small: RDD<Pair<K, W>> | Iterable<Pair<K, W>> | Broadcast<Iterable<Pair<K, W>>>,
  ): RDD<[K, [V, W]]> {
    const node = nodeOf(this), name = "broadcastJoin", { engine } = node;
    const given = small instanceof DriverBroadcast ? small.value : small;
    const local = !findNode(given) && given?.[Symbol.iterator] && collectionSource(engine, name, [...given], 1);
    const table = requirePairs(local || argumentNode(engine, name, given), name), fn = builtin("joinWithPayload");
    return rddOf(step(requirePairs(node, name), name, "flatMap", fn, {
      keepsKeys: true,
      needs: [table],
      async load(run): Promise<void> {
        const frames = await run.frames({ kind: "collect" }, { node: table });
        fn.args[0] ??= engine.holdPayload(fn, concatenate(frames.flat()));
      },
    }));
  }
}
