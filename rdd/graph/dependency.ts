import type { Partitioner } from "../../core/partitioner.ts";
import type { RDD } from "../rdd.ts";

/** How an RDD reads one of its parents. */
export abstract class Dependency {
  /** Makes a dependency on a parent. */
  constructor(
    /** The parent. */
    readonly rdd: RDD<unknown>,
  ) {}
}

/** Each partition reads a few of the parent's, in the same task. */
export abstract class NarrowDependency extends Dependency {
  /** The parent's partitions that `partition` reads. */
  abstract getParents(partition: number): number[];
}

/** Each partition reads the parent's partition of the same number. */
export class OneToOneDependency extends NarrowDependency {
  /** The parent's partitions that `partition` reads. */
  getParents(partition: number): number[] {
    return [partition];
  }
}

/** A range of partitions reads a range of the parent's, as in a union. */
export class RangeDependency extends NarrowDependency {
  /** Makes a dependency on a range of a parent. */
  constructor(
    rdd: RDD<unknown>,
    /** Where the range starts in the parent. */
    readonly inStart: number,
    /** Where it starts in the child. */
    readonly outStart: number,
    /** Its length. */
    readonly length: number,
  ) {
    super(rdd);
  }

  /** The parent's partitions that `partition` reads. */
  getParents(partition: number): number[] {
    const offset = partition - this.outStart;
    return offset >= 0 && offset < this.length ? [this.inStart + offset] : [];
  }
}

/** Each partition reads those of the parent's that a function lists. */
export class ListedDependency extends NarrowDependency {
  constructor(rdd: RDD<unknown>, readonly getParents: (partition: number) => number[]) {
    super(rdd);
  }
}

let nextShuffleId = 0;

/** Each partition reads some of every partition of the parent, through a shuffle. */
export class ShuffleDependency extends Dependency {
  /** Names the shuffle. */
  readonly shuffleId: number = nextShuffleId++;

  /** Makes a dependency through a new shuffle. */
  constructor(
    rdd: RDD<unknown>,
    /** Places the parent's keys. */
    readonly partitioner: Partitioner<never>,
    /** Whether the operator can combine values before they are shuffled. */
    readonly mapSideCombine: boolean,
  ) {
    super(rdd);
  }
}
