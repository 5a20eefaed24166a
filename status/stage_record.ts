import type { ErrorInfo, StageInfo } from "../core/events.ts";
import { emptyMetrics, type TaskMetrics } from "../core/metrics.ts";
import type { Run, Skew, Spread, StageState, StageStatus, TaskStatus } from "./types.ts";

/** The most ended task attempts that one stage keeps. */
export const MAX_STAGE_TASKS = 2000;

const METRIC_NAMES = Object.keys(emptyMetrics()) as (keyof TaskMetrics)[];

/** Adds one task's metrics to a sum. */
export function addMetrics(sum: TaskMetrics, task: TaskMetrics): void {
  const peak = Math.max(sum.peakMemoryBytes, task.peakMemoryBytes);
  for (const name of METRIC_NAMES) sum[name] += task[name];
  sum.peakMemoryBytes = peak;
}

/** All that is known of one stage. */
export class StageRecord {
  readonly info: StageInfo;
  /** The retained jobs that need this stage. */
  readonly jobIds = new Set<number>();
  readonly running = new Map<number, TaskStatus>();
  /** How many of `jobIds` are running. */
  runningJobs = 0;
  status: StageState = "pending";
  ended: TaskStatus[] = [];

  #run: Run = {};
  #attempts = 0;
  #failedTasks = 0;
  #endedTasks = 0;
  #metrics = emptyMetrics();
  #completed = 0;
  /** The partitions finished in this attempt, so that a speculative copy is not counted twice. */
  #finished = new Set<number>();
  /** Each partition's latest metrics, held only while a job needs the stage. */
  #partitions = new Map<number, TaskMetrics>();
  #skew: Skew | undefined;

  constructor(info: StageInfo) {
    this.info = info;
  }

  /** Partitions that are done. */
  get completedTasks(): number {
    return this.#completed;
  }

  /** Begins an attempt at the `missing` partitions that have no output. */
  start(missing: number, time: number): void {
    this.status = "running";
    this.#attempts++;
    this.#completed = Math.max(0, this.info.numTasks - missing);
    this.#finished.clear();
    this.#run = { startTime: this.#run.startTime ?? time };
  }

  /** Ends the current attempt. A stage that has run is never skipped after the fact. */
  end(status: StageState, time: number, error?: ErrorInfo): void {
    if (status === "skipped" && this.#attempts > 0) return;
    this.status = status;
    if (status === "succeeded") this.#completed = this.info.numTasks;
    if (this.#attempts > 0) this.#run.endTime = time;
    this.#run.error = error;
  }

  /** Counts an attempt that has ended, and keeps it. */
  addEnded(task: TaskStatus): void {
    this.#endedTasks++;
    if (task.status === "failed") this.#failedTasks++;
    if (task.status === "succeeded") {
      if (this.status === "running" && !this.#finished.has(task.partition)) {
        this.#finished.add(task.partition);
        this.#completed = Math.min(this.info.numTasks, this.#completed + 1);
      }
      if (task.metrics) {
        addMetrics(this.#metrics, task.metrics);
        if (this.runningJobs > 0) this.#partitions.set(task.partition, task.metrics);
      }
    }
    if (this.ended.length === MAX_STAGE_TASKS) this.#keepTelling();
    this.ended.push(task);
  }

  /** Sums up the partitions and lets go of them, once no running job needs the stage. */
  seal(): void {
    this.#skew = this.#currentSkew();
    this.#partitions.clear();
    this.#finished.clear();
  }

  /** The stage as plain data, which shares its nested objects with this record. */
  toStatus(): StageStatus {
    return {
      ...this.info,
      status: this.status,
      jobIds: [...this.jobIds],
      attempts: this.#attempts,
      completedTasks: this.#completed,
      runningTasks: this.running.size,
      failedTasks: this.#failedTasks,
      omittedTasks: this.#endedTasks - this.ended.length,
      ...this.#run,
      ...this.#metrics,
      skew: this.#currentSkew(),
    };
  }

  /** Halves the kept attempts. The failed and the slow are the ones that people look for. */
  #keepTelling(): void {
    const failed = (task: TaskStatus): number => Number(task.status === "failed");
    const millis = (task: TaskStatus): number => task.endTime! - task.startTime;
    this.ended.sort((a, b) => failed(b) - failed(a) || millis(b) - millis(a));
    this.ended.length = MAX_STAGE_TASKS / 2;
  }

  #currentSkew(): Skew | undefined {
    const partitions = this.#partitions;
    if (partitions.size === 0) return this.#skew;
    return {
      runMillis: spread(partitions, (m) => m.runMillis),
      records: spread(partitions, (m) => m.inputRecords + m.shuffleReadRecords),
      bytes: spread(partitions, (m) => m.inputBytes + m.shuffleReadBytes),
      shuffleWriteBytes: spread(partitions, (m) => m.shuffleWriteBytes),
      spilledBytes: spread(partitions, (m) => m.spilledBytes),
    };
  }
}

function spread(partitions: ReadonlyMap<number, TaskMetrics>, measure: (metrics: TaskMetrics) => number): Spread {
  const values = new Float64Array(partitions.size);
  let count = 0, sum = 0, max = -Infinity, maxPartition = 0;
  partitions.forEach((metrics, partition) => {
    const value = values[count++] = measure(metrics);
    sum += value;
    if (value > max) {
      max = value;
      maxPartition = partition;
    }
  });
  values.sort();
  const at = (share: number): number => values[Math.ceil(share * count) - 1];
  const ratio = sum > 0 ? max * count / sum : 1;
  return { min: values[0], p25: at(0.25), median: at(0.5), p75: at(0.75), max, maxPartition, ratio };
}
