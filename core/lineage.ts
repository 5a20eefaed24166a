/**
 * Lineage as plain data: what the RDD layer hands to the schedulers, and they to executors.
 * Fields typed `unknown` belong to the RDD layer; the schedulers only carry them.
 * @module
 */

/** A parent that is read through a shuffle. Stages are cut here. */
export interface PlanShuffle {
  readonly kind: "shuffle";
  readonly parent: number;
  /** The same in every job that reads this shuffle. */
  readonly shuffleId: number;
  /** The name of the manager that writes it, with `auto` resolved. */
  readonly writer: string;
  /** How a map task partitions and combines its records. */
  readonly write: unknown;
}

/** A parent that is computed in the same task. */
export type PlanNarrow =
  | { readonly kind: "one-to-one"; readonly parent: number }
  | {
    readonly kind: "range";
    readonly parent: number;
    readonly inStart: number;
    readonly outStart: number;
    readonly length: number;
  }
  | { readonly kind: "listed"; readonly parent: number; readonly partitions: readonly (readonly number[])[] };

/** How a node reads one of its parents. */
export type PlanDependency = PlanShuffle | PlanNarrow;

/** One RDD of a job. */
export interface PlanNode {
  readonly id: number;
  /** The operator, or the name that the user gave. */
  readonly name: string;
  /** The user's `file:line`. */
  readonly site: string;
  readonly numPartitions: number;
  readonly dependencies: readonly PlanDependency[];
  /** The name of its storage level, if its partitions are kept as blocks. */
  readonly level?: string;
  /** How to compute a partition. */
  readonly op: unknown;
}

/** A request to compute some partitions of an RDD. */
export interface JobSpec {
  /** The action, such as `collect`. */
  readonly name: string;
  /** The user's `file:line`. */
  readonly site: string;
  /** The whole lineage, parents first. The last node is the one that the action reads. */
  readonly nodes: readonly PlanNode[];
  readonly partitions: readonly number[];
  /** What a result task does with its records. */
  readonly action: unknown;
  /** Shared by the jobs of one action: `take` and iteration run several, and hand out results between them. */
  readonly actionId: number;
  /** True if its results only guide the action, as a sort's sample does: they stay good if their input changes. */
  readonly advisory?: boolean;
  /** False when a finished result task has acted on the world (`foreach`), so that its result can't be taken back. */
  readonly repeatable: boolean;
}

/** What an executor needs to run any task of a stage. It is sent once an executor. */
export interface StagePlan {
  readonly stageId: number;
  /** The nodes joined by narrow dependencies, parents first. The last is the stage's output. */
  readonly nodes: readonly PlanNode[];
  readonly output: PlanShuffle | { readonly kind: "result"; readonly action: unknown };
}

/** The partitions of the parent that `partition` of the child reads. */
export function parentPartitions(dependency: PlanNarrow, partition: number): readonly number[] {
  switch (dependency.kind) {
    case "one-to-one":
      return [partition];
    case "range": {
      const offset = partition - dependency.outStart;
      return offset >= 0 && offset < dependency.length ? [dependency.inStart + offset] : [];
    }
    case "listed":
      return dependency.partitions[partition];
  }
}
