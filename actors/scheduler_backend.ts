import { KindlingError } from "../core/errors.ts";
import type { Release } from "../core/execution.ts";
import type { HostInfo, HostLink, Launcher } from "./launcher.ts";
import { type Actor, dispatch, type Handlers, type Recipient } from "./mailbox.ts";
import type { BackendMessage, DagMessage, DriverMessage, Failure, TaskSchedulerMessage } from "./messages.ts";
import { ParcelLedger, planKey, statusesKey } from "./parcels.ts";
import { Payloads } from "./payloads.ts";
import type { DriverRequest, FromHost, HostCommand, Replicate, TaskEnded } from "./protocol.ts";
import { Reporter } from "./reporter.ts";
import { type Answer, replyTo, Requests } from "./requests.ts";
import type { Thrown } from "./thrown.ts";

/** After this many failed starts in a row for each executor, no more are tried. */
const MAX_FAILED_STARTS = 3;

/** The actors that the SchedulerBackend talks to. */
export interface BackendPeers {
  readonly driver: Recipient<DriverMessage>;
  readonly dag: Recipient<DagMessage>;
  readonly tasks: Recipient<TaskSchedulerMessage>;
  readonly self: Recipient<BackendMessage>;
}

interface Host extends HostInfo {
  readonly link: HostLink;
  readonly parcels: ParcelLedger;
  readonly commands: Requests<HostCommand>;
  readonly executors: Set<Executor>;
}

interface Executor {
  readonly id: string;
  readonly host: Host;
  ready: boolean;
}

/** Knows which hosts and executors live, replaces those that don't, and carries messages to and from them. */
export class SchedulerBackend implements Actor<BackendMessage> {
  readonly #hosts = new Map<string, Host>();
  readonly #executors = new Map<string, Executor>();
  readonly #payloads = new Payloads();
  readonly #reporter: Reporter;
  /** The requests that wait for every expected executor. */
  #awaiting: number[] = [];
  #expected: number;
  #ready = 0;
  /** Tasks start only once the first executors are all up, so that the first job spreads like any other. */
  #open = false;
  #stopped = false;
  #failedStarts = 0;
  #nextExecutorId = 0;
  #released = 0;

  constructor(private readonly peers: BackendPeers, private readonly launcher: Launcher) {
    this.#expected = launcher.executors;
    this.#reporter = new Reporter(peers.driver);
  }

  receive(message: BackendMessage, now: number): void {
    this.#reporter.now = now;
    if (!this.#stopped) dispatch(this.#handlers, message);
    else if (message.type === "hostJoined") message.link.close();
  }

  readonly #handlers: Handlers<BackendMessage> = {
    start: () => {
      const { self } = this.peers;
      this.launcher.start({
        hostJoined: (info, link) => self.send({ type: "hostJoined", info, link }),
        received: (hostId, message) => self.send({ type: "fromHost", hostId, message }),
        hostLost: (hostId, reason) => self.send({ type: "hostLost", hostId, reason }),
        launchFailed: (reason, failed) => self.send({ type: "launchFailed", reason, ...failed }),
      });
    },
    launchTask: ({ executorId, task, set }) => {
      const host = this.#executors.get(executorId)?.host;
      if (!host) return;
      const inputs = set.inputs.map((input) => host.parcels.pack(input));
      host.link.send({ type: "launch", executorId, task, plan: host.parcels.pack(set.plan), inputs });
    },
    cancelTask: (message) => this.#executors.get(message.executorId)?.host.link.send(message),
    forgetStage: ({ stageId }) => this.#forget(planKey(stageId)),
    killExecutor: ({ executorId, reason, requestId }) => {
      const executor = this.#executors.get(executorId);
      if (executor) this.#replaceExecutor(executor, reason, false);
      this.#reply(requestId, executor !== undefined);
    },
    release: ({ release, serial, requestId }) => this.#release(release, serial, requestId),
    putPayload: ({ id, payload }) => this.#payloads.put(id, payload),
    awaitExecutors: ({ requestId }) => {
      this.#awaiting.push(requestId);
      this.#checkReady();
    },
    stop: ({ requestId }) => this.#stop(requestId),
    hostJoined: ({ info, link }) => {
      if (this.#hosts.has(info.hostId)) return link.close();
      const commands = new Requests<HostCommand>((request) => link.send(request));
      const host = { ...info, link, commands, parcels: new ParcelLedger(), executors: new Set<Executor>() };
      this.#hosts.set(host.hostId, host);
      for (let slot = 0; slot < host.slots; slot++) this.#startExecutor(host);
    },
    fromHost: ({ hostId, message }) => {
      const host = this.#hosts.get(hostId);
      if (host) this.#fromHost(host, message);
    },
    hostLost: ({ hostId, reason }) => {
      const host = this.#hosts.get(hostId);
      if (!host) return;
      const started = [...host.executors].map((executor) => this.#removeExecutor(executor, reason, true));
      this.#replaceHost(host, started.includes(true), { message: reason });
    },
    launchFailed: ({ reason, slots = 1, final }) => {
      const retried = !final && this.#mayRetry(false, slots) && this.launcher.launchHost();
      if (!retried) this.#giveUp(slots, { message: reason });
    },
  };

  #fromHost(host: Host, message: FromHost): void {
    switch (message.type) {
      case "taskEnded":
        return this.peers.tasks.send(withValue(message));
      case "blockStored":
        return this.#executors.has(message.status.executorId) ? this.peers.dag.send(message) : undefined;
      case "blockDropped":
      case "taskEffects":
        return this.peers.dag.send(message);
      case "reply":
        return host.commands.settle(message);
      case "request":
        return void replyTo(message, (body) => this.#answer(host, body)).then((reply) => host.link.send(reply));
      case "executorReady":
      case "executorEnded": {
        const executor = this.#executors.get(message.executorId);
        if (!executor) return;
        if (message.type === "executorReady") return this.#executorReady(executor);
        return this.#replaceExecutor(executor, message.reason, true, message.thrown);
      }
    }
  }

  #startExecutor(host: Host): void {
    const executor = { id: String(this.#nextExecutorId++), host, ready: false };
    this.#executors.set(executor.id, executor);
    host.executors.add(executor);
    host.link.send({ type: "startExecutor", executorId: executor.id, released: this.#released });
  }

  #executorReady(executor: Executor): void {
    executor.ready = true;
    this.#ready++;
    this.#failedStarts = 0;
    if (this.#open) this.#announce(executor);
    this.#checkReady();
  }

  #announce({ id: executorId, host: { hostId, pid } }: Executor): void {
    this.#reporter.emit({ type: "executorAdded", executorId, hostId, pid });
    this.peers.dag.send({ type: "executorAdded", executorId, hostId });
  }

  #checkReady(): void {
    if (this.#ready < this.#expected) return;
    if (!this.#open) this.#executors.forEach((executor) => executor.ready && this.#announce(executor));
    this.#open = true;
    for (const requestId of this.#awaiting.splice(0)) this.#reply(requestId);
  }

  /** Tells the schedulers that an executor is gone, and says whether it had started. */
  #removeExecutor(executor: Executor, reason: string, blameTask: boolean, thrown?: Thrown): boolean {
    const { id: executorId, ready } = executor;
    this.#executors.delete(executorId);
    executor.host.executors.delete(executor);
    if (ready) this.#ready--;
    if (ready && this.#open) this.#reporter.emit({ type: "executorRemoved", executorId, reason });
    const failure = { message: thrown?.message ?? `Executor ${executorId} was lost: ${reason}`, thrown };
    this.peers.dag.send({ type: "executorLost", executorId, failure, blameTask });
    return ready;
  }

  #replaceExecutor(executor: Executor, reason: string, unbidden: boolean, thrown?: Thrown): void {
    const { host } = executor;
    const started = this.#removeExecutor(executor, reason, unbidden, thrown) || !unbidden;
    const failure = { message: thrown?.message ?? reason, thrown };
    if (this.launcher.disposableHosts && host.executors.size === 0) return this.#replaceHost(host, started, failure);
    host.link.send({ type: "endExecutor", executorId: executor.id });
    if (this.#mayRetry(started)) this.#startExecutor(host);
    else this.#giveUp(1, failure);
  }

  #replaceHost(host: Host, started: boolean, failure: Failure): void {
    const { hostId } = host;
    this.#hosts.delete(hostId);
    host.commands.abandon(new KindlingError(`Host ${hostId} was lost`));
    host.link.close();
    this.launcher.removeHost(hostId);
    for (const other of this.#hosts.values()) other.link.send({ type: "peerLost", hostId });
    if (!this.#mayRetry(started, host.slots)) return this.#giveUp(host.slots, failure);
    if (this.launcher.launchHost() || !this.#open) return;
    // Nothing replaces it, but another host may join of its own accord, and jobs wait for that.
    this.#expected = Math.min(this.#expected, this.#executors.size);
    this.#checkReady();
  }

  #mayRetry(started: boolean, slots = 1): boolean {
    return started || (this.#failedStarts += slots) <= (MAX_FAILED_STARTS - 1) * this.launcher.executors;
  }

  #giveUp(executors: number, { message, thrown }: Failure): void {
    this.#expected = Math.max(0, this.#expected - executors);
    if (this.#expected === 0 && this.#executors.size === 0) {
      const failure = { message: `No executor could be started: ${message}`, thrown };
      this.peers.driver.send({ type: "noExecutors", failure });
    }
    this.#checkReady();
  }

  #answer(host: Host, request: DriverRequest): Answer | Promise<Answer> {
    switch (request.kind) {
      case "payload":
        return this.#payloads.serve(request.id, request.relay ? host.hostId : undefined);
      case "locate":
        return { value: this.#hosts.get(request.hostId)?.address };
      case "replicate":
        return this.#replicate(host, request);
    }
  }

  async #replicate(source: Host, request: Replicate & { readonly executorId: string }): Promise<Answer> {
    const { replica, released } = request;
    const others = [...this.#executors.values()].filter((executor) => executor.id !== request.executorId);
    const candidates = spreadOverHosts(others, source, replica.partition);
    const copyToNext = async (): Promise<void> => {
      for (let target = candidates.shift(); target; target = candidates.shift()) {
        const { id: executorId, host } = target;
        if (!this.#executors.has(executorId)) continue;
        const command = { kind: "copyReplica", executorId, replica, fromHostId: source.hostId, released } as const;
        // The host reports the copy itself, so that the report comes before the executor's own.
        if (await host.commands.ask(command).then(() => true, () => false)) return;
      }
    };
    await Promise.all(Array.from({ length: request.copies }, copyToNext));
    return {};
  }

  #release(release: Release, serial: number, requestId: number | undefined): void {
    this.#released = serial;
    if (release.forGood) release.payloadIds?.forEach((id) => this.#payloads.drop(id));
    for (const id of release.shuffleIds ?? []) this.#forget(statusesKey(id));
    const replies = [...this.#hosts.values()].map((host) => host.commands.ask({ kind: "release", release, serial }));
    Promise.allSettled(replies).then(() => this.#reply(requestId));
  }

  #forget(key: string): void {
    for (const host of this.#hosts.values()) if (host.parcels.forget(key)) host.link.send({ type: "forget", key });
  }

  #stop(requestId: number): void {
    this.#stopped = true;
    for (const waiting of this.#awaiting.splice(0)) this.#reply(waiting);
    for (const host of this.#hosts.values()) {
      host.commands.abandon(new KindlingError("The context was stopped"));
      host.link.close();
    }
    this.launcher.stop().finally(() => this.#reply(requestId));
  }

  #reply(requestId: number | undefined, value?: unknown): void {
    if (requestId !== undefined) this.peers.driver.send({ type: "reply", requestId, value });
  }
}

/** The report with a value that travelled as `buffers` back in its place. */
function withValue(message: TaskEnded): TaskEnded {
  const { outcome, buffers } = message;
  if (!buffers || outcome.status !== "succeeded") return message;
  return { ...message, outcome: { status: "succeeded", result: { ...outcome.result, value: buffers } } };
}

/** Executors in the order to put copies on them: one of each other host first, starting at a different one by `turn`. */
function spreadOverHosts(executors: readonly Executor[], source: Host, turn: number): Executor[] {
  const start = turn % executors.length;
  const used = new Set([source]);
  const first: Executor[] = [];
  const rest: Executor[] = [];
  for (const executor of [...executors.slice(start), ...executors.slice(0, start)]) {
    (used.has(executor.host) ? rest : first).push(executor);
    used.add(executor.host);
  }
  return [...first, ...rest];
}
