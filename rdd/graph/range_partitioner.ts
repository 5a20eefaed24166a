import { checkArgument, checkFlag, checkPartitions } from "../../core/arguments.ts";
import { KindlingError } from "../../core/errors.ts";
import { compareKeys } from "../../core/key_order.ts";
import { Partitioner, placeInRanges } from "../../core/partitioner.ts";
import { encodeGraph } from "../../serde/graph.ts";
import type { RDD } from "../rdd.ts";
import type { ActionRun } from "./action_run.ts";
import { findNode, type RddNode } from "./node.ts";
import { largestCount, postpone, settlePartitioner } from "./partitioning.ts";

/** With this many keys for each partition, their sizes are within about 5% of each other. */
const KEYS_PER_PARTITION = 400;
const MOST_KEYS = 200_000;

/** Places keys in ranges of about equal size, from a sample of an RDD that is taken at the first action. */
export class RangePartitioner extends Partitioner {
  /** The number of partitions. */
  readonly numPartitions: number;
  /** The last key of each range but the last, once they are known. */
  private bounds: unknown[] | undefined;

  /** Makes `numPartitions` ranges over the keys of `rdd`, or by default as many as it has partitions. */
  constructor(
    numPartitions: number | undefined,
    rdd: RDD<readonly [unknown, unknown]>,
    /** Whether the first partition gets the smallest keys. */
    readonly ascending: boolean = true,
  ) {
    super();
    const source = findNode(rdd)!;
    checkArgument(source !== undefined, "RangePartitioner: the second argument", "an RDD of pairs", rdd);
    checkFlag("RangePartitioner: ascending", ascending);
    const count = (): number =>
      numPartitions === undefined ? largestCount([source]) : checkPartitions("RangePartitioner", numPartitions);
    this.numPartitions = count();
    const sample = async (run: ActionRun): Promise<void> => {
      const bounds = await sampleBounds(run, source, this.numPartitions);
      this.bounds ??= bounds; // Concurrent actions may both have sampled.
      settlePartitioner(this, { kind: "range", bounds: encodeGraph(this.bounds), ascending });
    };
    postpone(this, { needs: [source], sample }, count);
  }

  /** The partition of `key`. Throws until an action has sampled the RDD. */
  getPartition(key: unknown): number {
    if (this.bounds) return placeInRanges(this.bounds, this.ascending, key);
    throw new KindlingError("A RangePartitioner has no bounds until an action runs on an RDD that uses it.");
  }
}

async function sampleBounds(run: ActionRun, source: RddNode, partitions: number): Promise<unknown[]> {
  if (partitions === 1) return [];
  const size = Math.ceil(
    Math.min(KEYS_PER_PARTITION * partitions, MOST_KEYS + 20 * partitions) / source.links.numPartitions,
  );
  const samples = await run.job<[number, unknown[]]>({ kind: "sampleKeys", size: size + 20 }, {
    node: source,
    ahead: true,
    advisory: true,
  });
  const keys = samples.flat().flatMap(([weight, keys]) => keys.map((key) => ({ key, weight })));
  keys.sort((a, b) => compareKeys(a.key, b.key));

  const bounds: unknown[] = [];
  let left = keys.reduce((sum, { weight }) => sum + weight, 0), filled = 0;
  for (const [at, { key, weight }] of keys.slice(0, -1).entries()) {
    filled += weight;
    // What a hot key overfills is made up for by the ranges after it.
    if (filled < left / (partitions - bounds.length) || compareKeys(key, keys[at + 1].key) === 0) continue;
    if (bounds.push(key) === partitions - 1) break;
    left -= filled;
    filled = 0;
  }
  return bounds;
}
