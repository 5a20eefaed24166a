import { checkPartitions } from "./arguments.ts";
import { describe } from "./describe.ts";
import { hashKey } from "./key_hash.ts";
import { compareKeys } from "./key_order.ts";

/** Decides which partition a key belongs to. Extend it to place keys yourself. */
export abstract class Partitioner<K = unknown> {
  /** The number of partitions. */
  abstract readonly numPartitions: number;

  /** The partition of `key`, from 0 to `numPartitions - 1`. Equal keys must get the same one. */
  abstract getPartition(key: K): number;

  /** Whether `other` places every key as this does. RDDs with equal partitioners are joined with no shuffle. */
  equals(other: Partitioner<never>): boolean {
    return other === this;
  }
}

/** Places keys by their hash. A non-negative 32-bit integer `k` goes to partition `k % numPartitions`. */
export class HashPartitioner extends Partitioner {
  /** The number of partitions. */
  readonly numPartitions: number;

  /** Makes a partitioner over `numPartitions` partitions. */
  constructor(numPartitions: number) {
    super();
    this.numPartitions = checkPartitions("HashPartitioner", numPartitions);
  }

  /** The partition of `key`. */
  getPartition(key: unknown): number {
    // With every part marked as an integer, V8 divides in hardware instead of calling `fmod`.
    return (hashKey(key) >>> 0) % (this.numPartitions >>> 0) | 0;
  }

  /** Whether `other` hashes over as many partitions. */
  override equals(other: Partitioner<never>): boolean {
    return other === this || (isPlainHash(this) && isPlainHash(other) && other.numPartitions === this.numPartitions);
  }
}

/** Whether a partitioner is a {@link HashPartitioner}, and not a subclass that places keys otherwise. */
export function isPlainHash(partitioner: Partitioner<never>): boolean {
  return partitioner.getPartition === HashPartitioner.prototype.getPartition;
}

/** The partition of `key` among ranges that end at `bounds`, which ascend. */
export function placeInRanges(bounds: readonly unknown[], ascending: boolean, key: unknown): number {
  let low = 0, high = bounds.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (compareKeys(key, bounds[middle]) > 0) low = middle + 1;
    else high = middle;
  }
  return ascending ? low : bounds.length - low;
}

/** The partition that a user's partitioner gives for `key`, if it is one of `numPartitions`. */
export function placeByUser(partitioner: Partitioner<never>, numPartitions: number, key: unknown): number {
  const partition = partitioner.getPartition(key as never);
  if (Number.isInteger(partition) && partition >= 0 && partition < numPartitions) return partition;
  throw new RangeError(
    `${partitioner.constructor.name}.getPartition(${describe(key)}) gave ${describe(partition)}. ` +
      `It must give an integer from 0 to ${numPartitions - 1}.`,
  );
}

/** The partition for what a user's `keyToInt` gave for `key`. A negative number wraps around. */
export function placeByInt(result: unknown, numPartitions: number, key: unknown): number {
  if (!Number.isInteger(result)) {
    throw new TypeError(
      `partitionBy: keyToInt must give an integer, but gave ${describe(result)} for ${describe(key)}.`,
    );
  }
  return ((result as number) % numPartitions + numPartitions) % numPartitions;
}
