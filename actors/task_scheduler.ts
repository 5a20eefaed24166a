import { type Actor, dispatch, type Handlers, type Recipient } from "./mailbox.ts";
import type {
  BackendMessage,
  DagMessage,
  DriverMessage,
  ExecutorLost,
  Failure,
  TaskSchedulerMessage,
} from "./messages.ts";
import type { TaskOutcome } from "./protocol.ts";
import { errorInfo, Reporter } from "./reporter.ts";
import { type Attempt, type Placement, type Slot, TaskSet } from "./task_set.ts";

/** How long a cancelled task may go on before its executor is replaced. */
export const CANCEL_GRACE_MILLIS = 3000;
/** An executor is left out once this many tasks in a row kept failing on it and then succeeded on another. */
const MAX_STRIKES = 3;
/** How long it is left out. */
export const EXCLUSION_MILLIS = 60_000;

/** The TaskScheduler's settings. */
export type TaskPolicy = Pick<Placement, "maxTaskFailures" | "localityWaitMillis" | "speculation">;

/** The actors that the TaskScheduler talks to. */
export interface TaskSchedulerPeers {
  readonly driver: Recipient<DriverMessage>;
  readonly dag: Recipient<DagMessage>;
  readonly backend: Recipient<BackendMessage>;
  /** Sends `wake` at the given time, in place of any earlier request. */
  readonly alarm: Recipient<number>;
}

interface Executor extends Slot {
  attempt?: Attempt;
  strikes: number;
}

/**
 * Places tasks on free executors, oldest stage first, and retries those that fail. It knows slots, locality and
 * attempts. It never decides that a stage is complete: it reports each success, and runs what it is told to.
 */
export class TaskScheduler implements Actor<TaskSchedulerMessage> {
  readonly #executors = new Map<string, Executor>();
  readonly #usable = new Map<string, Executor>();
  /** Usable executors with no task, longest idle first. */
  readonly #free = new Set<Executor>();
  /** When each executor that is left out may return, and when each with a cancelled task is to be replaced. */
  readonly #excluded = new Map<Executor, number>();
  readonly #cancelling = new Map<Executor, number>();
  readonly #sets = new Map<number, TaskSet>();
  /** The sets with a current attempt. */
  readonly #active = new Set<TaskSet>();
  readonly #placement: Placement;
  readonly #reporter: Reporter;
  #nextTaskId = 0;
  #alarmAt = Infinity;
  #now = 0;

  constructor(private readonly peers: TaskSchedulerPeers, policy: TaskPolicy) {
    const { maxTaskFailures, localityWaitMillis, speculation } = policy;
    const wakeAt = (time: number): void => this.#wakeAt(time);
    this.#placement = { maxTaskFailures, localityWaitMillis, speculation, usable: this.#usable, wakeAt };
    this.#reporter = new Reporter(peers.driver);
  }

  receive(message: TaskSchedulerMessage, now: number): void {
    this.#now = this.#reporter.now = now;
    dispatch(this.#handlers, message);
    this.#launchTasks();
  }

  readonly #handlers: Handlers<TaskSchedulerMessage> = {
    executorAdded: ({ executorId, hostId }) => {
      const executor = { executorId, hostId, strikes: 0 };
      this.#executors.set(executorId, executor);
      this.#admit(executor);
    },
    executorLost: (message) => this.#executorLost(message),
    submitTasks: ({ set: spec }) => {
      const set = this.#sets.get(spec.stageId) ?? new TaskSet(this.#placement);
      this.#sets.set(spec.stageId, set);
      this.#active.add(set);
      set.submit(spec, this.#now);
    },
    suspendStage: ({ stageId, cancel }) => this.#suspend(this.#sets.get(stageId), cancel),
    partitionDone: ({ stageId, partition }) => this.#cancel(this.#sets.get(stageId)?.settle(partition) ?? []),
    forgetStage: ({ stageId }) => {
      this.#suspend(this.#sets.get(stageId), true);
      this.#sets.delete(stageId);
      this.peers.backend.send({ type: "forgetStage", stageId });
    },
    taskEnded: ({ executorId, taskId, outcome }) => {
      const executor = this.#executors.get(executorId);
      if (executor?.attempt?.info.taskId === taskId) this.#taskEnded(executor, outcome);
    },
    wake: () => this.#wake(),
  };

  #launchTasks(): void {
    for (const set of this.#active) {
      if (this.#free.size === 0) return;
      for (const executor of this.#free) {
        if (!set.hungry) break;
        const offered = set.offer(executor, this.#nextTaskId, this.#now);
        if (!offered) continue;
        this.#nextTaskId++;
        this.#free.delete(executor);
        executor.attempt = offered.attempt;
        const { info } = offered.attempt;
        const { taskId, stageId, stageAttempt, partition, attemptNumber, executorId } = info;
        const task = { taskId, stageId, stageAttempt, partition, attemptNumber, blocks: offered.request.blocks };
        this.peers.backend.send({ type: "launchTask", executorId, task, set: set.spec });
        this.#reporter.emit({ type: "taskStart", task: info });
      }
    }
  }

  #taskEnded(executor: Executor, outcome: TaskOutcome): void {
    const attempt = this.#vacate(executor);
    if (this.#usable.has(executor.executorId)) this.#free.add(executor);
    if (!attempt) return;
    const { info: task, set } = attempt;
    if (outcome.status === "succeeded") {
      const { result } = outcome;
      this.#reporter.emit({ type: "taskEnd", task, status: "succeeded", metrics: result.metrics });
      this.#cancel(set.settle(task.partition));
      executor.strikes = 0;
      for (const executorId of set.succeeded(attempt, this.#now)) this.#strike(executorId);
      return this.peers.dag.send({ type: "taskSucceeded", task, hostId: executor.hostId, result });
    }
    const { thrown } = outcome;
    this.#failed(attempt, { message: thrown.message, thrown }, outcome.status === "failed");
    if (outcome.status !== "fetchFailed") return;
    if (task.stageAttempt === set.spec.attempt) this.#suspend(set, false);
    this.peers.dag.send({ type: "fetchFailed", task, shuffleId: outcome.shuffleId, mapId: outcome.mapId, thrown });
  }

  /** Takes an executor's attempt off it, and gives that attempt unless it had been cancelled. */
  #vacate(executor: Executor): Attempt | undefined {
    const { attempt } = executor;
    executor.attempt = undefined;
    this.#cancelling.delete(executor);
    if (attempt?.cancelledAt === undefined) {
      attempt?.set.detach(attempt);
      return attempt;
    }
    this.#reporter.emit({ type: "taskEnd", task: attempt.info, status: "cancelled" });
  }

  #failed(attempt: Attempt, failure: Failure, counts: boolean): void {
    const { info: task, set } = attempt;
    this.#reporter.emit({ type: "taskEnd", task, status: "failed", error: errorInfo(failure) });
    if (!counts) return;
    const failures = set.failed(attempt);
    if (failures < this.#placement.maxTaskFailures) return;
    this.#suspend(set, false);
    this.peers.dag.send({ type: "taskGaveUp", task, failures, failure });
  }

  #suspend(set: TaskSet | undefined, cancel: boolean): void {
    if (!set) return;
    set.suspend();
    this.#active.delete(set);
    if (cancel) this.#cancel(set.running());
  }

  #cancel(attempts: readonly Attempt[]): void {
    for (const attempt of attempts) {
      const { executorId, taskId } = attempt.info;
      attempt.cancelledAt = this.#now;
      attempt.set.detach(attempt);
      this.#cancelling.set(this.#executors.get(executorId)!, this.#now + CANCEL_GRACE_MILLIS);
      this.#wakeAt(this.#now + CANCEL_GRACE_MILLIS);
      this.peers.backend.send({ type: "cancelTask", executorId, taskId });
    }
  }

  #executorLost({ executorId, failure, blameTask }: ExecutorLost): void {
    const executor = this.#executors.get(executorId);
    if (!executor) return;
    this.#executors.delete(executorId);
    this.#excluded.delete(executor);
    this.#withdraw(executor);
    const attempt = this.#vacate(executor);
    if (attempt) this.#failed(attempt, failure, blameTask);
    if (this.#usable.size === 0) this.#excluded.forEach((_, each) => this.#admit(each));
  }

  #strike(executorId: string): void {
    const executor = this.#usable.get(executorId);
    if (!executor || ++executor.strikes < MAX_STRIKES || this.#usable.size === 1) return;
    this.#withdraw(executor);
    this.#excluded.set(executor, this.#now + EXCLUSION_MILLIS);
    this.#wakeAt(this.#now + EXCLUSION_MILLIS);
  }

  #withdraw(executor: Executor): void {
    this.#usable.delete(executor.executorId);
    this.#free.delete(executor);
    for (const set of this.#active) set.index();
  }

  #admit(executor: Executor): void {
    executor.strikes = 0;
    this.#excluded.delete(executor);
    this.#usable.set(executor.executorId, executor);
    if (!executor.attempt) this.#free.add(executor);
  }

  #wake(): void {
    this.#alarmAt = Infinity;
    for (const [executor, time] of this.#excluded) {
      if (time > this.#now) this.#wakeAt(time);
      else this.#admit(executor);
    }
    for (const [executor, time] of this.#cancelling) {
      if (time > this.#now) this.#wakeAt(time);
      else {
        this.#cancelling.delete(executor);
        const reason = "its task went on after it was cancelled";
        this.peers.backend.send({ type: "killExecutor", executorId: executor.executorId, reason });
      }
    }
  }

  #wakeAt(time: number): void {
    if (time >= this.#alarmAt) return;
    this.#alarmAt = time;
    this.peers.alarm.send(time);
  }
}
