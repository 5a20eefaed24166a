import type { EffectsOrigin } from "../core/driver_api.ts";
import type { TaskInfo } from "../core/events.ts";
import type { MapOutput, Release, TaskResult } from "../core/execution.ts";
import type { JobSpec } from "../core/lineage.ts";
import { BlockDirectory, type StageReads } from "./block_directory.ts";
import { Changes } from "./changes.ts";
import { Job, type Shuffle, Stage } from "./jobs.ts";
import { type Actor, dispatch, type Handlers, type Recipient } from "./mailbox.ts";
import { ShuffleOutputs } from "./map_outputs.ts";
import type {
  BackendMessage,
  DagMessage,
  DriverMessage,
  ExecutorLost,
  Failure,
  JobOutcome,
  TaskSchedulerMessage,
} from "./messages.ts";
import { errorInfo, Reporter } from "./reporter.ts";
import { cutStages, describeStage, type StageCut } from "./stages.ts";

/** How many attempts at a stage may fail to fetch before its jobs fail. */
const MAX_STAGE_ATTEMPTS = 4;

const CHANGED_INPUT = "Lost shuffle output was computed again and came out different, after results based on the " +
  "old output had been used. Make the functions before the shuffle deterministic, or checkpoint() their RDD.";

/** The actors that the DAGScheduler talks to. */
export interface DagPeers {
  readonly driver: Recipient<DriverMessage>;
  readonly tasks: Recipient<TaskSchedulerMessage>;
  readonly backend: Recipient<BackendMessage>;
}

/**
 * Turns jobs into stages and decides which run. It alone knows which map outputs and blocks exist and when a stage is
 * complete, and it recovers whatever is lost. Retrying a task that threw is the TaskScheduler's job.
 */
export class DagScheduler implements Actor<DagMessage> {
  readonly #jobs = new Map<number, Job>();
  readonly #stages = new Map<number, Stage>();
  readonly #shuffles = new Map<number, Shuffle>();
  readonly #executors = new Set<string>();
  readonly #changes = new Changes();
  readonly #blocks = new BlockDirectory(({ rddId, partition, executorId }) => {
    this.#reporter.emit({ type: "blockDropped", rddId, partition, executorId });
  });
  readonly #reporter: Reporter;
  #nextStageId = 0;
  #releases = 0;
  /** Set when something was lost or given up, so that who waits for what must be worked out afresh. */
  #disturbed = false;

  constructor(private readonly peers: DagPeers) {
    this.#reporter = new Reporter(peers.driver);
  }

  receive(message: DagMessage, now: number): void {
    this.#reporter.now = now;
    dispatch(this.#handlers, message);
    if (!this.#disturbed) return;
    this.#disturbed = false;
    for (const shuffle of this.#shuffles.values()) shuffle.waiters.clear();
    for (const stage of this.#stages.values()) stage.waiting = false;
    for (const job of this.#jobs.values()) this.#advance(job.resultStage);
  }

  readonly #handlers: Handlers<DagMessage> = {
    submitJob: ({ jobId, spec }) => this.#submitJob(jobId, spec),
    abortJobs: ({ jobIds, status, failure }) => {
      for (const job of jobIds.map((id) => this.#jobs.get(id))) if (job) this.#endJob(job, { status, failure });
    },
    endAction: ({ actionId }) => this.#changes.endAction(actionId),
    release: ({ release, requestId }) => this.#release(release, requestId),
    executorAdded: (message) => {
      this.#executors.add(message.executorId);
      this.peers.tasks.send(message);
    },
    executorLost: (message) => this.#executorLost(message),
    blockStored: ({ status, released }) => {
      if (!this.#blocks.add(status, released)) return;
      const { rddId, partition, executorId, tier, bytes } = status;
      this.#reporter.emit({ type: "blockStored", rddId, partition, executorId, tier, bytes });
    },
    blockDropped: ({ block }) => this.#blocks.drop(block.rddId, block.partition, block.executorId),
    taskEffects: ({ stageId, stageAttempt, effects }) => {
      const stage = this.#stages.get(stageId);
      if (stage) this.#passOn(stage.job, effects, { outdated: stageAttempt < stage.firstValidAttempt });
    },
    taskSucceeded: ({ task, hostId, result }) => this.#taskSucceeded(task, hostId, result),
    fetchFailed: (message) => this.#fetchFailed(message),
    taskGaveUp: ({ task, failures, failure }) => {
      const stage = this.#stages.get(task.stageId);
      if (!stage || stage.complete) return;
      const times = failures === 1 ? "once" : `${failures} times`;
      this.#abort(stage, failure, `partition ${task.partition} failed ${times}, last on executor ${task.executorId}`);
    },
  };

  #submitJob(jobId: number, spec: JobSpec): void {
    const job = new Job(jobId, spec);
    const stages = cutStages(spec).map((cut) => {
      const stage = this.#stageFor(cut);
      stage.jobs.add(job);
      if (stage.shuffle) job.mapStages.set(stage.shuffle.outputs.id, stage);
      else job.resultStage = stage;
      return describeStage(stage.id, cut, cut.inputs.map((shuffleId) => job.mapStages.get(shuffleId)!.id));
    });
    this.#jobs.set(jobId, job);
    this.#reporter.emit({ type: "jobStart", jobId, name: job.resultStage.cut.name, stages });
    this.#discardOutdated(job);
    if (!this.#jobs.has(jobId)) return;
    if (job.resultStage.complete) this.#finish(job.resultStage);
    else this.#advance(job.resultStage);
  }

  /** A new stage, unless another job is still to write the same shuffle from the same inputs. */
  #stageFor(cut: StageCut): Stage {
    let shuffle: Shuffle | undefined;
    if (cut.output.kind === "shuffle") {
      const { shuffleId } = cut.output;
      shuffle = this.#shuffles.get(shuffleId) ??
        { outputs: new ShuffleOutputs(shuffleId, cut.numTasks), waiters: new Set() };
      this.#shuffles.set(shuffleId, shuffle);
      const shared = shuffle.writer ?? shuffle.planned;
      if (shared && !shared.complete && shared.cut.inputs.join() === cut.inputs.join()) return shared;
    }
    const stage = new Stage(this.#nextStageId++, cut, shuffle);
    if (shuffle) shuffle.planned = stage;
    this.#stages.set(stage.id, stage);
    return stage;
  }

  /** Submits a stage if it can run, or else the ancestors that it waits for. */
  #advance(start: Stage): void {
    for (const stack = [start]; stack.length > 0;) {
      const stage = stack.pop()!;
      if (stage.waiting || stage.running || stage.complete || stage.shuffle?.writer) continue;
      const reads = this.#blocks.reads(stage.cut, stage.missing());
      const shuffleIds = [...reads.shuffleIds, ...stage.forced];
      const parents = shuffleIds.map((id) => stage.job.mapStages.get(id)!).filter((parent) => !parent.complete);
      if (parents.length === 0) this.#submit(stage, { tasks: reads.tasks, shuffleIds });
      for (const parent of parents.reverse()) {
        stage.waiting = true;
        parent.shuffle!.waiters.add(stage);
        stack.push(parent);
      }
    }
  }

  #submit(stage: Stage, { tasks, shuffleIds }: StageReads): void {
    const { id: stageId, plan, shuffle } = stage;
    const attempt = ++stage.attempt;
    stage.status = "running";
    stage.running = { partitions: new Set(tasks.map((task) => task.partition)), shuffleIds };
    if (shuffle) shuffle.writer = stage;
    const inputs = this.#inputsOf(stage).filter((input) => input.complete).map((input) => input.statuses());
    const repeatable = shuffle !== undefined || stage.job.spec.repeatable;
    this.#reporter.emit({ type: "stageStart", stageId, attempt, numTasks: tasks.length });
    this.peers.tasks.send({ type: "submitTasks", set: { stageId, attempt, plan, inputs, tasks, repeatable } });
  }

  #inputsOf(stage: Stage, shuffleIds = stage.cut.inputs): ShuffleOutputs[] {
    return shuffleIds.map((id) => stage.job.mapStages.get(id)!.shuffle!.outputs);
  }

  #taskSucceeded(task: TaskInfo, hostId: string, result: TaskResult): void {
    const stage = this.#stages.get(task.stageId);
    if (!stage) return;
    const { partition, executorId } = task;
    const { shuffle, job } = stage;
    if (task.stageAttempt < stage.firstValidAttempt) return;
    if (!shuffle) this.#addResult(job, partition, result);
    else if (this.#executors.has(executorId) && !shuffle.outputs.get(partition)) {
      const output = { executorId, hostId, ...result.mapOutput! };
      this.#addOutput(job, shuffle.outputs, partition, output, result.effects);
    }
    // A late success may belong to another attempt, or even another stage, than the one now at work.
    const active = shuffle?.writer ?? stage;
    if (!this.#stages.has(active.id)) return;
    if (active.complete) return this.#finish(active);
    if (!active.running?.partitions.delete(partition)) return;
    if (active !== stage || task.stageAttempt !== stage.attempt) {
      this.peers.tasks.send({ type: "partitionDone", stageId: active.id, partition });
    }
    if (active.running.partitions.size === 0) this.#suspend(active);
  }

  #addResult(job: Job, partition: number, { value, effects }: TaskResult): void {
    if (job.values.has(partition)) return;
    job.values.set(partition, value);
    if (effects !== undefined) job.reported.add(partition);
    if (job.reported.has(partition)) this.#passOn(job, effects, { partition: `job ${job.id} ${partition}` });
  }

  #addOutput(job: Job, outputs: ShuffleOutputs, mapId: number, output: MapOutput, effects: unknown): void {
    const { actionId } = job.spec, countedBy = outputs.actionOf(mapId);
    if (countedBy === actionId || (countedBy === undefined && effects !== undefined)) {
      this.#passOn(job, effects, { partition: `shuffle ${outputs.id} ${mapId}` });
    }
    if (!outputs.add(mapId, output, actionId)) return;
    this.#changes.record(outputs);
    for (const each of [...this.#jobs.values()]) this.#discardOutdated(each);
  }

  #passOn(job: Job, effects: unknown, origin: EffectsOrigin): void {
    this.peers.driver.send({ type: "effects", jobId: job.id, effects, origin });
  }

  #finish(stage: Stage): void {
    const { shuffle, job } = stage;
    this.#stopAttempt(stage, true);
    stage.blamed = [];
    if (stage.status === "running" || stage.status === "failed") this.#endStage(stage, "succeeded");
    if (!shuffle) {
      this.#changes.handOut(job);
      const values = job.spec.partitions.map((partition) => job.values.get(partition));
      return this.#endJob(job, { status: "succeeded", values });
    }
    const waiters = [...shuffle.waiters].filter((waiter) => this.#stages.has(waiter.id));
    shuffle.waiters.clear();
    for (const waiter of waiters) waiter.waiting = false;
    if (!this.#disturbed) waiters.forEach((waiter) => this.#advance(waiter));
  }

  #stopAttempt(stage: Stage, cancel: boolean): void {
    if (stage.shuffle?.writer === stage) stage.shuffle.writer = undefined;
    stage.running = undefined;
    stage.waiting = false;
    if (stage.attempt >= 0) this.peers.tasks.send({ type: "suspendStage", stageId: stage.id, cancel });
  }

  /** Ends an attempt that can't complete its stage. Its running tasks go on, and their successes count. */
  #suspend(stage: Stage, failure?: Failure): void {
    if (stage.running && failure) this.#endStage(stage, "failed", failure);
    this.#stopAttempt(stage, false);
    this.#disturbed = true;
  }

  #endStage(stage: Stage, status: "succeeded" | "failed" | "skipped", failure?: Failure): void {
    if (status !== "skipped") stage.status = status;
    this.#reporter.emit({ type: "stageEnd", stageId: stage.id, status, error: failure && errorInfo(failure) });
  }

  #fetchFailed({ task, shuffleId, mapId, thrown }: Extract<DagMessage, { type: "fetchFailed" }>): void {
    const stage = this.#stages.get(task.stageId);
    if (!stage?.running || task.stageAttempt !== stage.attempt) return;
    const failure = { message: thrown.message, thrown };
    const outputs = stage.cut.inputs.includes(shuffleId) ? this.#inputsOf(stage, [shuffleId])[0] : undefined;
    const unread = mapId === undefined ? undefined : outputs?.get(mapId);
    const expectedBlock = outputs && !unread && !stage.forced.has(shuffleId);
    if (outputs) stage.forced.add(shuffleId);
    if (!expectedBlock) stage.blamed.push(unread?.executorId);
    // A failure that an executor's death explains says nothing about the stage.
    const failures = stage.blamed.filter((id) => id === undefined || this.#executors.has(id)).length;
    if (failures >= MAX_STAGE_ATTEMPTS) return this.#abort(stage, failure, `${failures} attempts failed to fetch`);
    this.#suspend(stage, failure);
    if (!unread) return;
    // Each attempt finds only the first bad output, so suspicion widens: that output, its executor's, then all.
    if (failures <= 1) outputs!.drop((output) => output === unread);
    else if (failures === 2) outputs!.drop((output) => output.executorId === unread.executorId);
    else for (const input of this.#inputsOf(stage)) input.drop(() => true);
    this.#suspendReaders(failure);
  }

  #executorLost(message: ExecutorLost): void {
    const { executorId, failure } = message;
    this.#executors.delete(executorId);
    this.#blocks.dropExecutor(executorId);
    for (const { outputs, writer } of this.#shuffles.values()) {
      if (outputs.drop((output) => output.executorId === executorId) && writer) this.#suspend(writer);
    }
    this.#suspendReaders({ message: failure.message });
    this.peers.tasks.send(message);
  }

  /** Suspends the stages whose input has lost outputs, before more of their tasks fail to fetch. */
  #suspendReaders(failure: Failure): void {
    this.#disturbed = true;
    for (const stage of this.#stages.values()) {
      if (!stage.running) continue;
      if (this.#inputsOf(stage, stage.running.shuffleIds).some((input) => !input.complete)) {
        this.#suspend(stage, failure);
      }
    }
  }

  #discardOutdated(job: Job): void {
    const { stages, rddIds, handedOut } = this.#changes.propagate(job);
    if (rddIds.length > 0) this.#release({ rddIds });
    for (const stage of stages) {
      stage.firstValidAttempt = stage.attempt + 1;
      this.#stopAttempt(stage, true);
      this.#disturbed = true;
    }
    const restart = stages.includes(job.resultStage) && job.values.size > 0;
    if (handedOut || (restart && !job.spec.repeatable)) {
      this.#endJob(job, { status: "failed", failure: { message: CHANGED_INPUT } });
    } else if (restart) job.values.clear();
  }

  #abort(stage: Stage, { message, thrown }: Failure, detail: string): void {
    const failure = { message: `${message}\nIn stage ${stage.id} (${stage.cut.name}), ${detail}.`, thrown };
    for (const job of [...stage.jobs]) this.#endJob(job, { status: "failed", failure });
  }

  #endJob(job: Job, outcome: JobOutcome): void {
    const failure = outcome.status === "succeeded" ? undefined : outcome.failure;
    this.#jobs.delete(job.id);
    for (const stage of job.stages) {
      // Other jobs may have been counting on this one to write a shuffle.
      if (stage.running || stage.waiting) this.#disturbed = true;
      if (stage.jobs.size === 1) this.#forget(stage, failure);
      stage.jobs.delete(job);
    }
    const { status } = outcome;
    this.#reporter.emit({ type: "jobEnd", jobId: job.id, status, error: failure && errorInfo(failure) });
    this.peers.driver.send({ type: "jobEnded", jobId: job.id, outcome });
  }

  #forget(stage: Stage, failure: Failure | undefined): void {
    const { shuffle, status } = stage;
    this.#stages.delete(stage.id);
    if (shuffle?.planned === stage) shuffle.planned = undefined;
    if (shuffle?.writer === stage) shuffle.writer = undefined;
    if (status === "pending") return this.#endStage(stage, "skipped");
    this.peers.tasks.send({ type: "forgetStage", stageId: stage.id });
    if (status !== "succeeded") this.#endStage(stage, failure ? "failed" : "succeeded", failure);
  }

  #release(release: Release, requestId?: number): void {
    const serial = ++this.#releases;
    for (const rddId of release.rddIds ?? []) this.#blocks.dropRdd(rddId, serial);
    for (const shuffleId of release.shuffleIds ?? []) this.#shuffles.delete(shuffleId);
    this.peers.backend.send({ type: "release", release, serial, requestId });
  }
}
