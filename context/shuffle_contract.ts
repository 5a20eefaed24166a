/**
 * What every shuffle manager must do, as jobs with known answers.
 * @module
 */
import { deepStrictEqual, equal } from "node:assert/strict";
import { KindlingError } from "../core/errors.ts";
import { TaskContext } from "../core/task_context.ts";
import type { RDD } from "../rdd/rdd.ts";
import type { ShuffleName } from "../shuffle/built_in.ts";
import type { ShuffleManager } from "../shuffle/manager.ts";
import type { SparkContextOptions } from "./options.ts";
import { SparkContext } from "./spark_context.ts";

type Pair = [key: number, value: string];

const MAPS = 4;
/** What the rules' own tasks throw. */
const DELIBERATE = "a deliberate failure";

const SETUPS: Record<string, SparkContextOptions> = {
  "threads": { master: "local[2]", batchSize: 64, offHeapMemory: "64m" },
  "threads short of memory": { master: "local[2]", executorMemory: "256k", offHeapMemory: "128k" },
  "processes, with compression": { master: "local-cluster[2]", shuffleCompression: "zstd", offHeapMemory: "64m" },
};

function pairs(count: number, tag = "record"): Pair[] {
  return Array.from({ length: count }, (_, i) => [i * 7919 % 1009, `${tag} ${i}`]);
}

/** Fails unless each partition of `shuffled` holds the `records` of its keys, in their order. */
async function expectPartitioned(shuffled: RDD<Pair>, records: readonly Pair[]): Promise<void> {
  const found = await shuffled.glom().collect(), expected = found.map((): Pair[] => []);
  for (const record of records) expected[record[0] % found.length].push(record);
  expected.forEach((wanted, partition) => {
    equal(found[partition].length, wanted.length, `partition ${partition} has the wrong number of records`);
    const at = wanted.findIndex(([key, value], i) =>
      found[partition][i][0] !== key || found[partition][i][1] !== value
    );
    equal(at, -1, `record ${at} of partition ${partition} is [${found[partition][at]}], not [${wanted[at]}]`);
  });
}

function roundTrip(sc: SparkContext, records: Pair[], partitions: number): Promise<void> {
  return expectPartitioned(sc.parallelize(records, MAPS).partitionBy(partitions), records);
}

const RULES: Record<string, (sc: SparkContext) => Promise<unknown>> = {
  "gives each partition its records, in order": (sc) => roundTrip(sc, pairs(8000), 5),

  "takes empty map tasks, one partition and many": async (sc) => {
    await roundTrip(sc, [], 3);
    await roundTrip(sc, pairs(2), 1);
    await roundTrip(sc, pairs(30), 210);
  },

  "takes a record larger than its memory": (sc) => roundTrip(sc, [...pairs(9), [1, "wide ".repeat(100_000)]], 2),

  "copies a record before the caller changes it": async (sc) => {
    const reused = sc.range(0, 300, 1, MAPS).mapPartitions(function* (numbers) {
      const value = { n: 0 };
      for (value.n of numbers) yield [value.n % 3, value] as [number, { n: number }];
    });
    equal(await reused.partitionBy(3).map(([, { n }]) => n).sum(), 300 * 299 / 2, "the values changed after write()");
  },

  "carries combined values": async (sc) => {
    const counts = sc.range(0, 3000, 1, MAPS).map((n) => [`key ${n % 3}`, 1]).reduceByKey((a, b) => a + b, 2);
    deepStrictEqual((await counts.collect()).sort(), [0, 1, 2].map((key) => [`key ${key}`, 1000]));
  },

  "keeps shuffles apart, and can be read twice": async (sc) => {
    const inputs = [pairs(500, "left"), pairs(700, "right")];
    const shuffled = inputs.map((records) => sc.parallelize(records, MAPS).partitionBy(3));
    for (let pass = 0; pass < 2; pass++) await Promise.all(shuffled.map((rdd, i) => expectPartitioned(rdd, inputs[i])));
  },

  "never gives what a failed attempt wrote": (sc) => {
    const records = pairs(20_000);
    const failing = sc.parallelize(records, 2).mapPartitions(function* (own) {
      const first = TaskContext.get()!.attemptNumber === 0;
      for (const [key, value] of own) yield [key, first ? "from a failed attempt" : value] as Pair;
      if (first) throw new Error(DELIBERATE);
    });
    return expectPartitioned(failing.partitionBy(3), records);
  },

  "outlives an executor": async (sc) => {
    const records = pairs(500), shuffled = sc.parallelize(records, MAPS).partitionBy(3);
    await shuffled.count();
    await sc.killExecutor((await sc.status()).executors.find((executor) => executor.alive)!.id);
    await expectPartitioned(shuffled, records);
  },
};

/** The engine answers a bad read by running the map task again, which could hide a manager's fault. */
async function withoutRetries(sc: SparkContext, rule: (sc: SparkContext) => Promise<unknown>): Promise<void> {
  let fault: string | undefined, lost = false;
  const stopListening = sc.addListener((event) => {
    lost ||= event.type === "executorRemoved";
    if (event.type !== "taskEnd" || event.status !== "failed" || lost) return;
    if (!event.error?.message.includes(DELIBERATE)) fault ??= event.error?.message;
  });
  await rule(sc).finally(stopListening);
  if (fault !== undefined) throw new Error(`a task had to run again: ${fault}`);
}

/** Runs the rules in each setup, and stops after the first setup in which any is broken. */
export async function runContract(shuffle: ShuffleName | ShuffleManager): Promise<string[]> {
  const kept: string[] = [];
  for (const [setup, options] of Object.entries(SETUPS)) {
    await using sc = new SparkContext({ ...options, shuffle, maxTaskFailures: 2, progress: false, ui: false });
    const broken: [rule: string, error: Error][] = [];
    for (const [name, rule] of Object.entries(RULES)) {
      await withoutRetries(sc, rule).then(() => kept.push(`${name} (${setup})`), (error) => broken.push([name, error]));
    }
    if (broken.length === 0) continue;
    const lines = broken.map(([rule, { message }]) => `\n- ${rule}: ${message.split("\n")[0].slice(0, 300)}`);
    const name = typeof shuffle === "string" ? shuffle : shuffle.name;
    throw new KindlingError(`The shuffle manager ${name} breaks the contract on ${setup}:${lines.join("")}`, {
      cause: broken[0][1],
    });
  }
  return kept;
}
