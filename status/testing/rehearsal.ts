/**
 * Plays the schedulers' part in tests.
 * @module
 */
import type { EngineEvent, ErrorInfo, StageInfo, TaskInfo } from "../../core/events.ts";
import { emptyMetrics, type TaskMetrics } from "../../core/metrics.ts";
import { Monitor, type MonitorOptions } from "../monitor.ts";

type Untimed<Event> = Event extends unknown ? Omit<Event, "time"> : never;

/** A monitor, and short ways to send it events, each a millisecond after the last. */
export class Rehearsal {
  readonly monitor: Monitor;
  time = Date.now();
  #nextTaskId = 0;

  constructor(options: Partial<MonitorOptions> = {}) {
    const quiet = { appName: "test", master: "local[2]", progress: false, ui: undefined, report: undefined };
    this.monitor = new Monitor({ ...quiet, mailboxDepths: () => ({ Driver: 3 }), ...options });
    for (const executorId of ["0", "1"]) this.send({ type: "executorAdded", executorId, hostId: "local", pid: 1 });
  }

  send(event: Untimed<EngineEvent>): void {
    this.monitor.record({ ...event, time: this.time++ });
  }

  /** Starts a job whose stages are one-task result stages, but for what is given. */
  startJob(jobId: number, stages: (Partial<StageInfo> & { id: number })[], name = "count at job.ts:1"): void {
    const usual = { kind: "result", name, numTasks: 1, parentIds: [], rdds: [] } as const;
    this.send({ type: "jobStart", jobId, name, stages: stages.map((stage) => ({ ...usual, ...stage })) });
  }

  startTask(stageId: number, partition: number): TaskInfo {
    const attempt = { stageAttempt: 0, attemptNumber: 0, speculative: false };
    const task = { taskId: this.#nextTaskId++, stageId, partition, executorId: `${partition % 2}`, ...attempt };
    this.send({ type: "taskStart", task });
    return task;
  }

  endTask(task: TaskInfo, metrics: Partial<TaskMetrics> = {}): void {
    this.send({ type: "taskEnd", task, status: "succeeded", metrics: { ...emptyMetrics(), ...metrics } });
  }

  /** Runs a stage to success, with a task for each entry of `partitions`. */
  runStage(stageId: number, partitions: Partial<TaskMetrics>[]): void {
    this.send({ type: "stageStart", stageId, attempt: 0, numTasks: partitions.length });
    partitions.forEach((metrics, partition) => this.endTask(this.startTask(stageId, partition), metrics));
    this.send({ type: "stageEnd", stageId, status: "succeeded" });
  }

  /** Runs a job of one stage, which has the job's id. */
  runJob(id: number, partitions: Partial<TaskMetrics>[] = [{}]): void {
    this.startJob(id, [{ id, numTasks: partitions.length }]);
    this.runStage(id, partitions);
    this.send({ type: "jobEnd", jobId: id, status: "succeeded" });
  }

  /** Fails a started job in the first task of one of its stages. */
  failJob(jobId: number, stageId: number, error: ErrorInfo): void {
    this.send({ type: "stageStart", stageId, attempt: 0, numTasks: 1 });
    this.send({ type: "taskEnd", task: this.startTask(stageId, 0), status: "failed", error });
    this.send({ type: "jobEnd", jobId, status: "failed", error });
  }

  /** Requests a path from the monitor, with no socket. */
  get(path: string, headers?: HeadersInit): Promise<Response> {
    return this.monitor.fetch(new Request(`http://localhost${path}`, { headers }));
  }
}
