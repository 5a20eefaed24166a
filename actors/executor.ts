import { setImmediate, setInterval, setTimeout } from "node:timers";
import { getHeapStatistics } from "node:v8";
import { workerData } from "node:worker_threads";
import { FetchFailedError, JobCancelledError, RemoteReadError } from "../core/errors.ts";
import type {
  ExecutorEnvironment,
  MapOutput,
  RemoteRead,
  TaskControl,
  TaskResult,
  TaskRuntime,
} from "../core/execution.ts";
import { type Actor, Dispatcher, Mailbox } from "./mailbox.ts";
import { unpackStatuses } from "./map_outputs.ts";
import { type Parcel, ParcelStore, statusesKey } from "./parcels.ts";
import {
  CANCEL_ALL,
  type ExecutorSetup,
  type FetchProgress,
  type FromExecutor,
  type HostRequest,
  type Launch,
  OUT_OF_MEMORY,
  type TaskOutcome,
  type ToExecutor,
  transferable,
} from "./protocol.ts";
import { Requests } from "./requests.ts";
import { captureThrown, type Thrown } from "./thrown.ts";

const HEAP_CHECK_MILLIS = 250;
/** How long a task may go on after an error of its own went uncaught. It may be waiting for the code that threw. */
const UNCAUGHT_GRACE_MILLIS = 1000;

type CreateRuntime = (environment: ExecutorEnvironment) => TaskRuntime;

/** Makes this worker thread an executor. */
export function runExecutor(createRuntime: CreateRuntime): void {
  const port: MessagePort = workerData.port;
  port.onmessage = ({ data: setup }) => {
    try {
      start(port, setup, createRuntime);
    } catch (error) {
      const ended = { type: "executorEnded", executorId: setup.executorId, reason: "it could not start" } as const;
      port.postMessage({ ...ended, thrown: captureThrown(error) } satisfies FromExecutor);
    }
  };
}

function start(port: MessagePort, setup: ExecutorSetup, createRuntime: CreateRuntime): void {
  const send = (message: FromExecutor): void => {
    port.postMessage(message, "buffers" in message ? transferable(message.buffers) : []);
  };
  const executor = new Executor(setup, send, createRuntime);
  const mailbox = new Mailbox<ToExecutor>(new Dispatcher((error) => executor.end("it broke", captureThrown(error))));
  mailbox.actor = executor;
  port.onmessage = ({ data }) => mailbox.send(data);

  addEventListener("error", (event) => executor.uncaught(event, event.error));
  addEventListener("unhandledrejection", (event) => executor.uncaught(event, event.reason));
  // When the heap fills inside a promise or a message handler, Deno drops that code without a word and raises the limit.
  const heapLimit = getHeapStatistics().heap_size_limit;
  setInterval(() => getHeapStatistics().heap_size_limit > heapLimit && executor.end(OUT_OF_MEMORY), HEAP_CHECK_MILLIS);
  send({ type: "executorReady", executorId: setup.executorId });
}

/** Runs one task at a time on its thread, and gives the runtime its link to the rest of the engine. */
class Executor implements Actor<ToExecutor> {
  readonly #runtime: TaskRuntime;
  readonly #parcels = new ParcelStore();
  readonly #statuses = new WeakMap<Parcel<Uint8Array>, readonly MapOutput[]>();
  readonly #requests: Requests<HostRequest>;
  #running: { uncaught?: Thrown } | undefined;
  /** What arrived while a task was running. */
  readonly #deferred: ToExecutor[] = [];
  #released: number;
  #nextFetchId = 0;

  constructor(
    private readonly setup: ExecutorSetup,
    private readonly send: (message: FromExecutor) => void,
    createRuntime: CreateRuntime,
  ) {
    const { executorId, hostId, directory, settings, shared } = setup;
    this.#released = setup.released;
    this.#requests = new Requests(send);
    this.#runtime = createRuntime({
      executorId,
      hostId,
      directory,
      settings,
      shared,
      payload: async (id, keep) => (await this.#requests.ask({ kind: "payload", id, keep })).buffers![0],
      fetch: (reads) => this.#fetch(reads),
      replicate: async (replica, copies) => {
        await this.#requests.ask({ kind: "replicate", replica, copies, released: this.#released });
      },
      blockStored: (status) => send({ type: "blockStored", status, released: this.#released }),
      blockDropped: ({ rddId, partition, executorId }) => {
        send({ type: "blockDropped", block: { rddId, partition, executorId } });
      },
    });
  }

  receive(message: ToExecutor): void {
    if (message.type === "reply") return this.#requests.settle(message);
    if (this.#running) return void this.#deferred.push(message);
    switch (message.type) {
      case "launch":
        for (const key of message.forget) this.#parcels.forget(key);
        return void this.#run(message).catch((error) => this.end("it broke", captureThrown(error)));
      case "adopt":
        return this.#runtime.adopt(message.replica);
      case "release":
        this.#released = message.serial;
        return this.#runtime.release(message.release);
    }
  }

  /** Fails the running task with an error that nothing caught. */
  uncaught(event: Event, error: unknown): void {
    event.preventDefault();
    const running = this.#running;
    if (!running) {
      const advice = "A task must await all the work that it starts, as what it captured is gone when it ends.";
      return console.error(`Uncaught on executor ${this.setup.executorId}, after its task ended. ${advice}`, error);
    }
    if (running.uncaught) return;
    running.uncaught = captureThrown(error);
    setTimeout(() => {
      if (this.#running === running) this.end("its task was stuck after an uncaught error", running.uncaught);
    }, UNCAUGHT_GRACE_MILLIS);
  }

  /** Asks the host to end this thread. */
  end(reason: string, thrown?: Thrown): void {
    this.send({ type: "executorEnded", executorId: this.setup.executorId, reason, thrown });
  }

  async #run(launch: Launch): Promise<void> {
    const running: { uncaught?: Thrown } = this.#running = {};
    const { task } = launch, { stageId, stageAttempt } = task;
    const plan = this.#parcels.unpack(launch.plan).content;
    const inputs = new Map(launch.inputs.map((input) => [input.key, this.#parcels.unpack(input)]));
    const { cancelled } = this.setup;
    const control: TaskControl = {
      report: (effects) => this.send({ type: "taskEffects", stageId, stageAttempt, effects }),
      mapOutputs: (shuffleId) => {
        const input = inputs.get(statusesKey(shuffleId));
        if (input && !this.#statuses.has(input)) this.#statuses.set(input, unpackStatuses(input.content));
        return input && this.#statuses.get(input);
      },
      tick: () => {
        const flag = Atomics.load(cancelled, 0);
        if (flag === task.taskId || flag === CANCEL_ALL || running.uncaught) {
          throw new JobCancelledError("The task was cancelled");
        }
      },
    };
    let outcome: TaskOutcome;
    try {
      outcome = { status: "succeeded", result: await this.#runtime.run(plan, task, control) };
    } catch (error) {
      outcome = failure(error);
    }
    // A rejection that the task left unhandled is noticed only once its microtasks have run.
    await new Promise((resolve) => setImmediate(resolve));
    if (running.uncaught && outcome.status !== "fetchFailed") outcome = { status: "failed", thrown: running.uncaught };
    try {
      this.#report(task.taskId, outcome);
    } catch (error) {
      this.#report(task.taskId, failure(error));
    }
    this.#running = undefined;
    for (const message of this.#deferred.splice(0)) this.receive(message);
  }

  #report(taskId: number, outcome: TaskOutcome): void {
    const ended = { type: "taskEnded", executorId: this.setup.executorId, taskId } as const;
    if (outcome.status !== "succeeded" || !isBytes(outcome.result)) return this.send({ ...ended, outcome });
    const { value: buffers, ...result } = outcome.result;
    this.send({ ...ended, outcome: { status: "succeeded", result }, buffers });
  }

  /** The host does the reading, one batch ahead of the task. */
  async *#fetch(reads: readonly RemoteRead[]): AsyncIterable<{ index: number; bytes: Uint8Array }> {
    const fetchId = this.#nextFetchId++;
    let next = this.#requests.ask({ kind: "fetch", fetchId, reads });
    try {
      while (true) {
        const { value, buffers = [] } = await next;
        const { indexes, done, failed } = value as FetchProgress;
        if (!done) next = this.#requests.ask({ kind: "fetch", fetchId });
        for (const [place, bytes] of buffers.entries()) yield { index: indexes[place], bytes };
        if (failed) throw new RemoteReadError(failed.index, failed.message);
        if (done) return;
      }
    } finally {
      Promise.allSettled([next, this.#requests.ask({ kind: "endFetch", fetchId })]);
    }
  }
}

function failure(error: unknown): TaskOutcome {
  const thrown = captureThrown(error);
  if (!(error instanceof FetchFailedError)) return { status: "failed", thrown };
  return { status: "fetchFailed", thrown, shuffleId: error.shuffleId, mapId: error.mapId };
}

function isBytes(result: TaskResult): result is TaskResult & { readonly value: Uint8Array[] } {
  return Array.isArray(result.value) && result.value.every((each) => each instanceof Uint8Array);
}
