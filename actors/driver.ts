import { join } from "node:path";
import { clearInterval, clearTimeout, setInterval, setTimeout } from "node:timers";
import type { DriverApi, JobOptions, Payload } from "../core/driver_api.ts";
import { JobCancelledError, JobFailedError, KindlingError } from "../core/errors.ts";
import type { EngineEvent } from "../core/events.ts";
import type { Release } from "../core/execution.ts";
import { onExit } from "../core/exit_hooks.ts";
import type { JobSpec } from "../core/lineage.ts";
import { ClusterLauncher } from "./cluster/launcher.ts";
import type { DriverConfig } from "./config.ts";
import { DagScheduler } from "./dag_scheduler.ts";
import type { Launcher } from "./launcher.ts";
import { type Actor, dispatch, Dispatcher, type Handlers, Mailbox } from "./mailbox.ts";
import type {
  BackendMessage,
  DagMessage,
  DriverMessage,
  Failure,
  JobOutcome,
  TaskSchedulerMessage,
} from "./messages.ts";
import { ProcessLauncher } from "./process_launcher.ts";
import { SchedulerBackend } from "./scheduler_backend.ts";
import { Scratch } from "./scratch.ts";
import { TaskScheduler } from "./task_scheduler.ts";
import { ThreadLauncher } from "./thread_launcher.ts";
import { captureThrown, messageOf, reviveThrown } from "./thrown.ts";

/** An alarm that rings this late shows that the thread was blocked. */
const LATE_MILLIS = 50;

/** Starts the actors and their executors. */
export function startDriver(config: DriverConfig): DriverApi {
  const scratch = new Scratch(config.localDir);
  try {
    const driver = new Driver(config, scratch, createLauncher(config, scratch.path));
    scratch.sweep();
    return driver;
  } catch (error) {
    scratch.remove();
    throw error;
  }
}

function createLauncher(config: DriverConfig, appDirectory: string): Launcher {
  const { master, settings, heapLimits, entries, createHost } = config;
  if (master.kind === "local-cluster") return new ProcessLauncher(config, appDirectory);
  if (master.kind !== "local") return new ClusterLauncher(master.kind, config);
  const directory = join(appDirectory, "host");
  Deno.mkdirSync(directory);
  const setup = { hostId: "driver", directory, settings, heapLimits, threadEntry: entries.thread, createHost };
  return new ThreadLauncher(master.executors, setup);
}

/** A call that awaits its answer. */
interface Pending extends PromiseWithResolvers<unknown> {
  readonly options?: JobOptions;
  readonly onAbort?: () => void;
}

/** The script's side of the actors: it turns calls into messages, and replies into settled promises and events. */
class Driver implements DriverApi, Actor<DriverMessage> {
  readonly directory: string;
  readonly #dispatcher = new Dispatcher((error) => this.#crashed(error));
  readonly #self = new Mailbox<DriverMessage>(this.#dispatcher);
  readonly #dag = new Mailbox<DagMessage>(this.#dispatcher);
  readonly #tasks = new Mailbox<TaskSchedulerMessage>(this.#dispatcher);
  readonly #backend = new Mailbox<BackendMessage>(this.#dispatcher);
  readonly #jobs = new Map<number, Pending>();
  readonly #requests = new Map<number, Pending>();
  /** Nothing else of the engine holds the process open, and this does only while a call is pending. */
  readonly #keepAlive = setInterval(() => {}, 2 ** 30).unref();
  readonly #withdrawHook: () => void;
  #alarm: ReturnType<typeof setTimeout> | undefined;
  #nextJobId = 0;
  #nextRequestId = 0;
  /** Why no job can run, until an executor joins. */
  #noExecutors: Failure | undefined;
  #stopping: Promise<void> | undefined;

  constructor(private readonly config: DriverConfig, private readonly scratch: Scratch, launcher: Launcher) {
    this.directory = scratch.path;
    const peers = { driver: this.#self, dag: this.#dag, tasks: this.#tasks, backend: this.#backend };
    this.#self.actor = this;
    this.#dag.actor = new DagScheduler(peers);
    this.#tasks.actor = new TaskScheduler({ ...peers, alarm: { send: (time) => this.#setAlarm(time) } }, config);
    this.#backend.actor = new SchedulerBackend({ ...peers, self: this.#backend }, launcher);
    this.#withdrawHook = onExit(() => {
      launcher.stop();
      scratch.remove();
    });
    this.#backend.send({ type: "start" });
  }

  runJob(spec: JobSpec, options: JobOptions): Promise<unknown[]> {
    const { signal } = options;
    if (this.#stopping) return Promise.reject(new KindlingError("The context was stopped, so it can run no jobs"));
    if (signal?.aborted) return Promise.reject(cancelled("The job was cancelled by its signal", signal));
    if (this.#noExecutors) return Promise.reject(this.#failed(this.#noExecutors));
    const jobId = this.#nextJobId++;
    const onAbort = (): void => this.#abort([jobId], "cancelled", { message: "The job was cancelled by its signal" });
    signal?.addEventListener("abort", onAbort);
    const promise = this.#hold(this.#jobs, jobId, { options, onAbort });
    this.#dag.send({ type: "submitJob", jobId, spec });
    return promise as Promise<unknown[]>;
  }

  endAction(actionId: number): void {
    this.#dag.send({ type: "endAction", actionId });
  }

  putPayload(id: number, payload: Payload): void {
    this.#backend.send({ type: "putPayload", id, payload });
  }

  dropPayloads(payloadIds: readonly number[]): void {
    if (payloadIds.length > 0) this.#dag.send({ type: "release", release: { payloadIds, forGood: true } });
  }

  async release(release: Release): Promise<void> {
    await this.#ask((requestId) => this.#dag.send({ type: "release", release, requestId }));
  }

  cancelAllJobs(): void {
    this.#abort([...this.#jobs.keys()], "cancelled", { message: "The job was cancelled by cancelAllJobs()" });
  }

  async killExecutor(executorId: string): Promise<boolean> {
    const reason = "it was killed by killExecutor()";
    return !!await this.#ask((id) => this.#backend.send({ type: "killExecutor", executorId, reason, requestId: id }));
  }

  async settled(): Promise<void> {
    await this.#ask((requestId) => this.#backend.send({ type: "awaitExecutors", requestId }));
  }

  mailboxDepths(): Record<string, number> {
    return {
      Driver: this.#self.depth,
      DAGScheduler: this.#dag.depth,
      TaskScheduler: this.#tasks.depth,
      SchedulerBackend: this.#backend.depth,
    };
  }

  stop(): Promise<void> {
    if (this.#stopping) return this.#stopping;
    const requestId = this.#nextRequestId++;
    this.#stopping = this.#hold(this.#requests, requestId).then(() => {
      for (const id of [...this.#requests.keys()]) this.#take(this.#requests, id)!.resolve(undefined);
      clearInterval(this.#keepAlive);
      clearTimeout(this.#alarm);
      this.scratch.remove();
      this.#withdrawHook();
    });
    this.#abort([...this.#jobs.keys()], "cancelled", { message: "The job was cancelled, as its context was stopped" });
    this.#backend.send({ type: "stop", requestId });
    return this.#stopping;
  }

  receive(message: DriverMessage): void {
    dispatch(this.#handlers, message);
  }

  readonly #handlers: Handlers<DriverMessage> = {
    event: ({ event }) => this.#publish(event),
    effects: ({ jobId, effects, origin }) => {
      try {
        this.#jobs.get(jobId)?.options?.onEffects(effects, origin);
      } catch (cause) {
        this.#take(this.#jobs, jobId)?.reject(new JobFailedError(messageOf(cause), { cause }));
        this.#abort([jobId], "failed", { message: messageOf(cause) });
      }
    },
    jobEnded: ({ jobId, outcome }) => this.#jobEnded(jobId, outcome),
    reply: ({ requestId, value }) => this.#take(this.#requests, requestId)?.resolve(value),
    noExecutors: ({ failure }) => {
      this.#noExecutors = failure;
      this.#abort([...this.#jobs.keys()], "failed", failure);
    },
  };

  #publish(event: EngineEvent): void {
    if (event.type === "executorAdded") this.#noExecutors = undefined;
    try {
      const error = "error" in event ? event.error : undefined;
      const mapped = error?.stack && { ...event, error: { ...error, stack: this.config.mapStack(error.stack) } };
      this.config.onEvent(mapped || event);
    } catch (error) {
      console.error("A listener threw:", error);
    }
  }

  #jobEnded(jobId: number, outcome: JobOutcome): void {
    const job = this.#jobs.get(jobId);
    if (outcome.status === "succeeded") job?.resolve(outcome.values);
    else if (outcome.status === "failed") job?.reject(this.#failed(outcome.failure));
    else job?.reject(cancelled(outcome.failure.message, job.options!.signal));
    this.#take(this.#jobs, jobId);
  }

  #failed({ message, thrown }: Failure): JobFailedError {
    const error = new JobFailedError(message, thrown && { cause: reviveThrown(thrown, this.config.mapStack) });
    // The frames here are the mailbox's, and would bury the cause's.
    error.stack = `${error.name}: ${message}`;
    return error;
  }

  #abort(jobIds: readonly number[], status: "failed" | "cancelled", failure: Failure): void {
    this.#dag.send({ type: "abortJobs", jobIds, status, failure });
  }

  /** A handler threw, so a message that some job depends on may be lost. No job is left to hang. */
  #crashed(cause: unknown): void {
    const jobIds = [...this.#jobs.keys()];
    if (jobIds.length === 0) return console.error("Kindling's scheduler failed:", cause);
    const message = `Kindling's scheduler failed: ${messageOf(cause)}`;
    for (const jobId of jobIds) this.#take(this.#jobs, jobId)!.reject(new JobFailedError(message, { cause }));
    this.#abort(jobIds, "failed", { message, thrown: captureThrown(cause) });
  }

  #ask(send: (requestId: number) => void): Promise<unknown> {
    if (this.#stopping) return this.#stopping;
    const requestId = this.#nextRequestId++;
    const promise = this.#hold(this.#requests, requestId);
    send(requestId);
    return promise;
  }

  #hold(calls: Map<number, Pending>, id: number, job?: Pick<Pending, "options" | "onAbort">): Promise<unknown> {
    const pending = { ...Promise.withResolvers<unknown>(), ...job };
    calls.set(id, pending);
    this.#keepAlive.ref();
    return pending.promise;
  }

  #take(calls: Map<number, Pending>, id: number): Pending | undefined {
    const pending = calls.get(id);
    calls.delete(id);
    pending?.options?.signal?.removeEventListener("abort", pending.onAbort!);
    if (this.#jobs.size + this.#requests.size === 0) this.#keepAlive.unref();
    return pending;
  }

  #setAlarm(time: number): void {
    clearTimeout(this.#alarm);
    // After the script has blocked this thread, reports that arrived meanwhile are read before any deadline is judged.
    const wait = (millis: number, then: () => void): void => void (this.#alarm = setTimeout(then, millis).unref());
    const wake = (): void => this.#tasks.send({ type: "wake" });
    wait(Math.max(0, time - Date.now()), () => Date.now() - time > LATE_MILLIS ? wait(LATE_MILLIS, wake) : wake());
  }
}

function cancelled(message: string, signal: AbortSignal | undefined): JobCancelledError {
  return new JobCancelledError(message, signal?.aborted ? { cause: signal.reason } : undefined);
}
