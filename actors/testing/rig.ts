/**
 * The real schedulers and backend, with mailboxes that a test steps, a clock that it sets, and hosts that only
 * remember what they were asked to run.
 * @module
 */
import assert from "node:assert/strict";
import type { EngineEvent } from "../../core/events.ts";
import type { Release, TaskSpec } from "../../core/execution.ts";
import type { JobSpec, StagePlan } from "../../core/lineage.ts";
import { emptyMetrics } from "../../core/metrics.ts";
import { DagScheduler } from "../dag_scheduler.ts";
import type { Cluster } from "../launcher.ts";
import type { Actor } from "../mailbox.ts";
import type { BackendMessage, DagMessage, DriverMessage, JobOutcome, TaskSchedulerMessage } from "../messages.ts";
import { type Parcel, ParcelStore } from "../parcels.ts";
import type { FromHost, TaskOutcome, ToHost } from "../protocol.ts";
import { SchedulerBackend } from "../scheduler_backend.ts";
import { type TaskPolicy, TaskScheduler } from "../task_scheduler.ts";

/** The shape of a rig's cluster. */
export interface RigOptions extends Partial<TaskPolicy> {
  readonly executors: number;
  /** One host with every executor, as under `local[N]`, instead of a host for each. */
  readonly threads?: boolean;
}

/** A task that a host was told to run, and that has not been reported. */
export interface Running extends TaskSpec {
  readonly executorId: string;
  readonly hostId: string;
  readonly plan: StagePlan;
  readonly inputs: readonly Required<Parcel<Uint8Array>>[];
  cancelled: boolean;
}

/** A mailbox that is emptied by hand. */
class Queue<Message> {
  readonly waiting: Message[] = [];
  actor!: Actor<Message>;
  /** Sees each message as it is sent, and as it is about to be handled. */
  onSend?: (message: Message) => void;
  onDeliver?: (message: Message) => void;

  send(message: Message): void {
    this.onSend?.(message);
    this.waiting.push(message);
  }

  step(now: number): void {
    const message = this.waiting.shift()!;
    this.onDeliver?.(message);
    this.actor.receive(message, now);
  }
}

/** See the module's comment. */
export class Rig {
  now = 0;
  alarm = Infinity;
  readonly driver = new Queue<DriverMessage>();
  readonly dag = new Queue<DagMessage>();
  readonly tasks = new Queue<TaskSchedulerMessage>();
  readonly backend = new Queue<BackendMessage>();
  readonly hosts = new Queue<ToHost & { readonly to: string }>();
  readonly queues = [this.driver, this.dag, this.tasks, this.backend, this.hosts];
  /** Each live executor's host, and its task. */
  readonly executors = new Map<string, string>();
  readonly running = new Map<string, Running>();
  readonly events: EngineEvent[] = [];
  /** Each job's spec, by its id. */
  readonly specs: JobSpec[] = [];
  /** The effects that stand, by the partition that reported them. */
  readonly effects = new Map<string | undefined, unknown>();
  readonly outcomes = new Map<number, JobOutcome>();
  /** The parcels that each live host holds. */
  readonly parcels = new Map<string, ParcelStore>();
  onEvent = (event: EngineEvent): void => void this.events.push(event);
  onRelease = (_hostId: string, _release: Release, _serial: number): void => {};
  #cluster!: Cluster;
  #nextHost = 0;

  constructor(readonly options: RigOptions) {
    const { executors, threads, maxTaskFailures = 4, localityWaitMillis = 100, speculation = false } = options;
    const alarm = { send: (time: number): void => void (this.alarm = time) };
    const { driver, dag, tasks, backend } = this;
    const peers = { driver, dag, tasks, backend, alarm, self: backend };
    dag.actor = new DagScheduler(peers);
    tasks.actor = new TaskScheduler(peers, { maxTaskFailures, localityWaitMillis, speculation });
    backend.actor = new SchedulerBackend(peers, {
      executors,
      disposableHosts: !threads,
      start: (cluster) => {
        this.#cluster = cluster;
        for (let count = threads ? 1 : executors; count > 0; count--) this.addHost(threads ? executors : 1);
      },
      launchHost: () => (this.addHost(1), true),
      removeHost: (hostId) => this.#removeHost(hostId),
      stop: () => Promise.resolve(),
    });
    driver.actor = { receive: (message) => this.#toDriver(message) };
    this.hosts.actor = { receive: (message) => this.#toHost(message.to, message) };
    backend.send({ type: "start" });
    this.drain();
  }

  /** Joins a new host. */
  addHost(slots: number): void {
    const hostId = `host-${this.#nextHost++}`;
    this.parcels.set(hostId, new ParcelStore());
    const send = (message: ToHost): void => this.hosts.send({ ...message, to: hostId });
    this.#cluster.hostJoined({ hostId, pid: 0, slots }, { send, close: () => {} });
  }

  /** Handles messages until none is left. */
  drain(): void {
    for (let queue; (queue = this.queues.find((each) => each.waiting.length > 0));) queue.step(this.now);
  }

  /** Moves the clock, and sends the TaskScheduler its alarm if that is due. */
  pass(millis: number): void {
    this.now += millis;
    if (this.alarm > this.now) return;
    this.alarm = Infinity;
    this.tasks.send({ type: "wake" });
  }

  submit(spec: JobSpec, drain = true): number {
    const jobId = this.specs.push(spec) - 1;
    this.dag.send({ type: "submitJob", jobId, spec });
    if (drain) this.drain();
    return jobId;
  }

  report(hostId: string, message: FromHost): void {
    this.#cluster.received(hostId, message);
  }

  /** Frees a task's executor, and gives the report of its end for the caller to send. */
  end({ executorId, taskId }: Running, outcome: TaskOutcome): FromHost {
    this.running.delete(executorId);
    return { type: "taskEnded", executorId, taskId, outcome };
  }

  /** Reports a task's end, by default a success that gives its partition, and handles all that follows. */
  finish(task: Running, outcome: TaskOutcome = success(task)): void {
    this.report(task.hostId, this.end(task, outcome));
    this.drain();
  }

  /** Finishes tasks, and those that follow them, until none is running. Gives them in the order that they ran. */
  finishAll(outcomeOf: (task: Running) => TaskOutcome = (task) => success(task)): Running[] {
    this.drain();
    return Array.from(this.running.values(), (task) => (this.finish(task, outcomeOf(task)), task));
  }

  /** Has the backend kill an executor, and handles all that follows. */
  kill(executorId: string): void {
    this.backend.send({ type: "killExecutor", executorId, reason: "it was killed" });
    this.drain();
  }

  /** Ends an executor, and gives the report of that for the caller to send. */
  crash(executorId: string): FromHost {
    this.executors.delete(executorId);
    this.running.delete(executorId);
    return { type: "executorEnded", executorId, reason: "it crashed" };
  }

  #removeHost(hostId: string): void {
    this.parcels.delete(hostId);
    for (const [executorId, host] of this.executors) if (host === hostId) this.crash(executorId);
  }

  #toDriver(message: DriverMessage): void {
    if (message.type === "event") this.onEvent(message.event);
    if (message.type === "effects") this.effects.set(message.origin.partition, message.effects);
    if (message.type !== "jobEnded") return;
    assert(!this.outcomes.has(message.jobId), `job ${message.jobId} ended twice`);
    this.outcomes.set(message.jobId, message.outcome);
  }

  #toHost(hostId: string, message: ToHost): void {
    const parcels = this.parcels.get(hostId);
    if (!parcels) return;
    switch (message.type) {
      case "startExecutor":
        this.executors.set(message.executorId, hostId);
        return this.report(hostId, { type: "executorReady", executorId: message.executorId });
      case "endExecutor":
        return void this.crash(message.executorId);
      case "forget":
        return parcels.forget(message.key);
      case "request":
        if (message.body.kind === "release") this.onRelease(hostId, message.body.release, message.body.serial);
        return this.report(hostId, { type: "reply", requestId: message.requestId });
      case "cancelTask": {
        const task = this.running.get(message.executorId);
        if (task?.taskId === message.taskId) task.cancelled = true;
        return;
      }
      case "launch": {
        const { executorId, task } = message;
        const plan = parcels.unpack(message.plan).content;
        const inputs = message.inputs.map((input) => parcels.unpack(input));
        assert(!this.running.has(executorId), `executor ${executorId} was given two tasks at once`);
        if (!this.executors.has(executorId)) return;
        this.running.set(executorId, { ...task, executorId, hostId, plan, inputs, cancelled: false });
      }
    }
  }
}

/** A task's success. Its effects name its shuffle or result partition. */
export function success(task: Running, checksum = 0, value: unknown = task.partition): TaskOutcome {
  const { output } = task.plan;
  const effects = `${
    output.kind === "shuffle" ? `shuffle ${output.shuffleId}` : `stage ${task.stageId}`
  } ${task.partition}`;
  const mapOutput = { checksum, address: task.taskId };
  return { status: "succeeded", result: { value, mapOutput, effects, metrics: emptyMetrics() } };
}

/** A task's failure. */
export function thrown(message: string): TaskOutcome {
  return { status: "failed", thrown: { message, value: message } };
}

/** A task's failure to read a shuffle. */
export function fetchFailure(shuffleId: number, mapId: number | undefined): TaskOutcome {
  return { status: "fetchFailed", shuffleId, mapId, thrown: { message: "unreadable", value: "unreadable" } };
}
