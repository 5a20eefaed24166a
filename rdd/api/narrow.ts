import { checkArgument, checkFlag, checkInteger, checkOptionNames } from "../../core/arguments.ts";
import { randomSeed } from "../../core/random.ts";
import { anyFunction, unaryFunction } from "../graph/captured.ts";
import { argumentNode, cartesian, oneToOne, step, union, zipped } from "../graph/derive.ts";
import { nodeOf } from "../graph/node.ts";
import { builtin } from "../plan.ts";
import type { RDD } from "../rdd.ts";
import { RddLineage, rddOf } from "./lineage.ts";
import type { PartitionRecords, Records, Value } from "./types.ts";

/** Options of `mapAsync`. */
export interface MapAsyncOptions {
  /** The most calls under way at once in each task. 16 by default. */
  readonly concurrency?: number;
  /** How often a failed call is tried again, with growing pauses, before the task fails. 0 by default. */
  readonly retries?: number;
}

/** Gives `fraction` if a sample can have it. */
export function checkFraction(operator: string, withReplacement: boolean, fraction: number): number {
  checkFlag(`${operator}: withReplacement`, withReplacement);
  const ok = Number.isFinite(fraction) && fraction >= 0 && (withReplacement || fraction <= 1);
  checkArgument(ok, `${operator}: the fraction`, withReplacement ? "at least 0" : "from 0 to 1", fraction);
  return fraction;
}

/** The seed that an operator was given, or one fixed now, so that every attempt draws alike. */
export function seedOf(operator: string, seed: number = randomSeed()): number {
  checkArgument(Number.isFinite(seed), `${operator}: the seed`, "a number", seed);
  return seed;
}

/** A command line's words. Quotes hold a word together, and nothing is expanded. */
function wordsOf(command: string): string[] {
  const words = command.match(/(?:"[^"]*"|'[^']*'|\S)+/g)!;
  return words.map((word) => word.replace(/"[^"]*"|'[^']*'/g, (quoted) => quoted.slice(1, -1)));
}

/** The operators of an {@link RDD} that need no shuffle. */
export abstract class RddNarrow<T> extends RddLineage {
  /** `fn` of each record. */
  map<U extends Value>(fn: (record: T) => U): RDD<U> {
    return rddOf(step(nodeOf(this), "map", "map", unaryFunction("map", fn)));
  }

  /** The records that are of a narrower type. */
  filter<U extends T>(fn: (record: T) => record is U): RDD<U>;
  /** The records for which `fn` is truthy. */
  filter(fn: (record: T) => unknown): RDD<T>;
  filter(fn: (record: T) => unknown): RDD<T> {
    return rddOf(step(nodeOf(this), "filter", "filter", unaryFunction("filter", fn)));
  }

  /** The items of what `fn` gives for each record. */
  flatMap<U extends Value>(fn: (record: T) => Iterable<U>): RDD<U> {
    return rddOf(step(nodeOf(this), "flatMap", "flatMap", unaryFunction("flatMap", fn)));
  }

  /** `[fn(record), record]` for each record. */
  keyBy<K extends Value>(fn: (record: T) => K): RDD<[K, T]> {
    return rddOf(step(nodeOf(this), "keyBy", "keyBy", unaryFunction("keyBy", fn)));
  }

  /** What `fn` gives for each whole partition. `preservesPartitioning` promises that it leaves keys as they are. */
  mapPartitions<U extends Value>(
    fn: (records: PartitionRecords<T>) => Records<U>,
    preservesPartitioning = false,
  ): RDD<U> {
    const op = { kind: "partitions", fn: anyFunction("mapPartitions", fn), indexed: false } as const;
    return rddOf(oneToOne(nodeOf(this), "mapPartitions", op, { keepsKeys: preservesPartitioning }));
  }

  /** As `mapPartitions`, with the partition's number. */
  mapPartitionsWithIndex<U extends Value>(
    fn: (index: number, records: PartitionRecords<T>) => Records<U>,
    preservesPartitioning = false,
  ): RDD<U> {
    const op = { kind: "partitions", fn: anyFunction("mapPartitionsWithIndex", fn), indexed: true } as const;
    return rddOf(oneToOne(nodeOf(this), "mapPartitionsWithIndex", op, { keepsKeys: preservesPartitioning }));
  }

  /** What an async function gives for each record, in the records' order, with several calls under way at once. */
  mapAsync<U extends Value>(fn: (record: T) => PromiseLike<U> | U, options: MapAsyncOptions = {}): RDD<U> {
    checkOptionNames("mapAsync", options, ["concurrency", "retries"]);
    return rddOf(oneToOne(nodeOf(this), "mapAsync", {
      kind: "mapAsync",
      fn: unaryFunction("mapAsync", fn, anyFunction),
      concurrency: checkInteger("mapAsync: concurrency", options.concurrency ?? 16, 1),
      retries: checkInteger("mapAsync: retries", options.retries ?? 0, 0),
    }));
  }

  /** Each partition as one array. */
  glom(): RDD<T[]> {
    return rddOf(oneToOne(nodeOf(this), "glom", { kind: "partitions", fn: builtin("glom"), indexed: false }));
  }

  /** This RDD's records and then those of `other`, repeats included. */
  union<U>(other: RDD<U>): RDD<T | U> {
    const node = nodeOf(this);
    return rddOf(union(node.engine, [node, argumentNode(node.engine, "union", other)]));
  }

  /** Pairs of the records at the same position. Both RDDs must have as many partitions, and records in each. */
  zip<U>(other: RDD<U>): RDD<[T, U]> {
    const node = nodeOf(this);
    return rddOf(zipped(node, argumentNode(node.engine, "zip", other), "zip", builtin("zip"), false));
  }

  /** What `fn` gives for the partitions of the same number of both RDDs. */
  zipPartitions<U, R extends Value>(
    other: RDD<U>,
    fn: (records: PartitionRecords<T>, others: PartitionRecords<U>) => Records<R>,
    preservesPartitioning = false,
  ): RDD<R> {
    const node = nodeOf(this), right = argumentNode(node.engine, "zipPartitions", other);
    return rddOf(zipped(node, right, "zipPartitions", anyFunction("zipPartitions", fn), preservesPartitioning));
  }

  /** Each record with its position. The first action runs a job to count the partitions. */
  zipWithIndex(): RDD<[T, number]> {
    const node = nodeOf(this), starts = [0];
    return rddOf(step(node, "zipWithIndex", "map", builtin("withIndex", starts), {
      async load(run): Promise<void> {
        const partitions = Array.from({ length: node.links.numPartitions - 1 }, (_, partition) => partition);
        if (partitions.length === 0) return;
        const counts = await run.job<number>({ kind: "count" }, { node, partitions, ahead: true });
        if (starts.length === 1) { for (const [count] of counts) starts.push(starts.at(-1)! + count); }
      },
    }));
  }

  /** Each record with an id, found with no job: record `i` of partition `p` of `n` gets `i * n + p`. */
  zipWithUniqueId(): RDD<[T, number]> {
    const node = nodeOf(this), fn = builtin("withUniqueId", NaN);
    return rddOf(
      step(node, "zipWithUniqueId", "map", fn, { load: () => void (fn.args[0] = node.links.numPartitions) }),
    );
  }

  /** Every pairing of a record of this RDD with one of `other`. */
  cartesian<U>(other: RDD<U>): RDD<[T, U]> {
    const node = nodeOf(this);
    return rddOf(cartesian(node, argumentNode(node.engine, "cartesian", other)));
  }

  /** Each record with the chance `fraction`; with replacement, `fraction` times on average. */
  sample(withReplacement: boolean, fraction: number, seed?: number): RDD<T> {
    checkFraction("sample", withReplacement, fraction);
    seed = seedOf("sample", seed);
    const fn = withReplacement ? builtin("drawPoisson", seed, fraction) : builtin("drawIn", seed, 0, fraction);
    return rddOf(step(nodeOf(this), "sample", withReplacement ? "flatMap" : "filter", fn, { keepsKeys: true }));
  }

  /** RDDs that share the records out at random, in proportion to `weights`. Each record is in exactly one. */
  randomSplit(weights: readonly number[], seed?: number): RDD<T>[] {
    const ok = Array.isArray(weights) && weights.every((w) => Number.isFinite(w) && w >= 0) && weights.some(Boolean);
    checkArgument(ok, "randomSplit: the weights", "an array of numbers from 0 up, not all 0", weights);
    const edges = [0], drawSeed = seedOf("randomSplit", seed);
    for (const weight of weights) edges.push(edges.at(-1)! + weight);
    return weights.map((_, at) => {
      const fn = builtin("drawIn", drawSeed, edges[at] / edges.at(-1)!, edges[at + 1] / edges.at(-1)!);
      return rddOf(step(nodeOf(this), "randomSplit", "filter", fn));
    });
  }

  /**
   * The lines that a program prints when it is given each partition as lines. No shell is involved.
   * Without `args`, `command` is split at spaces outside quotes. A non-zero exit fails the task.
   */
  pipe(command: string, args?: readonly string[]): RDD<string> {
    checkArgument(typeof command === "string" && command.trim() !== "", "pipe: the command", "a program", command);
    const ok = args === undefined || (Array.isArray(args) && args.every((arg) => typeof arg === "string"));
    checkArgument(ok, "pipe: the arguments", "an array of strings", args);
    const [program, ...rest] = args ? [command, ...args] : wordsOf(command);
    return rddOf(oneToOne(nodeOf(this), "pipe", { kind: "pipe", command: program, args: rest }));
  }
}
