import { checkPartitions } from "./arguments.ts";
import { hashKey } from "./key_hash.ts";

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
    return (hashKey(key) >>> 0) % (this.numPartitions >>> 0);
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
