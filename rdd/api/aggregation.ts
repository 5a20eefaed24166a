import { checkArgument, checkInteger } from "../../core/arguments.ts";
import { mapByValue } from "../../core/value_map.ts";
import { copyValue } from "../../serde/copy.ts";
import { callSite } from "../../serde/closure/stack.ts";
import { type ActionOptions, ActionRun, allRecords, runAction } from "../graph/action_run.ts";
import { asKeys, combined, reduced } from "../graph/by_key.ts";
import { anyFunction, type Captured, syncFunction } from "../graph/captured.ts";
import { oneToOne, step } from "../graph/derive.ts";
import { nodeOf, type RddNode } from "../graph/node.ts";
import { type Action, builtin } from "../plan.ts";
import type { RDD } from "../rdd.ts";
import { estimateDistinct } from "../summaries.ts";
import { constant } from "./pairs.ts";
import { emptyError, RddRetrieval } from "./retrieval.ts";
import type { Pair, PartitionRecords } from "./types.ts";

/** Merges partitions' results in order. `Array.reduce` would pass the user's function more arguments. */
function mergeInOrder<U>(name: string, results: U[], merge: (a: U, b: U) => U): U {
  if (results.length === 0) throw emptyError(name);
  return results.reduce((a, b) => merge(a, b));
}

/** Folds each partition, and merges neighbours on the executors until few results are left for the driver. */
async function foldInTree<U>(
  node: RddNode,
  name: string,
  [action, merge]: [Action, Captured],
  depth: number,
  options?: ActionOptions,
): Promise<U[]> {
  checkInteger(`${name}: the depth`, depth, 1);
  let results = oneToOne(node, name, { kind: "summary", action });
  using run = new ActionRun(results, name, options);
  let count = await run.prepare([merge]);
  for (const width = Math.max(2, Math.ceil(count ** (1 / depth))); count > width + Math.ceil(count / width);) {
    count = Math.ceil(count / width);
    const keyed = step(results, name, "map", builtin("keyByNeighbours", width));
    results = step(combined(keyed, name, { mergeValue: merge, mergeCombiners: merge }, count), name, "values");
  }
  return allRecords(await run.frames({ kind: "collect" }, { node: results }));
}

async function counts<K>(ones: RddNode, name: string, options?: ActionOptions): Promise<Map<K, number>> {
  return mapByValue(
    await runAction<[K, number]>(reduced(ones, name, "add", undefined), name, { kind: "collect" }, options),
  );
}

/** The actions of an {@link RDD} that boil records down, or act on them where they are. */
export abstract class RddAggregation<T> extends RddRetrieval<T> {
  /** The number of records. */
  async count(options?: ActionOptions): Promise<number> {
    return (await runAction<number>(nodeOf(this), "count", { kind: "count" }, options)).reduce((a, b) => a + b, 0);
  }

  /** The records merged in order by `fn`, which must be associative. Rejects if there are none. */
  async reduce(fn: (a: T, b: T) => T, options?: ActionOptions): Promise<T> {
    const fold = { kind: "fold", fn: syncFunction("reduce", fn) } as const;
    return mergeInOrder("reduce", await runAction<T>(nodeOf(this), "reduce", fold, options), fn);
  }

  /** As `reduce`, starting from a copy of `zero` in each partition and once more for the merge. */
  fold(zero: T, fn: (a: T, b: T) => T, options?: ActionOptions): Promise<T> {
    return aggregate(nodeOf(this), "fold", zero, fn, fn, options);
  }

  /** Folds each partition into a copy of `zero` with `seq`, and those into another with `comb`, in order. */
  aggregate<U>(zero: U, seq: (total: U, record: T) => U, comb: (a: U, b: U) => U, options?: ActionOptions): Promise<U> {
    return aggregate(nodeOf(this), "aggregate", zero, seq, comb, options);
  }

  /** As `reduce`, with executors merging in up to `depth` levels, so that the driver gets few results. */
  async treeReduce(fn: (a: T, b: T) => T, depth = 2, options?: ActionOptions): Promise<T> {
    const name = "treeReduce", merge = syncFunction(name, fn);
    return mergeInOrder(
      name,
      await foldInTree<T>(nodeOf(this), name, [{ kind: "fold", fn: merge }, merge], depth, options),
      fn,
    );
  }

  /** As `aggregate`, with executors merging in up to `depth` levels, so that the driver gets few results. */
  async treeAggregate<U>(
    zero: U,
    seq: (total: U, record: T) => U,
    comb: (a: U, b: U) => U,
    depth = 2,
    options?: ActionOptions,
  ): Promise<U> {
    const name = "treeAggregate", start = copyValue(zero);
    const fold = { kind: "fold", zero: constant(zero), fn: syncFunction(name, seq) } as const;
    const results = await foldInTree<U>(nodeOf(this), name, [fold, syncFunction(name, comb)], depth, options);
    return mergeInOrder(name, [start, ...results], comb);
  }

  /** How often each record occurs, in a `Map` that finds them by value. */
  async countByValue(options?: ActionOptions): Promise<Map<T, number>> {
    return await counts(asKeys(nodeOf(this), "countByValue", 1), "countByValue", options);
  }

  /** How many pairs each key has, in a `Map` that finds keys by value. */
  async countByKey<K, V>(this: RDD<Pair<K, V>>, options?: ActionOptions): Promise<Map<K, number>> {
    return await counts(
      step(nodeOf(this), "countByKey", "mapValues", builtin("replaceWith", 1)),
      "countByKey",
      options,
    );
  }

  /** About the number of distinct records, by HyperLogLog, with a relative standard deviation of `relativeSD`. */
  async countApproxDistinct(relativeSD = 0.05, options?: ActionOptions): Promise<number> {
    const name = "countApproxDistinct";
    checkArgument(relativeSD >= 0.0005 && relativeSD < 1, `${name}: relativeSD`, "from 0.0005 to below 1", relativeSD);
    const registers = new Uint8Array(2 ** Math.max(7, Math.ceil(2 * Math.log2(1.054 / relativeSD))));
    const fold = { kind: "fold", zero: builtin("constant", registers), fn: builtin("sketch") } as const;
    const sketches = await runAction<Uint8Array>(nodeOf(this), name, fold, options);
    return estimateDistinct(registers.map((_, at) => sketches.reduce((most, ranks) => Math.max(most, ranks[at]), 0)));
  }

  /** Calls `fn` on each record, on the executors. If it gives a promise, the next call waits for that. */
  async foreach(fn: (record: T) => unknown, options?: ActionOptions): Promise<void> {
    await runAction(
      nodeOf(this),
      "foreach",
      { kind: "foreach", fn: anyFunction("foreach", fn, callSite(), true) },
      options,
    );
  }

  /** Calls `fn`, which may be async, on each partition, on the executors. */
  async foreachPartition(fn: (records: PartitionRecords<T>) => unknown, options?: ActionOptions): Promise<void> {
    const kind = "foreachPartition";
    await runAction(nodeOf(this), kind, { kind, fn: anyFunction(kind, fn, callSite(), true) }, options);
  }
}

async function aggregate<U>(
  node: RddNode,
  name: string,
  zero: U,
  seq: unknown,
  comb: (a: U, b: U) => U,
  options?: ActionOptions,
): Promise<U> {
  syncFunction(name, comb);
  const start = copyValue(zero), fold = { kind: "fold", zero: constant(zero), fn: syncFunction(name, seq) } as const;
  return mergeInOrder(name, [start, ...await runAction<U>(node, name, fold, options)], comb);
}
