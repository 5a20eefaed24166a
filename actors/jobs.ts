/**
 * The DAGScheduler's records of jobs and stages.
 * @module
 */
import type { JobSpec, StagePlan } from "../core/lineage.ts";
import type { ShuffleOutputs } from "./map_outputs.ts";
import { type Parcel, planKey } from "./parcels.ts";
import type { StageCut } from "./stages.ts";

/** A shuffle, which outlives the jobs that write and read it. */
export interface Shuffle {
  readonly outputs: ShuffleOutputs;
  /** The stages that wait for it to be complete. */
  readonly waiters: Set<Stage>;
  /** The stage that was planned for it last, while a job holds that stage. */
  planned?: Stage;
  /** The stage that is writing it now. */
  writer?: Stage;
}

/** A stage of one or more live jobs. */
export class Stage {
  readonly plan: Parcel<StagePlan>;
  readonly jobs = new Set<Job>();
  /** What listeners last heard of it. */
  status: "pending" | "running" | "succeeded" | "failed" = "pending";
  waiting = false;
  /** The number of its latest attempt. */
  attempt = -1;
  /** While that attempt runs: the partitions not yet heard of, and the shuffles that they need. */
  running?: { readonly partitions: Set<number>; readonly shuffleIds: readonly number[] };
  /** The number of the last upstream change that it knows of, and its first attempt since. */
  changedAt = 0;
  firstValidAttempt = 0;
  /** For each attempt that a fetch failed since the stage was last complete, the executor that had the output. */
  blamed: (string | undefined)[] = [];
  /** Shuffles that it needs although the directory lists blocks that stand in for them. */
  readonly forced = new Set<number>();

  /** A result stage has no `shuffle`. */
  constructor(readonly id: number, readonly cut: StageCut, readonly shuffle: Shuffle | undefined) {
    this.plan = { key: planKey(id), version: 0, content: { stageId: id, nodes: cut.nodes, output: cut.output } };
  }

  /** One of its jobs: the only one, for a result stage. */
  get job(): Job {
    return this.jobs.values().next().value!;
  }

  get complete(): boolean {
    return this.shuffle ? this.shuffle.outputs.complete : this.job.values.size === this.cut.numTasks;
  }

  missing(): number[] {
    if (this.shuffle) return this.shuffle.outputs.missing();
    const { spec, values } = this.job;
    return [...new Set(spec.partitions)].filter((partition) => !values.has(partition));
  }
}

/** A job that has not ended. */
export class Job {
  /** Its shuffle-map stages, by shuffle. */
  readonly mapStages = new Map<number, Stage>();
  resultStage!: Stage;
  /** The results so far, by partition. */
  readonly values = new Map<number, unknown>();
  /** The partitions that have reported effects. A restart keeps them. */
  readonly reported = new Set<number>();

  constructor(readonly id: number, readonly spec: JobSpec) {}

  get stages(): Stage[] {
    return [...this.mapStages.values(), this.resultStage];
  }
}
