import { checkArgument, checkInteger } from "../../core/arguments.ts";
import { mapByValue } from "../../core/value_map.ts";
import { copyValue } from "../../serde/copy.ts";
import { callSite } from "../../serde/closure/stack.ts";
import { type ActionOptions, ActionRun, allRecords, runAction } from "../graph/action_run.ts";
import { asKeys, combined, reduced } from "../graph/by_key.ts";
import { anyFunction, Captured, capturedIn, syncFunction, unaryFunction } from "../graph/captured.ts";
import { oneToOne, step } from "../graph/derive.ts";
import { nodeOf, type RddNode } from "../graph/node.ts";
import { collectionSource } from "../graph/sources.ts";
import { type Action, builtin } from "../plan.ts";
import type { RDD } from "../rdd.ts";
import { estimateDistinct } from "../summaries/sketch.ts";
import { constant } from "./pairs.ts";
import { emptyError, RddRetrieval } from "./retrieval.ts";
import type { Merged, Pair, PartitionRecords } from "./types.ts";

/** How to fold records. Without `start`, each partition is folded by `merge` from its first record. */
interface Folding<U> {
  readonly start?: { readonly zero: U; readonly add: unknown };
  readonly merge: (a: U, b: U) => U;
  /** The most levels of merging, of which the driver's is the last. */
  readonly depth?: number;
}

/** Merges neighbours on the executors, until few results are left for the driver. */
function mergeInTree(results: RddNode, name: string, merge: Captured, depth: number): RddNode {
  let count = results.links.numPartitions;
  for (const width = Math.max(2, Math.ceil(count ** (1 / depth))); count > width + Math.ceil(count / width);) {
    count = Math.ceil(count / width);
    const keyed = step(results, name, "map", builtin("keyByNeighbours", width));
    results = step(combined(keyed, name, { mergeValue: merge, mergeCombiners: merge }, count), name, "values");
  }
  return results;
}

/** Folds each partition, and merges the results in partition order. */
async function fold<U>(node: RddNode, name: string, folding: Folding<U>, options?: ActionOptions): Promise<U> {
  const { start, depth = 1 } = folding, merge = syncFunction(name, folding.merge);
  checkInteger(`${name}: the depth`, depth, 1);
  const merging: Action = { kind: "fold", fn: merge }, first = start ? [copyValue(start.zero)] : [];
  const action = start ? { ...merging, zero: constant(start.zero), fn: syncFunction(name, start.add) } : merging;
  using run = new ActionRun(node, name, options);
  // What only the driver calls need not be fit to ship.
  await Promise.all([Captured.read([merge]).catch(() => {}), run.prepare(capturedIn(action))]);

  const tree = depth > 1 && mergeInTree(oneToOne(node, name, { kind: "summary", action }), name, merge, depth);
  const frames = await (tree ? run.frames({ kind: "collect" }, { node: tree }) : run.frames(action));
  const results = [...first, ...allRecords<U>(frames)];
  if (results.length === 0) throw emptyError(name);
  // `Array.reduce` would pass the user's function more arguments.
  if (results.length === 1 || !await merge.hasChanged()) return results.reduce((a, b) => folding.merge(a, b));
  // The script has changed what the function captured, and only a task has the values as they were.
  return (await run.job<U>(merging, { node: collectionSource(node.engine, name, results, 1) }))[0][0];
}

/** A function that is called for its effects alone. */
function forEffects(operator: string, fn: unknown): Captured {
  return anyFunction(operator, fn, callSite(), true);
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
  reduce(fn: (a: T, b: T) => T, options?: ActionOptions): Promise<T> {
    return fold(nodeOf(this), "reduce", { merge: fn }, options);
  }

  /** As `reduce`, starting from a copy of `zero` in each partition and once more for the merge. */
  fold(zero: T, fn: (a: T, b: T) => T, options?: ActionOptions): Promise<T> {
    return fold(nodeOf(this), "fold", { start: { zero, add: fn }, merge: fn }, options);
  }

  /** Folds each partition into a copy of `zero` with `seq`, and those into another with `comb`, in order. */
  aggregate<U>(
    zero: U,
    seq: (total: U, record: T) => Merged<U>,
    comb: (a: U, b: U) => Merged<U>,
    options?: ActionOptions,
  ): Promise<U> {
    return fold(nodeOf(this), "aggregate", { start: { zero, add: seq }, merge: comb }, options);
  }

  /** As `reduce`, with executors merging in up to `depth` levels, so that the driver gets few results. */
  treeReduce(fn: (a: T, b: T) => T, depth = 2, options?: ActionOptions): Promise<T> {
    return fold(nodeOf(this), "treeReduce", { merge: fn, depth }, options);
  }

  /** As `aggregate`, with executors merging in up to `depth` levels, so that the driver gets few results. */
  treeAggregate<U>(
    zero: U,
    seq: (total: U, record: T) => Merged<U>,
    comb: (a: U, b: U) => Merged<U>,
    depth = 2,
    options?: ActionOptions,
  ): Promise<U> {
    return fold(nodeOf(this), "treeAggregate", { start: { zero, add: seq }, merge: comb, depth }, options);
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

  /** `reduceByKey`, with the result as a `Map` that finds keys by value. */
  async reduceByKeyLocally<K, V>(
    this: RDD<Pair<K, V>>,
    fn: (a: V, b: V) => Merged<V>,
    options?: ActionOptions,
  ): Promise<Map<K, V>> {
    return await this.reduceByKey(fn).collectAsMap(options);
  }

  /** About the number of distinct records, by HyperLogLog, with a relative standard deviation of `relativeSD`. */
  async countApproxDistinct(relativeSD = 0.05, options?: ActionOptions): Promise<number> {
    const name = "countApproxDistinct";
    checkArgument(relativeSD >= 0.0005 && relativeSD < 1, `${name}: relativeSD`, "from 0.0005 to below 1", relativeSD);
    const registers = new Uint8Array(2 ** Math.max(7, Math.ceil(2 * Math.log2(1.054 / relativeSD))));
    const action = { kind: "fold", zero: builtin("constant", registers), fn: builtin("sketch") } as const;
    const sketches = await runAction<Uint8Array>(nodeOf(this), name, action, options);
    return estimateDistinct(registers.map((_, at) => sketches.reduce((most, ranks) => Math.max(most, ranks[at]), 0)));
  }

  /** Calls `fn` on each record, on the executors. If it gives a promise, the next call waits for that. */
  async foreach(fn: (record: T) => unknown, options?: ActionOptions): Promise<void> {
    await runAction(
      nodeOf(this),
      "foreach",
      { kind: "foreach", fn: unaryFunction("foreach", fn, forEffects) },
      options,
    );
  }

  /** Calls `fn`, which may be async, on each partition, on the executors. */
  async foreachPartition(fn: (records: PartitionRecords<T>) => unknown, options?: ActionOptions): Promise<void> {
    const kind = "foreachPartition";
    await runAction(nodeOf(this), kind, { kind, fn: forEffects(kind, fn) }, options);
  }
}
