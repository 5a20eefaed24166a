/**
 * What the actors of the driver's process say to each other. `protocol.ts` has what crosses threads and processes.
 * @module
 */
import type { EffectsOrigin, Payload } from "../core/driver_api.ts";
import type { EngineEvent, TaskInfo } from "../core/events.ts";
import type { BlockStatus, Release, TaskResult, TaskSpec } from "../core/execution.ts";
import type { JobSpec, StagePlan } from "../core/lineage.ts";
import type { FailedLaunch, HostInfo, HostLink } from "./launcher.ts";
import type { Parcel } from "./parcels.ts";
import type { BlockReport, FromHost, TaskEffects, TaskOutcome } from "./protocol.ts";
import type { Thrown } from "./thrown.ts";

/** Why a task or a job failed. */
export interface Failure {
  readonly message: string;
  /** What a task threw, if that is why. */
  readonly thrown?: Thrown;
}

/** How a job ended. */
export type JobOutcome =
  | { readonly status: "succeeded"; readonly values: unknown[] }
  | { readonly status: "failed" | "cancelled"; readonly failure: Failure };

/** One partition to compute, and where that is cheapest. */
export interface TaskRequest {
  readonly partition: number;
  readonly blocks: readonly BlockStatus[];
  /** The copies of the largest cached partition that it reads. */
  readonly preferred: readonly BlockStatus[];
}

/** One attempt at a stage: the partitions that it still lacks. It replaces the stage's earlier attempt. */
export interface TaskSetSpec {
  readonly stageId: number;
  readonly attempt: number;
  readonly plan: Parcel<StagePlan>;
  /** The packed statuses of each complete shuffle that the stage reads. */
  readonly inputs: readonly Parcel<Uint8Array>[];
  readonly tasks: readonly TaskRequest[];
  /** False when a second copy of a task would act on the world twice. */
  readonly repeatable: boolean;
}

/** An executor that can take tasks. */
export interface ExecutorAdded {
  readonly type: "executorAdded";
  readonly executorId: string;
  readonly hostId: string;
}

/** An executor is gone, with its map outputs and blocks. */
export interface ExecutorLost {
  readonly type: "executorLost";
  readonly executorId: string;
  readonly failure: Failure;
  /** Whether the task that it was running may have caused this. */
  readonly blameTask: boolean;
}

/** Messages for the Driver. */
export type DriverMessage = Readonly<
  | { type: "event"; event: EngineEvent }
  | { type: "effects"; jobId: number; effects: unknown; origin: EffectsOrigin }
  | { type: "jobEnded"; jobId: number; outcome: JobOutcome }
  | { type: "reply"; requestId: number; value?: unknown }
  | { type: "noExecutors"; failure: Failure }
>;

/** Messages for the DAGScheduler. */
export type DagMessage =
  | ExecutorAdded
  | ExecutorLost
  | BlockReport
  | TaskEffects
  | Readonly<
    | { type: "submitJob"; jobId: number; spec: JobSpec }
    | { type: "abortJobs"; jobIds: readonly number[]; status: "failed" | "cancelled"; failure: Failure }
    | { type: "endAction"; actionId: number }
    | { type: "release"; release: Release; requestId?: number }
    | { type: "taskSucceeded"; task: TaskInfo; hostId: string; result: TaskResult }
    | { type: "fetchFailed"; task: TaskInfo; shuffleId: number; mapId: number | undefined; thrown: Thrown }
    | { type: "taskGaveUp"; task: TaskInfo; failures: number; failure: Failure }
  >;

/** Messages for the TaskScheduler. */
export type TaskSchedulerMessage =
  | ExecutorAdded
  | ExecutorLost
  | Readonly<
    | { type: "submitTasks"; set: TaskSetSpec }
    /** Launch no more of the stage's tasks. Those that are running go on, unless `cancel` is set. */
    | { type: "suspendStage"; stageId: number; cancel: boolean }
    | { type: "partitionDone"; stageId: number; partition: number }
    | { type: "forgetStage"; stageId: number }
    | { type: "taskEnded"; executorId: string; taskId: number; outcome: TaskOutcome }
    | { type: "wake" }
  >;

/** Messages for the SchedulerBackend. */
export type BackendMessage = Readonly<
  | { type: "start" }
  | { type: "launchTask"; executorId: string; task: TaskSpec; set: Pick<TaskSetSpec, "plan" | "inputs"> }
  | { type: "cancelTask"; executorId: string; taskId: number }
  | { type: "forgetStage"; stageId: number }
  | { type: "killExecutor"; executorId: string; reason: string; requestId?: number }
  | { type: "release"; release: Release; serial: number; requestId?: number }
  | { type: "putPayload"; id: number; payload: Payload }
  | { type: "awaitExecutors"; requestId: number }
  | { type: "stop"; requestId: number }
  | { type: "hostJoined"; info: HostInfo; link: HostLink }
  | { type: "fromHost"; hostId: string; message: FromHost }
  | { type: "hostLost"; hostId: string; reason: string }
  | ({ type: "launchFailed"; reason: string } & FailedLaunch)
>;
