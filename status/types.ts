/**
 * What `sc.status()` gives and the status server sends: plain JSON data. Times are milliseconds since the epoch.
 * @module
 */
import type { ErrorInfo, RddInfo, StageInfo, TaskInfo } from "../core/events.ts";
import type { StorageTier } from "../core/execution.ts";
import type { TaskMetrics } from "../core/metrics.ts";

/** How a job or a task attempt stands. */
export type RunState = "running" | "succeeded" | "failed" | "cancelled";

/** How a stage stands. One that its job never needed, or never reached, is skipped. */
export type StageState = "pending" | "running" | "succeeded" | "failed" | "skipped";

/** When something ran, and why it failed. */
export interface Run {
  /** When it started, if it has. */
  startTime?: number;
  /** When it ended, if it has. */
  endTime?: number;
  /** Why it failed. */
  error?: ErrorInfo;
}

/** One job. */
export interface JobStatus extends Run {
  /** The job's id. */
  id: number;
  /** The action, and the user's file and line. */
  name: string;
  /** How it stands. */
  status: RunState;
  /** When it was submitted. */
  startTime: number;
  /** Its stages, skipped ones included. */
  stageIds: number[];
  /** The partitions of its stages that were not skipped. */
  numTasks: number;
  /** How many of those are done. */
  completedTasks: number;
}

/** How one measure is spread over a stage's partitions. */
export interface Spread {
  /** The smallest value. */
  min: number;
  /** The lower quartile. */
  p25: number;
  /** The middle value. */
  median: number;
  /** The upper quartile. */
  p75: number;
  /** The largest value. */
  max: number;
  /** The partition that has the largest value. */
  maxPartition: number;
  /** The largest value over the mean: 1 when even, and the number of partitions when one has everything. */
  ratio: number;
}

/** How evenly a stage's work fell on the partitions that it has finished. */
export interface Skew {
  /** Time on the executor. */
  runMillis: Spread;
  /** Records read from sources, cached blocks and shuffles. */
  records: Spread;
  /** Bytes read from files and shuffles. */
  bytes: Spread;
  /** Bytes written to a shuffle. */
  shuffleWriteBytes: Spread;
  /** Bytes spilled to disk. */
  spilledBytes: Spread;
}

/** One stage, with the metrics of its successful tasks summed. */
export interface StageStatus extends StageInfo, TaskMetrics, Run {
  /** How it stands. */
  status: StageState;
  /** The jobs that need it. */
  jobIds: number[];
  /** How many times it was submitted. */
  attempts: number;
  /** Partitions that are done. */
  completedTasks: number;
  /** Task attempts running now. */
  runningTasks: number;
  /** Task attempts that failed. */
  failedTasks: number;
  /** Task attempts that the history has let go of. They still count in the metrics and the skew. */
  omittedTasks: number;
  /** Absent until a task succeeds. */
  skew?: Skew;
}

/** One task attempt. */
export interface TaskStatus extends TaskInfo, Run {
  /** How it stands. */
  status: RunState;
  /** When it was sent to its executor. */
  startTime: number;
  /** What it did, once it has ended. */
  metrics?: TaskMetrics;
}

/** One executor. */
export interface ExecutorStatus {
  /** The executor's id. */
  id: string;
  /** Whether it can take tasks. */
  alive: boolean;
  /** The host that it belongs to. */
  hostId: string;
  /** Its process. */
  pid: number;
  /** Why it was removed. */
  removedReason?: string;
  /** Task attempts running now. */
  runningTasks: number;
  /** Task attempts that succeeded. */
  completedTasks: number;
  /** Task attempts that failed. */
  failedTasks: number;
  /** Time spent in task attempts that have ended. */
  busyMillis: number;
}

/** One copy of a cached partition. */
export interface BlockStatus {
  /** Its RDD. */
  rddId: number;
  /** Its partition. */
  partition: number;
  /** The executor that holds it. */
  executorId: string;
  /** Where the executor keeps it. */
  tier: StorageTier;
  /** Its size. */
  bytes: number;
}

/** Counts since the application started, whatever the history has let go of. */
export interface Totals {
  /** Jobs by how they stand. */
  jobs: Record<RunState, number>;
  /** Task attempts by how they stand. */
  tasks: Record<RunState, number>;
  /** The metrics of every successful task, summed. */
  metrics: TaskMetrics;
}

/** Which application this is. */
export interface AppStatus {
  /** The `appName` option. */
  appName: string;
  /** The `master` option. */
  master: string;
  /** When the context was made. */
  startTime: number;
}

/** An application at one moment. Every list is oldest first. */
export interface Status extends AppStatus {
  /** Running jobs, and the latest that have ended. */
  jobs: JobStatus[];
  /** Those jobs' stages. */
  stages: StageStatus[];
  /** Running task attempts, and the latest that have ended. */
  tasks: TaskStatus[];
  /** Live executors, and the latest that were removed. */
  executors: ExecutorStatus[];
  /** Every cached block. */
  storage: BlockStatus[];
  /** The RDDs that those blocks belong to. */
  cachedRdds: RddInfo[];
  /** The messages waiting for each actor, by its name. */
  mailboxes: Record<string, number>;
  /** Counts since the start. */
  totals: Totals;
}
