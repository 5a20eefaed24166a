import type { EngineEvent, ErrorInfo, RddInfo, TaskInfo } from "../core/events.ts";
import { emptyMetrics } from "../core/metrics.ts";
import { addMetrics, StageRecord } from "./stage_record.ts";
import type { BlockStatus, ExecutorStatus, JobStatus, RunState, StageStatus, TaskStatus, Totals } from "./types.ts";

/** How much of the past is kept. Whatever is running or cached is kept whatever these say. */
export const LIMITS = { jobs: 1000, stages: 5000, tasks: 20_000, removedExecutors: 200 } as const;

type EventOf<Type> = Extract<EngineEvent, { type: Type }>;

interface JobRecord {
  readonly id: number;
  readonly name: string;
  readonly startTime: number;
  readonly stages: readonly StageRecord[];
  status: RunState;
  endTime?: number;
  error?: ErrorInfo;
}

interface CachedRdd {
  readonly info: RddInfo | undefined;
  readonly blocks: Map<string, BlockStatus>;
}

/** Events, folded into bounded state. Readers share its nested objects, and must not change them. */
export class History {
  /** Counts since the start. */
  readonly totals: Totals = {
    jobs: { running: 0, succeeded: 0, failed: 0, cancelled: 0 },
    tasks: { running: 0, succeeded: 0, failed: 0, cancelled: 0 },
    metrics: emptyMetrics(),
  };

  #jobs = new Map<number, JobRecord>();
  #runningJobs = new Set<JobRecord>();
  #endedJobs: JobRecord[] = [];
  #stages = new Map<number, StageRecord>();
  /** Stages that hold ended tasks, in the order that they are let go of. */
  #taskHolders = new Set<StageRecord>();
  #heldTasks = 0;
  #executors = new Map<string, ExecutorStatus>();
  #removedExecutors: string[] = [];
  #cached = new Map<number, CachedRdd>();

  /** Takes in one event. */
  record(event: EngineEvent): void {
    switch (event.type) {
      case "jobStart":
        return this.#startJob(event);
      case "jobEnd":
        return this.#endJob(event);
      case "stageStart":
        return this.#startStage(event);
      case "stageEnd":
        return this.#stages.get(event.stageId)?.end(event.status, event.time, event.error);
      case "taskStart":
        return this.#startTask(event.task, event.time);
      case "taskEnd":
        return this.#endTask(event);
      case "executorAdded":
        return this.#addExecutor(event);
      case "executorRemoved":
        return this.#removeExecutor(event);
      case "blockStored":
        return this.#storeBlock(event);
      case "blockDropped":
        return this.#dropBlock(event);
    }
  }

  /** Every retained job. */
  jobs(): JobStatus[] {
    return Array.from(this.#jobs.values(), jobStatus);
  }

  /** The jobs that have not ended. */
  runningJobs(): JobStatus[] {
    return Array.from(this.#runningJobs, jobStatus);
  }

  /** One job, if it is retained. */
  job(id: number): JobStatus | undefined {
    const job = this.#jobs.get(id);
    return job && jobStatus(job);
  }

  /** The retained stages among `ids`, or all. */
  stages(ids?: readonly number[]): StageStatus[] {
    return this.#stageRecords(ids).map((stage) => stage.toStatus());
  }

  /** The retained task attempts of some stages, or of all. */
  tasks(stageIds?: readonly number[]): TaskStatus[] {
    return this.#stageRecords(stageIds)
      .flatMap((stage) => [...stage.ended, ...stage.running.values()])
      .sort((a, b) => a.taskId - b.taskId);
  }

  /** Every retained executor. */
  executors(): ExecutorStatus[] {
    return [...this.#executors.values()];
  }

  /** Every cached block. */
  storage(): BlockStatus[] {
    return [...this.#cached.values()].flatMap((rdd) => [...rdd.blocks.values()]);
  }

  /** The RDDs that have cached blocks. */
  cachedRdds(): RddInfo[] {
    return [...this.#cached.values()].flatMap((rdd) => rdd.info ?? []);
  }

  #stageRecords(ids?: readonly number[]): StageRecord[] {
    return ids ? ids.flatMap((id) => this.#stages.get(id) ?? []) : [...this.#stages.values()];
  }

  #startJob({ jobId, name, time, stages: infos }: EventOf<"jobStart">): void {
    const stages = infos.map((info) => {
      const stage = this.#stages.get(info.id) ?? new StageRecord(info);
      this.#stages.set(info.id, stage);
      stage.jobIds.add(jobId);
      stage.runningJobs++;
      return stage;
    });
    const job: JobRecord = { id: jobId, name, startTime: time, stages, status: "running" };
    this.#jobs.set(jobId, job);
    this.#runningJobs.add(job);
    this.totals.jobs.running++;
  }

  #endJob({ jobId, status, error, time }: EventOf<"jobEnd">): void {
    const job = this.#jobs.get(jobId);
    if (!job || !this.#runningJobs.delete(job)) return;
    job.status = status;
    job.endTime = time;
    job.error = error;
    this.totals.jobs.running--;
    this.totals.jobs[status]++;
    for (const stage of job.stages) {
      if (--stage.runningJobs > 0) continue;
      if (stage.status === "pending") stage.end("skipped", time);
      if (stage.status === "running") stage.end(status === "succeeded" ? status : "failed", time, error);
      // Nobody waits for these attempts, and their executors may never say how they ended.
      for (const task of stage.running.values()) this.#endTask({ task, time, status: "cancelled" });
      stage.seal();
    }
    const ended = this.#endedJobs;
    ended.push(job);
    while (ended.length > LIMITS.jobs || (ended.length > 1 && this.#stages.size > LIMITS.stages)) {
      this.#forgetJob(ended.shift()!);
    }
  }

  #forgetJob(job: JobRecord): void {
    this.#jobs.delete(job.id);
    for (const stage of job.stages) {
      stage.jobIds.delete(job.id);
      if (stage.jobIds.size > 0) continue;
      this.#stages.delete(stage.info.id);
      this.#forgetTasks(stage);
    }
  }

  #forgetTasks(stage: StageRecord): void {
    this.#taskHolders.delete(stage);
    this.#heldTasks -= stage.ended.length;
    stage.ended = [];
  }

  /** A stage starts once its input exists, so the ancestors that are still pending aren't needed for it. */
  #startStage({ stageId, numTasks, time }: EventOf<"stageStart">): void {
    const stage = this.#stages.get(stageId);
    if (!stage) return;
    stage.start(numTasks, time);
    for (const stack = [stage]; stack.length > 0;) {
      for (const parent of this.#stageRecords(stack.pop()!.info.parentIds)) {
        if (parent.status !== "pending") continue;
        parent.end("skipped", time);
        stack.push(parent);
      }
    }
  }

  #startTask(task: TaskInfo, startTime: number): void {
    const stage = this.#stages.get(task.stageId);
    if (!stage?.runningJobs) return;
    const { taskId, stageId, stageAttempt, partition, attemptNumber, executorId, speculative } = task;
    // Every field is named here, so that all entries have one shape.
    stage.running.set(taskId, {
      taskId,
      stageId,
      stageAttempt,
      partition,
      attemptNumber,
      executorId,
      speculative,
      status: "running",
      startTime,
      endTime: undefined,
      metrics: undefined,
      error: undefined,
    });
    this.totals.tasks.running++;
    const executor = this.#executors.get(executorId);
    if (executor) executor.runningTasks++;
  }

  #endTask({ task: { stageId, taskId }, status, time, metrics, error }: Omit<EventOf<"taskEnd">, "type">): void {
    const stage = this.#stages.get(stageId);
    const task = stage?.running.get(taskId);
    if (!stage || !task) return;
    stage.running.delete(taskId);
    task.status = status;
    task.endTime = time;
    task.metrics = metrics;
    task.error = error;

    this.totals.tasks.running--;
    this.totals.tasks[status]++;
    if (metrics && status === "succeeded") addMetrics(this.totals.metrics, metrics);
    const executor = this.#executors.get(task.executorId);
    if (executor) {
      executor.runningTasks--;
      executor.busyMillis += time - task.startTime;
      if (status === "succeeded") executor.completedTasks++;
      if (status === "failed") executor.failedTasks++;
    }

    const held = stage.ended.length;
    stage.addEnded(task);
    this.#heldTasks += stage.ended.length - held;
    this.#taskHolders.add(stage);
    while (this.#heldTasks > LIMITS.tasks) this.#forgetTasks(this.#taskHolders.values().next().value!);
  }

  #addExecutor({ executorId: id, hostId, pid }: EventOf<"executorAdded">): void {
    const counts = { runningTasks: 0, completedTasks: 0, failedTasks: 0, busyMillis: 0 };
    this.#executors.set(id, { id, alive: true, hostId, pid, ...counts });
  }

  #removeExecutor({ executorId, reason }: EventOf<"executorRemoved">): void {
    const executor = this.#executors.get(executorId);
    if (!executor?.alive) return;
    executor.alive = false;
    executor.removedReason = reason;
    for (const block of this.storage()) if (block.executorId === executorId) this.#dropBlock(block);
    if (this.#removedExecutors.push(executorId) > LIMITS.removedExecutors) {
      this.#executors.delete(this.#removedExecutors.shift()!);
    }
  }

  #storeBlock({ rddId, partition, executorId, tier, bytes }: EventOf<"blockStored">): void {
    const rdd = this.#cached.get(rddId) ?? { info: this.#findRdd(rddId), blocks: new Map() };
    this.#cached.set(rddId, rdd);
    rdd.blocks.set(`${partition} ${executorId}`, { rddId, partition, executorId, tier, bytes });
  }

  #dropBlock({ rddId, partition, executorId }: Omit<BlockStatus, "tier" | "bytes">): void {
    const blocks = this.#cached.get(rddId)?.blocks;
    blocks?.delete(`${partition} ${executorId}`);
    if (blocks?.size === 0) this.#cached.delete(rddId);
  }

  /** Describes an RDD that a running job, or the one that has just ended, computes. */
  #findRdd(id: number): RddInfo | undefined {
    for (const job of [...this.#runningJobs, ...this.#endedJobs.slice(-1)]) {
      for (const stage of job.stages) {
        const rdd = stage.info.rdds.find((rdd) => rdd.id === id);
        if (rdd) return rdd;
      }
    }
  }
}

function jobStatus({ stages, ...job }: JobRecord): JobStatus {
  const needed = stages.filter((stage) => stage.status !== "skipped");
  return {
    ...job,
    stageIds: stages.map((stage) => stage.info.id),
    numTasks: needed.reduce((sum, stage) => sum + stage.info.numTasks, 0),
    completedTasks: needed.reduce((sum, stage) => sum + stage.completedTasks, 0),
  };
}
