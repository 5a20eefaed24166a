import { checkFlag, checkInteger } from "../../core/arguments.ts";
import { KindlingError } from "../../core/errors.ts";
import { Random } from "../../core/random.ts";
import { mapByValue } from "../../core/value_map.ts";
import { copyValue } from "../../serde/copy.ts";
import { type ActionOptions, ActionRun, allRecords, recordsIn, runAction } from "../graph/action_run.ts";
import { step } from "../graph/derive.ts";
import { nodeOf, type RddNode } from "../graph/node.ts";
import { partitionOf } from "../graph/partitioning.ts";
import { readFunctions } from "../graph/prepare.ts";
import { builtin, type Fn } from "../plan.ts";
import type { RDD } from "../rdd.ts";
import { type Best, Ranking } from "../summaries/ranking.ts";
import { RddJoins } from "./joins.ts";
import { seedOf } from "./narrow.ts";
import { constant, optionalKey, requirePairs } from "./pairs.ts";
import type { Pair } from "./types.ts";

/** Each look at more partitions takes at most this many times those seen, as in Spark. */
const TAKE_GROWTH = 4;

/** The error for an action that needs a record. */
export function emptyError(action: string): KindlingError {
  return new KindlingError(`${action} needs at least one record, but the RDD is empty.`);
}

async function take<T>(node: RddNode, name: string, count: number, options?: ActionOptions): Promise<T[]> {
  using run = new ActionRun(node, name, options);
  const total = await run.prepare();
  let taken: T[] = [];
  for (let seen = 0; seen < total && taken.length < count;) {
    const limit = count - taken.length, likely = taken.length > 0 ? Math.ceil(limit * seen / taken.length) : Infinity;
    const length = Math.min(total - seen, likely, Math.max(1, TAKE_GROWTH * seen));
    const partitions = Array.from({ length }, () => seen++);
    taken = taken.concat(allRecords<T>(await run.frames({ kind: "collect", limit }, { partitions })).slice(0, limit));
  }
  return taken;
}

async function best<T>(
  node: RddNode,
  name: string,
  [k, direction]: [number, number],
  keyFn: Fn | undefined,
  options?: ActionOptions,
): Promise<T[]> {
  if (checkInteger(`${name}: the number of records`, k, 0) === 0) return [];
  const fold = { kind: "fold", zero: builtin("constant", []), fn: builtin("rank", k, direction, keyFn) } as const;
  const found = (await runAction<Best>(node, name, fold, options)).flat();
  return new Ranking(k, direction).trim(found).map(([, record]) => record as T);
}

async function extreme<T>(
  node: RddNode,
  name: string,
  direction: number,
  keyFn: unknown,
  options?: ActionOptions,
): Promise<T> {
  const found = await best<T>(node, name, [1, direction], optionalKey(name, keyFn), options);
  if (found.length === 0) throw emptyError(name);
  return found[0];
}

async function drawWithReplacement<T>(
  node: RddNode,
  count: number,
  seed: number,
  options?: ActionOptions,
): Promise<T[]> {
  using run = new ActionRun(node, "takeSample", options);
  const sizes = (await run.job<number>({ kind: "count" }, { ahead: true })).flat();
  const total = sizes.reduce((a, b) => a + b, 0), random = new Random(seed);
  if (total === 0) return [];
  const draws = Array.from({ length: count }, (_, draw) => ({ draw, position: Math.floor(random.next() * total) }));
  const byPosition = sizes.map(() => new Map<number, number[]>());
  let partition = 0, start = 0;
  for (const { draw, position } of draws.sort((a, b) => a.position - b.position)) {
    while (position >= start + sizes[partition]) start += sizes[partition++];
    byPosition[partition].getOrInsert(position - start, []).push(draw);
  }
  const picked = step(node, "takeSample", "flatMap", builtin("pick", byPosition));
  const records = allRecords<[number, T]>(await run.frames({ kind: "collect" }, { node: picked }));
  return records.sort((a, b) => a[0] - b[0]).map(([, record]) => record);
}

/** The actions of an {@link RDD} that bring records to the driver. */
export abstract class RddRetrieval<T> extends RddJoins<T> implements AsyncIterable<T> {
  /** All the records, in order. */
  collect(options?: ActionOptions): Promise<T[]> {
    return runAction(nodeOf(this), "collect", { kind: "collect" }, options);
  }

  /** The first `count` records. It computes as few partitions, and as little of them, as it can. */
  async take(count: number, options?: ActionOptions): Promise<T[]> {
    return await take(nodeOf(this), "take", checkInteger("take: the number of records", count, 0), options);
  }

  /** The first record. Rejects if there is none. */
  async first(options?: ActionOptions): Promise<T> {
    const found = await take<T>(nodeOf(this), "first", 1, options);
    if (found.length === 0) throw emptyError("first");
    return found[0];
  }

  /** Whether there are no records. */
  async isEmpty(options?: ActionOptions): Promise<boolean> {
    const blanks = step(nodeOf(this), "isEmpty", "map", builtin("replaceWith", null));
    return (await take(blanks, "isEmpty", 1, options)).length === 0;
  }

  /** The `k` largest records, largest first, by their own order or that of `keyFn`. */
  async top(k: number, keyFn?: (record: T) => unknown, options?: ActionOptions): Promise<T[]> {
    return await best(nodeOf(this), "top", [k, -1], optionalKey("top", keyFn), options);
  }

  /** The `k` smallest records, smallest first, by their own order or that of `keyFn`. */
  async takeOrdered(k: number, keyFn?: (record: T) => unknown, options?: ActionOptions): Promise<T[]> {
    return await best(nodeOf(this), "takeOrdered", [k, 1], optionalKey("takeOrdered", keyFn), options);
  }

  /** The smallest record, by its own order or that of `keyFn`. Rejects if there is none. */
  min(keyFn?: (record: T) => unknown, options?: ActionOptions): Promise<T> {
    return extreme(nodeOf(this), "min", 1, keyFn, options);
  }

  /** The largest record, by its own order or that of `keyFn`. Rejects if there is none. */
  max(keyFn?: (record: T) => unknown, options?: ActionOptions): Promise<T> {
    return extreme(nodeOf(this), "max", -1, keyFn, options);
  }

  /** `count` records chosen at random, in random order; without replacement, fewer if the RDD has fewer. */
  async takeSample(withReplacement: boolean, count: number, seed?: number, options?: ActionOptions): Promise<T[]> {
    const node = nodeOf(this), name = "takeSample";
    checkFlag(`${name}: withReplacement`, withReplacement);
    checkInteger(`${name}: the number of records`, count, 0);
    seed = seedOf(name, seed);
    if (withReplacement) return await drawWithReplacement(node, count, seed, options);
    return await best(node, name, [count, 1], builtin("drawKey", seed), options);
  }

  /** The pairs as a `Map`, which finds keys by value. Of a key's values, the last is kept. */
  async collectAsMap<K, V>(this: RDD<Pair<K, V>>, options?: ActionOptions): Promise<Map<K, V>> {
    const name = "collectAsMap";
    return mapByValue(await runAction<[K, V]>(requirePairs(nodeOf(this), name), name, { kind: "collect" }, options));
  }

  /** The values of one key. With a partitioner, only that key's partition is computed. */
  async lookup<K, V>(this: RDD<Pair<K, V>>, key: K, options?: ActionOptions): Promise<V[]> {
    const name = "lookup", wanted = copyValue(key);
    const matching = step(requirePairs(nodeOf(this), name), name, "filter", builtin("keyEquals", constant(wanted)));
    using run = new ActionRun(step(matching, name, "values"), name, options);
    await run.prepare();
    const partition = this.partitioner && await partitionOf(this.partitioner, wanted);
    const partitions = partition === undefined ? undefined : [partition];
    return allRecords(await run.frames({ kind: "collect" }, { partitions }));
  }

  /** What `for await` uses, under Spark's name. */
  async *toLocalIterator(options?: ActionOptions): AsyncGenerator<T, void, undefined> {
    for await (const records of partitionsOf<T>(nodeOf(this), options)) yield* records;
  }

  /** The records in order. The driver holds one partition, and computes the next only when it is asked for. */
  [Symbol.asyncIterator](): AsyncGenerator<T, void, undefined> {
    return this.toLocalIterator();
  }

  /** The records as a web stream, with back-pressure, a partition at a time. */
  toReadableStream(options?: ActionOptions): ReadableStream<T> {
    const stopped = new AbortController();
    const signal = options?.signal ? AbortSignal.any([options.signal, stopped.signal]) : stopped.signal;
    const partitions = partitionsOf<T>(nodeOf(this), { ...options, signal });
    let records: Iterator<T> = [].values();
    return new ReadableStream<T>({
      async pull(controller): Promise<void> {
        let next = records.next();
        while (next.done) {
          const partition = await partitions.next();
          if (partition.done) return controller.close();
          next = (records = partition.value).next();
        }
        controller.enqueue(next.value);
      },
      async cancel(): Promise<void> {
        stopped.abort();
        await partitions.return();
      },
    }, { highWaterMark: 0 });
  }
}

/** Reads the RDD's functions at once, and computes each partition when it is asked for. */
function partitionsOf<T>(node: RddNode, options?: ActionOptions): AsyncGenerator<Generator<T>, void> {
  readFunctions(node).catch(() => {}); // The first read of the stream meets the same error.
  return (async function* () {
    using run = new ActionRun(node, "iterate", options);
    for (let partition = 0, total = await run.prepare(); partition < total; partition++) {
      yield recordsIn<T>((await run.frames({ kind: "collect" }, { partitions: [partition] }))[0]);
    }
  })();
}
