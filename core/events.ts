/**
 * What the schedulers tell listeners. The status pages are these events, folded.
 * @module
 */
import type { StorageTier } from "./execution.ts";
import type { TaskMetrics } from "./metrics.ts";

/** An error as text. */
export interface ErrorInfo {
  /** The error's message. */
  readonly message: string;
  /** Its stack, pointing at the user's source. */
  readonly stack?: string;
}

/** One RDD of a stage. */
export interface RddInfo {
  /** The RDD's id. */
  readonly id: number;
  /** The operator, or the name that the user gave. */
  readonly name: string;
  /** The user's `file:line`. */
  readonly site: string;
  /** Its parents, in this stage or across a shuffle. */
  readonly parentIds: readonly number[];
  /** Its storage level, if it is persisted. */
  readonly level?: string;
}

/** A stage as a job plans it. A shuffle that is already written appears in a later job as a new, skipped stage. */
export interface StageInfo {
  /** The stage's id. */
  readonly id: number;
  /** Whether it writes a shuffle or gives the action's results. */
  readonly kind: "shuffle-map" | "result";
  /** The operator or action, and the user's file and line: `reduceByKey at job.ts:12`. */
  readonly name: string;
  /** One for each partition that it computes. */
  readonly numTasks: number;
  /** The stages whose shuffles it reads. */
  readonly parentIds: readonly number[];
  /** Its RDDs, parents first. */
  readonly rdds: readonly RddInfo[];
  /** The shuffle that it writes. */
  readonly shuffleId?: number;
  /** The manager that writes it. */
  readonly shuffleWriter?: string;
}

/** Names one task attempt. */
export interface TaskInfo {
  /** Unique in the application. */
  readonly taskId: number;
  /** Its stage. */
  readonly stageId: number;
  /** Earlier submissions of that stage, from 0. */
  readonly stageAttempt: number;
  /** The partition that it computes. */
  readonly partition: number;
  /** Earlier attempts at that partition, from 0. */
  readonly attemptNumber: number;
  /** Where it runs. */
  readonly executorId: string;
  /** Whether it is a second copy of a straggler. */
  readonly speculative: boolean;
}

/** Something that happened, at `time` milliseconds since the epoch. Stages that never start in a job were skipped. */
export type EngineEvent =
  & { readonly time: number }
  & Readonly<
    | { type: "jobStart"; jobId: number; name: string; stages: readonly StageInfo[] }
    | { type: "jobEnd"; jobId: number; status: "succeeded" | "failed" | "cancelled"; error?: ErrorInfo }
    | { type: "stageStart"; stageId: number; attempt: number; numTasks: number }
    | { type: "stageEnd"; stageId: number; status: "succeeded" | "failed" | "skipped"; error?: ErrorInfo }
    | { type: "taskStart"; task: TaskInfo }
    | {
      type: "taskEnd";
      task: TaskInfo;
      status: "succeeded" | "failed" | "cancelled";
      metrics?: TaskMetrics;
      error?: ErrorInfo;
    }
    | { type: "executorAdded"; executorId: string; hostId: string; pid: number }
    | { type: "executorRemoved"; executorId: string; reason: string }
    | { type: "blockStored"; rddId: number; partition: number; executorId: string; tier: StorageTier; bytes: number }
    | { type: "blockDropped"; rddId: number; partition: number; executorId: string }
  >;
