import { checkFlag, checkPartitions } from "../../core/arguments.ts";
import { HashPartitioner } from "../../core/partitioner.ts";
import { asKeys, byKey, joined, reduced, sorted } from "../graph/by_key.ts";
import { keyFunction, unaryFunction } from "../graph/captured.ts";
import { argumentNode, coalesce, partitioned, step } from "../graph/derive.ts";
import { nodeOf, type RddNode } from "../graph/node.ts";
import { choosePartitioner } from "../graph/partitioning.ts";
import { builtin } from "../plan.ts";
import type { RDD } from "../rdd.ts";
import { rddOf } from "./lineage.ts";
import { RddNarrow } from "./narrow.ts";
import type { Partitioning, Value } from "./types.ts";

function redistributed(node: RddNode, name: string, partitions: number): RddNode {
  const deal = builtin("roundRobin", NaN, checkPartitions(name, partitions));
  const keyed = step(node, name, "map", deal, { load: () => void (deal.args[0] = node.links.numPartitions) });
  return step(partitioned([keyed], name, { kind: "concat" }, new HashPartitioner(partitions)), name, "values");
}

/** The operators of an {@link RDD} that move whole records between partitions. */
export abstract class RddWide<T> extends RddNarrow<T> {
  /** One of each record, compared by value. */
  distinct(n?: Partitioning<T>): RDD<T> {
    return rddOf(step(reduced(asKeys(nodeOf(this), "distinct"), "distinct", "keepFirst", n), "distinct", "keys"));
  }

  /** `[key, records]` for each key that `fn` gives. */
  groupBy<K extends Value>(fn: (record: T) => K, n?: Partitioning<K>): RDD<[K, T[]]> {
    const keyed = step(nodeOf(this), "groupBy", "keyBy", unaryFunction("groupBy", fn));
    return rddOf(byKey([keyed], "groupBy", { kind: "group" }, n));
  }

  /** The records in the order of the keys that `fn` gives. Those with equal keys stay in their order. */
  sortBy(fn: (record: T) => unknown, ascending = true, n?: number): RDD<T> {
    const keyed = step(nodeOf(this), "sortBy", "keyBy", keyFunction("sortBy", fn));
    return rddOf(step(sorted(keyed, "sortBy", ascending, n), "sortBy", "values"));
  }

  /** One of each record that is in both RDDs. */
  intersection(other: RDD<T>, n?: Partitioning<T>): RDD<T> {
    const node = nodeOf(this), name = "intersection";
    const sides = [node, argumentNode(node.engine, name, other)].map((side) => asKeys(side, name));
    const partitioner = choosePartitioner(name, n, sides);
    const [left, right] = sides.map((side) => reduced(side, name, "keepFirst", partitioner));
    return rddOf(step(joined(left, right.rdd, name, { matched: true }, partitioner), name, "keys"));
  }

  /** The records, repeats included, that are not in `other`. */
  subtract(other: RDD<T>, n?: Partitioning<T>): RDD<T> {
    const node = nodeOf(this), name = "subtract";
    const left = asKeys(node, name), right = asKeys(argumentNode(node.engine, name, other), name);
    return rddOf(
      step(joined(left, right.rdd, name, { leftOnly: true }, choosePartitioner(name, n, [left])), name, "keys"),
    );
  }

  /** The records dealt evenly into `n` partitions, through a shuffle. */
  repartition(n: number): RDD<T> {
    return rddOf(redistributed(nodeOf(this), "repartition", n));
  }

  /** At most `n` partitions, by joining neighbours with no shuffle; or with `shuffle`, as `repartition`. */
  coalesce(n: number, shuffle = false): RDD<T> {
    checkFlag("coalesce: shuffle", shuffle);
    const node = nodeOf(this);
    return rddOf(shuffle ? redistributed(node, "coalesce", n) : coalesce(node, checkPartitions("coalesce", n)));
  }
}
