/**
 * Random jobs of several stages, each beside the same steps on plain arrays.
 * @module
 */
import { type RDD, type SparkContext, StorageLevel } from "../../mod.ts";
import type { Dice } from "../model/dice.ts";

type Pair = [key: number, value: number];

/** An RDD, and the records that it must hold in some order. */
interface Twin {
  readonly rdd: RDD<Pair>;
  readonly model: readonly Pair[];
}

const PRIME = 1_000_003;
const LEVELS = [
  StorageLevel.MEMORY_ONLY,
  StorageLevel.MEMORY_AND_DISK_SER,
  StorageLevel.DISK_ONLY,
  StorageLevel.DISK_ONLY_2,
  StorageLevel.OFF_HEAP,
];

const add = (a: number, b: number): number => (a + b) % PRIME;
const byKey = (a: Pair, b: Pair): number => a[0] - b[0] || a[1] - b[1];

function sums(pairs: readonly Pair[]): Map<number, number> {
  const totals = new Map<number, number>();
  for (const [key, value] of pairs) totals.set(key, add(totals.get(key) ?? 0, value));
  return totals;
}

/** Each ends in a shuffle into `n` partitions. */
const STEPS: Record<string, (input: Twin, n: number) => Twin> = {
  reduceByKey: ({ rdd, model }, n) => ({ rdd: rdd.reduceByKey(add, n), model: [...sums(model)] }),
  groupByKey: ({ rdd, model }, n) => ({
    rdd: rdd.groupByKey(n).mapValues((values) => values.reduce(add)),
    model: [...sums(model)],
  }),
  sortByKey: ({ rdd, model }, n) => ({ rdd: rdd.sortByKey(false, n), model }),
  repartition: ({ rdd, model }, n) => ({ rdd: rdd.repartition(n), model }),
  distinct: ({ rdd, model }, n) => ({
    rdd: rdd.distinct(n),
    model: [...new Map(model.map((pair) => [pair.join(), pair])).values()],
  }),
  /** No two attempts write the same shuffle. */
  scatter: ({ rdd, model }, n) => ({
    rdd: rdd.keyBy(() => Math.floor(Math.random() * n)).partitionBy(n).values(),
    model,
  }),
};

function source(sc: SparkContext, dice: Dice): Twin {
  const count = 1 + dice.below(6000), keys = 1 + dice.below(count), factor = 1 + dice.below(1000);
  const record = (n: number): Pair => [n % keys, n * factor % PRIME];
  const model = Array.from({ length: count }, (_, n) => record(n)), slices = 2 + dice.below(5);
  return {
    rdd: dice.chance(0.5) ? sc.range(0, count, 1, slices).map(record) : sc.parallelize(model, slices),
    model,
  };
}

function join(left: Twin, right: Twin, n: number): Twin {
  const totals = sums(right.model);
  return {
    rdd: left.rdd.leftOuterJoin(right.rdd.reduceByKey(add, n), n).mapValues(([a, b]) => add(a, b ?? 1)),
    model: left.model.map(([key, value]) => [key, add(value, totals.get(key) ?? 1)]),
  };
}

/** A job, and what it must give. */
export interface ChaosJob {
  /** Its operators. */
  readonly steps: readonly string[];
  /** About how many tasks it has. */
  readonly tasks: number;
  readonly expected: unknown;
  /** Gives the records and the accumulators. */
  run(signal: AbortSignal): Promise<unknown>;
}

/** Two to four wide steps, with an accumulator in front of each and one in the last stage. */
export function randomJob(sc: SparkContext, dice: Dice): ChaosJob {
  const steps: string[] = [], counters: { value: number }[] = [], counts: number[] = [];
  function counted({ rdd, model }: Twin): Twin {
    const counter = sc.accumulator(0), shift = dice.below(5);
    const move = ([key, value]: Pair): Pair => [key + (value + shift) % 3, value];
    counters.push(counter);
    counts.push(model.length);
    return { rdd: rdd.map((pair) => (counter.add(1), move(pair))), model: model.map(move) };
  }

  let twin = source(sc, dice), tasks = 4;
  for (let left = 2 + dice.below(3); left > 0; left--) {
    const name = dice.pick([...Object.keys(STEPS), "join"]), n = 2 + dice.below(5);
    twin = name === "join" ? join(counted(twin), source(sc, dice), n) : STEPS[name](counted(twin), n);
    steps.push(`${name}(${n})`);
    tasks += n;
    if (dice.chance(0.25)) {
      const level = dice.pick(LEVELS);
      twin.rdd.persist(level);
      steps.push(`persist(${level})`);
    }
  }
  const { rdd, model } = counted(twin);
  return {
    steps,
    tasks,
    expected: { records: model.toSorted(byKey), counts },
    async run(signal) {
      const records = (await rdd.collect({ signal })).sort(byKey);
      return { records, counts: counters.map(({ value }) => value) };
    },
  };
}
