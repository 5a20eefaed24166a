/**
 * The engine's own functions, from which derived operators are built. Each entry makes the function for one
 * partition, so it may keep a position or a random stream.
 * @module
 */
import { describe } from "../../core/describe.ts";
import { KindlingError } from "../../core/errors.ts";
import { keysEqual } from "../../core/key_order.ts";
import { KeyTable } from "../../core/key_table.ts";
import { Random } from "../../core/random.ts";
import { mapByValue } from "../../core/value_map.ts";
import { type Batch, isPairBatch, type PairBatch } from "../../serde/batch.ts";
import { PairBuilder } from "../../serde/batch_builder.ts";
import { copyValue } from "../../serde/copy.ts";
import { decodeFrames } from "../../serde/frame.ts";
import { addMoment, addToHistogram, asNumber, type Moments } from "../summaries/numbers.ts";
import { type Best, Ranking } from "../summaries/ranking.ts";
import { addToSketch } from "../summaries/sketch.ts";
import type { Callable } from "./loop.ts";
import type { ExecutorPayloads } from "./shared_variables.ts";

interface Place {
  readonly partition: number;
  readonly payloads: ExecutorPayloads;
}

type Pair = [unknown, unknown];

function repeat(record: unknown, times: number): unknown[] {
  const copies: unknown[] = [];
  while (copies.length < times) copies.push(copies.length === times - 1 ? record : copyValue(record));
  return copies;
}

const SHAPING = {
  constant: (_: Place, value: unknown) => value,
  pairWith: (_: Place, value: unknown) => (record: unknown) => [record, value],
  replaceWith: (_: Place, value: unknown) => () => value,
  firstOfPair: () => (pair: Pair) => pair[0],
  keyEquals: (_: Place, key: unknown) => (pair: Pair) => keysEqual(pair[0], key),
  glom: () => (records: Iterable<unknown>) => [Array.from(records, copyValue)],
  zip: ({ partition }: Place) =>
    function* (lefts: Iterator<unknown>, rights: Iterator<unknown>) {
      for (;;) {
        const left = lefts.next(), kept = copyValue(left.value), right = rights.next();
        if (left.done && right.done) return;
        if (left.done || right.done) {
          throw new KindlingError(
            `zip needs as many records in each partition of both RDDs, but partition ${partition} of the ` +
              `${left.done ? "first" : "second"} is shorter. Use zipWithIndex and join instead.`,
          );
        }
        yield [kept, right.value];
      }
    },
};

const POSITIONS = {
  withIndex({ partition }: Place, starts: number[]): Callable {
    let index = starts[partition];
    return (record: unknown) => [record, index++];
  },
  withUniqueId({ partition }: Place, partitions: number): Callable {
    let id = partition - partitions;
    return (record: unknown) => [record, id += partitions];
  },
  /** Deals records out in turn. Partitions start evenly apart, so that small ones don't all fill the same targets. */
  roundRobin({ partition }: Place, partitions: number, targets: number): Callable {
    let target = partitions < targets ? Math.floor(partition * targets / partitions) : partition % targets;
    return (record: unknown) => [target = target + 1 === targets ? 0 : target + 1, record];
  },
  keyByNeighbours:
    ({ partition }: Place, width: number) => (record: unknown) => [Math.floor(partition / width), record],
};

const SAMPLING = {
  /** Keeps the records whose draw is in a range, so ranges that don't overlap give samples that don't. */
  drawIn({ partition }: Place, seed: number, from: number, to: number): Callable {
    const random = new Random(seed, partition);
    return () => {
      const draw = random.next();
      return draw >= from && draw < to;
    };
  },
  drawPoisson({ partition }: Place, seed: number, mean: number): Callable {
    const random = new Random(seed, partition);
    return (record: unknown) => repeat(record, random.poisson(mean));
  },
  drawByKey({ partition }: Place, seed: number, withReplacement: boolean, entries: [unknown, number][]): Callable {
    const random = new Random(seed, partition), fractions = mapByValue(entries);
    return (pair: Pair) => {
      const fraction = fractions.get(pair[0]);
      if (fraction === undefined) {
        throw new KindlingError(`sampleByKey has no fraction for the key ${describe(pair[0])}.`);
      }
      return repeat(pair, withReplacement ? random.poisson(fraction) : Number(random.next() < fraction));
    };
  },
  drawKey({ partition }: Place, seed: number): Callable {
    const random = new Random(seed, partition);
    return () => random.next();
  },
  /** Gives `[draw, record]` for each draw that fell on a record's position. */
  pick({ partition }: Place, drawsByPosition: Map<number, number[]>[]): Callable {
    let position = 0;
    return (record: unknown) => drawsByPosition[partition].get(position++)?.map((draw) => [draw, record]) ?? [];
  },
};

const COMBINING = {
  add: () => (a: number, b: number) => a + b,
  keepFirst: () => (first: unknown) => first,
  fromZero: (_: Place, zero: unknown, add: Callable) => (value: unknown) => add(copyValue(zero), value),
  sum: () => (total: number, record: unknown) => total + asNumber(record, "sum"),
  moments: (_: Place, action: string) => (moments: Moments, record: unknown) =>
    addMoment(moments, asNumber(record, action)),
  /** The least and greatest number, leaving out NaN as a histogram does. */
  extent: () => (extent: number[], record: unknown) => {
    const x = asNumber(record, "histogram");
    if (x < extent[0]) extent[0] = x;
    if (x > extent[1]) extent[1] = x;
    return extent;
  },
  histogram: (_: Place, edges: number[]) => (counts: number[], record: unknown) =>
    addToHistogram(counts, edges, asNumber(record, "histogram")),
  sketch: () => addToSketch,
  rank(_: Place, k: number, direction: number, keyOf?: Callable): Callable {
    const ranking = new Ranking(k, direction);
    return (best: Best, record: unknown) => ranking.add(best, keyOf ? keyOf(record) : record, record);
  },
  mergeRanks: (_: Place, k: number, direction: number) => (a: Best, b: Best) => new Ranking(k, direction).merge(a, b),
  rankedRecords: (_: Place, k: number, direction: number) => (best: Best) =>
    new Ranking(k, direction).trim(best).map(([, record]) => record),
};

/** Pairs with an odd value among them are stored whole, and must be taken apart. */
function asPairs(batch: Batch): PairBatch {
  if (isPairBatch(batch)) return batch;
  const builder = new PairBuilder();
  for (let row = 0; row < batch.length; row++) builder.push(...batch.get(row) as Pair);
  return builder.finish();
}

/** The small side of a broadcast join: for each key, the batch and row of each of its values. */
function indexPairs(bytes: Uint8Array): { keys: KeyTable; rows: (PairBatch | number)[][] } {
  const keys = new KeyTable(), rows: (PairBatch | number)[][] = [];
  for (const batch of decodeFrames([bytes]).map(asPairs)) {
    for (let row = 0; row < batch.length; row++) {
      const slot = keys.intern(batch.key(row));
      if (slot < 0) rows.push([batch, row]);
      else rows[slot].push(batch, row);
    }
  }
  return { keys, rows };
}

async function joinWithPayload({ payloads }: Place, id: number): Promise<Callable> {
  const { keys, rows } = await payloads.decoded(id, indexPairs);
  return (pair: Pair) => {
    const slot = keys.indexOf(pair[0]), joined: unknown[] = [];
    if (slot < 0) return joined;
    for (let matches = rows[slot], at = 0; at < matches.length; at += 2) {
      const left = at + 2 < matches.length ? copyValue(pair) : pair;
      joined.push([left[0], [left[1], (matches[at] as PairBatch).value(matches[at + 1] as number)]]);
    }
    return joined;
  };
}

/** The name of one of the engine's functions. */
export type BuiltinName =
  | keyof (typeof SHAPING & typeof POSITIONS & typeof SAMPLING & typeof COMBINING)
  | "joinWithPayload";

/** The makers of the engine's functions, by name. */
export const BUILTINS: Record<BuiltinName, Callable> = {
  ...SHAPING,
  ...POSITIONS,
  ...SAMPLING,
  ...COMBINING,
  joinWithPayload,
};
