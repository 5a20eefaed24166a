import { join } from "node:path";
import { setImmediate } from "node:timers";
import { KindlingError } from "../core/errors.ts";
import type { HostEnvironment, HostServices } from "../core/execution.ts";
import { ExecutorHandle } from "./executor_handle.ts";
import { type Actor, dispatch, type Handlers } from "./mailbox.ts";
import { ParcelStore } from "./parcels.ts";
import { batched, type BatchReader, type Peers, piecesOf, readInOrder, type Source } from "./pieces.ts";
import type {
  Address,
  DriverRequest,
  FromExecutor,
  FromHost,
  HeapLimits,
  HostCommand,
  HostRequest,
  PayloadRelay,
  ToHost,
} from "./protocol.ts";
import { type Answer, replyTo, Requests } from "./requests.ts";
import { captureThrown, messageOf } from "./thrown.ts";

const PIECE_BYTES = 1 << 20;

/** What a host is started with. */
export interface HostSetup {
  readonly hostId: string;
  readonly directory: string;
  readonly settings: unknown;
  readonly heapLimits: HeapLimits;
  /** The module that an executor's thread runs. */
  readonly threadEntry: URL;
  createHost(environment: HostEnvironment): HostServices;
  /** Absent in the driver's own process, which is the only host. */
  readonly peers?: Peers;
}

interface Executor {
  readonly handle: ExecutorHandle;
  readonly fetches: Map<number, BatchReader>;
}

/**
 * The SchedulerBackend's arm in one process. It runs on the main thread, which no task blocks: it starts executors'
 * threads, relays their messages, and moves bytes for them.
 */
export class Host implements Actor<ToHost> {
  readonly #services: HostServices;
  readonly #executors = new Map<string, Executor>();
  readonly #parcels = new ParcelStore();
  readonly #requests: Requests<DriverRequest>;
  readonly #kept = new Map<number, Promise<Uint8Array>>();
  /** The serial number of each RDD's last release, so that a replica on its way then is not adopted. */
  readonly #releasedAt = new Map<number, number>();
  #nextReplica = 0;

  constructor(private readonly setup: HostSetup, private readonly send: (message: FromHost) => void) {
    const { hostId, directory, settings } = setup;
    this.#requests = new Requests(send);
    this.#services = setup.createHost({ hostId, directory, settings, payload: (id, keep) => this.#payload(id, keep) });
  }

  receive(message: ToHost): void {
    dispatch(this.#handlers, message);
  }

  readonly #handlers: Handlers<ToHost> = {
    startExecutor: ({ executorId, released }) => this.#startExecutor(executorId, released),
    endExecutor: ({ executorId }) => {
      this.#endExecutor(executorId);
      this.#services.executorLost(executorId);
    },
    launch: ({ executorId, task, ...parcels }) => {
      const plan = this.#parcels.unpack(parcels.plan);
      const inputs = parcels.inputs.map((input) => this.#parcels.unpack(input));
      this.#executors.get(executorId)?.handle.launch({ type: "launch", task, plan, inputs });
    },
    cancelTask: ({ executorId, taskId }) => this.#executors.get(executorId)?.handle.cancel(taskId),
    forget: ({ key }) => {
      this.#parcels.forget(key);
      for (const { handle } of this.#executors.values()) handle.forget(key);
    },
    peerLost: ({ hostId }) => this.setup.peers?.hostLost(hostId),
    request: (request) => void replyTo(request, (command) => this.#obey(command)).then(this.send),
    reply: (reply) => this.#requests.settle(reply),
  };

  /** Ends every executor. */
  async stop(): Promise<void> {
    await Promise.all([...this.#executors.keys()].map((executorId) => this.#endExecutor(executorId)));
  }

  /** Where another host listens, if the driver still counts on it. */
  async locate(hostId: string): Promise<Address | undefined> {
    return (await this.#requests.ask({ kind: "locate", hostId })).value as Address | undefined;
  }

  /** Reads this host's own bytes, for one of its executors or for another host. */
  serve(sources: readonly Source[]): BatchReader {
    const read = (source: Source): AsyncIterable<Uint8Array> => this.#read(source);
    return batched(async function* (cursor) {
      for (; cursor.index < sources.length; cursor.index++) yield* read(sources[cursor.index]);
    });
  }

  async *#read(source: Source): AsyncIterable<Uint8Array> {
    if (source.kind === "block") {
      for await (const piece of this.#services.read(source.request)) yield new Uint8Array(piece);
    } else if (source.kind === "payload") {
      yield* inPieces(await this.#payload(source.id, true));
    } else {
      using file = await Deno.open(source.path);
      const buffer = new Uint8Array(PIECE_BYTES);
      for (let count; (count = await file.read(buffer)) !== null;) yield buffer.slice(0, count);
    }
  }

  #open(hostId: string, sources: readonly Source[]): BatchReader {
    const { peers } = this.setup;
    return peers && hostId !== this.setup.hostId ? peers.open(hostId, sources) : this.serve(sources);
  }

  #startExecutor(executorId: string, released: number): void {
    const { hostId, directory, settings, threadEntry, heapLimits } = this.setup;
    const setup = { executorId, hostId, directory, settings, shared: this.#services.shared, released };
    try {
      const receive = (message: FromExecutor): void => this.#fromExecutor(executorId, message);
      const handle = new ExecutorHandle(threadEntry, heapLimits, setup, receive);
      this.#executors.set(executorId, { handle, fetches: new Map() });
    } catch (error) {
      this.send({ type: "executorEnded", executorId, reason: messageOf(error), thrown: captureThrown(error) });
    }
  }

  async #endExecutor(executorId: string): Promise<void> {
    const executor = this.#executors.get(executorId);
    this.#executors.delete(executorId);
    if (executor) closeFetches(executor);
    await executor?.handle.end();
  }

  #fromExecutor(executorId: string, message: FromExecutor): void {
    const executor = this.#executors.get(executorId);
    if (!executor) return;
    if (message.type === "taskEnded") closeFetches(executor);
    if (message.type !== "request") return this.send(message);
    replyTo(message, (request) => this.#answer(executorId, executor, request))
      .then((reply) => this.#executors.get(executorId)?.handle.send(reply));
  }

  async #answer(executorId: string, { fetches }: Executor, request: HostRequest): Promise<Answer> {
    switch (request.kind) {
      case "payload":
        return { buffers: [await this.#payload(request.id, request.keep)] };
      case "replicate":
        return this.#requests.ask({ ...request, executorId });
      case "fetch": {
        const reads = request.reads?.map(({ hostId, request }) => ({
          hostId,
          source: { kind: "block", request } as const,
        }));
        if (reads) fetches.set(request.fetchId, readInOrder(reads, (hostId, sources) => this.#open(hostId, sources)));
        const { buffers, ...value } = await fetches.get(request.fetchId)!.next();
        return { value, buffers };
      }
      case "endFetch":
        fetches.get(request.fetchId)?.close();
        fetches.delete(request.fetchId);
        return {};
    }
  }

  async #payload(id: number, keep: boolean): Promise<Uint8Array> {
    if (!keep) {
      const [bytes] = (await this.#requests.ask({ kind: "payload", id, relay: false })).buffers!;
      // In the driver's process these are the driver's own bytes, which a transfer would take from it.
      return this.setup.peers ? bytes : new Uint8Array(bytes);
    }
    if (!this.#kept.has(id)) {
      const download = this.#download(id, this.setup.peers !== undefined);
      this.#kept.set(id, download);
      download.catch(() => this.#kept.delete(id));
    }
    return this.#kept.get(id)!;
  }

  /** Brings a payload into shared memory, from the driver or from the host that it names. */
  async #download(id: number, relay: boolean): Promise<Uint8Array> {
    const { buffers, value } = await this.#requests.ask({ kind: "payload", id, relay });
    const holder = value as PayloadRelay;
    const shared = new Uint8Array(new SharedArrayBuffer(buffers?.[0].length ?? holder.length));
    try {
      let filled = 0;
      const pieces = buffers ? inPieces(buffers[0]) : piecesOf(this.#open(holder.hostId, [{ kind: "payload", id }]));
      for await (const piece of pieces) {
        shared.set(piece, filled);
        filled += piece.length;
      }
      return shared;
    } catch {
      return this.#download(id, false);
    }
  }

  async #obey(command: HostCommand): Promise<Answer> {
    if (command.kind === "copyReplica") await this.#copyReplica(command);
    else {
      const { release, serial } = command;
      for (const id of release.payloadIds ?? []) this.#kept.delete(id);
      for (const id of release.rddIds ?? []) this.#releasedAt.set(id, serial);
      for (const { handle } of this.#executors.values()) handle.send({ type: "release", release, serial });
      this.#services.release(release);
    }
    return {};
  }

  async #copyReplica(command: Extract<HostCommand, { kind: "copyReplica" }>): Promise<void> {
    const { executorId, replica, fromHostId, released } = command;
    const { rddId, partition, tier } = replica;
    const { hostId, directory } = this.setup;
    const path = join(directory, `replica-${this.#nextReplica++}`);
    try {
      if (fromHostId === hostId) await Deno.copyFile(replica.path, path);
      else {
        const pieces = piecesOf(this.#open(fromHostId, [{ kind: "file", path: replica.path }]));
        await Deno.writeFile(path, ReadableStream.from(pieces));
      }
      const { size: bytes } = await Deno.stat(path);
      const executor = this.#executors.get(executorId);
      if (!executor || released < (this.#releasedAt.get(rddId) ?? 0)) throw new KindlingError("The copy is not wanted");
      this.send({ type: "blockStored", status: { rddId, partition, executorId, hostId, tier, bytes }, released });
      executor.handle.send({ type: "adopt", replica: { ...replica, path } });
    } catch (error) {
      await Deno.remove(path).catch(() => {});
      throw error;
    }
  }
}

function closeFetches({ fetches }: Executor): void {
  fetches.forEach((fetch) => fetch.close());
  fetches.clear();
}

/** Lets the event loop turn between pieces, so that copying a large payload holds up no heartbeat. */
async function* inPieces(bytes: Uint8Array): AsyncIterable<Uint8Array> {
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
    if (at > 0) await new Promise((resolve) => setImmediate(resolve));
    yield bytes.subarray(at, at + PIECE_BYTES);
  }
}
