/**
 * What crosses threads and processes: SchedulerBackend to host to executor, and back.
 * Bulk bytes go in a message's `buffers`, which a `MessagePort` transfers and TCP sends without encoding.
 * @module
 */
import type { BlockStatus, Release, RemoteRead, Replica, TaskResult, TaskSpec } from "../core/execution.ts";
import type { StagePlan } from "../core/lineage.ts";
import type { Parcel } from "./parcels.ts";
import type { Thrown } from "./thrown.ts";

/** The limits of an executor's isolate. */
export interface HeapLimits {
  readonly maxOldGenerationSizeMb: number;
  readonly maxYoungGenerationSizeMb: number;
  readonly stackSizeMb: number;
}

/** Where a process listens. */
export interface Address {
  readonly hostname: string;
  readonly port: number;
}

/** The first message to an executor's thread. */
export interface ExecutorSetup {
  readonly executorId: string;
  readonly hostId: string;
  readonly directory: string;
  readonly settings: unknown;
  readonly shared: unknown;
  /** The serial number of the last release before it started. */
  readonly released: number;
  /** In shared memory: the id of the task to cancel, or {@link CANCEL_ALL}. */
  readonly cancelled: Int32Array;
}

/** Cancels whatever an executor runs. */
export const CANCEL_ALL = -1;

/** How an attempt ended. */
export type TaskOutcome = Readonly<
  | { status: "succeeded"; result: TaskResult }
  | { status: "failed"; thrown: Thrown }
  | { status: "fetchFailed"; thrown: Thrown; shuffleId: number; mapId: number | undefined }
>;

/** A change to the block directory. `released` is the serial number of the last release that the executor applied. */
export type BlockReport = Readonly<
  | { type: "blockStored"; status: BlockStatus; released: number }
  | { type: "blockDropped"; block: Pick<BlockStatus, "rddId" | "partition" | "executorId"> }
>;

/** A task, with what it shares with others of its stage. */
export interface Launch {
  readonly type: "launch";
  readonly task: TaskSpec;
  readonly plan: Parcel<StagePlan>;
  readonly inputs: readonly Parcel<Uint8Array>[];
}

/** The answer to a request. */
export interface Reply {
  readonly type: "reply";
  readonly requestId: number;
  readonly value?: unknown;
  readonly buffers?: readonly Uint8Array[];
  readonly thrown?: Thrown;
}

/** Asks for copies of a block on other executors. */
export interface Replicate {
  readonly kind: "replicate";
  readonly replica: Replica;
  readonly copies: number;
  readonly released: number;
}

/** What an executor asks of its host. */
export type HostRequest =
  | Replicate
  | Readonly<
    | { kind: "payload"; id: number; keep: boolean }
    /** The next pieces of a fetch. The first request brings `reads`. */
    | { kind: "fetch"; fetchId: number; reads?: readonly RemoteRead[] }
    | { kind: "endFetch"; fetchId: number }
  >;

/** The `value` of a reply to `fetch`, whose `buffers` are the pieces. */
export interface FetchProgress {
  /** The read that each piece belongs to. */
  readonly indexes: readonly number[];
  readonly done?: boolean;
  readonly failed?: { readonly index: number; readonly message: string };
}

/** What a host asks of the driver. */
export type DriverRequest =
  | (Replicate & { readonly executorId: string })
  | Readonly<
    /** With `relay`, the answer may be a {@link PayloadRelay} instead of the bytes. */
    | { kind: "payload"; id: number; relay: boolean }
    | { kind: "locate"; hostId: string }
  >;

/** Another host that has a payload, or soon will. */
export interface PayloadRelay {
  readonly hostId: string;
  readonly length: number;
}

/** What the driver asks of a host. */
export type HostCommand = Readonly<
  | { kind: "release"; release: Release; serial: number }
  /** Gives an executor a copy of a replica's file, and reports the block before the reply. */
  | { kind: "copyReplica"; executorId: string; replica: Replica; fromHostId: string; released: number }
>;

/** A question that one {@link Reply} answers. */
export interface Request<Body> {
  readonly type: "request";
  readonly requestId: number;
  readonly body: Body;
}

/** The end of an attempt. A `value` that is a list of byte arrays travels as `buffers`. */
export interface TaskEnded {
  readonly type: "taskEnded";
  readonly executorId: string;
  readonly taskId: number;
  readonly outcome: TaskOutcome;
  readonly buffers?: readonly Uint8Array[];
}

/** Effects that a task reports as it runs. They reach a job of its stage whatever becomes of the attempt. */
export interface TaskEffects {
  readonly type: "taskEffects";
  readonly stageId: number;
  readonly stageAttempt: number;
  readonly effects: unknown;
}

/** An executor has loaded its runtime. */
export interface ExecutorReady {
  readonly type: "executorReady";
  readonly executorId: string;
}

/** An executor's thread has ended, or can't go on. */
export interface ExecutorEnded {
  readonly type: "executorEnded";
  readonly executorId: string;
  readonly reason: string;
  readonly thrown?: Thrown;
}

/** From the SchedulerBackend to a host. */
export type ToHost =
  | Reply
  | Request<HostCommand>
  | (Launch & { readonly executorId: string })
  | Readonly<
    | { type: "startExecutor"; executorId: string; released: number }
    | { type: "endExecutor"; executorId: string }
    | { type: "cancelTask"; executorId: string; taskId: number }
    | { type: "forget"; key: string }
    | { type: "peerLost"; hostId: string }
  >;

/** From a host to the SchedulerBackend. */
export type FromHost =
  | Reply
  | Request<DriverRequest>
  | ExecutorReady
  | ExecutorEnded
  | TaskEnded
  | TaskEffects
  | BlockReport
  | { readonly type: "heartbeat" };

/** From a host to one of its executors. `forget` lists parcels that are no longer needed. */
export type ToExecutor =
  | Reply
  | (Launch & { readonly forget: readonly string[] })
  | Readonly<{ type: "release"; release: Release; serial: number } | { type: "adopt"; replica: Replica }>;

/** From an executor to its host. */
export type FromExecutor = Request<HostRequest> | ExecutorReady | ExecutorEnded | TaskEnded | TaskEffects | BlockReport;

/** Why an executor ends when its heap is full. */
export const OUT_OF_MEMORY = "it ran out of memory (raise executorMemory, or use more partitions)";

/** The buffers that can move to another thread without a copy: those that their views cover whole. */
export function transferable(views: readonly Uint8Array[] = []): ArrayBuffer[] {
  const whole = views.filter((view) => view.buffer instanceof ArrayBuffer && view.length === view.buffer.byteLength);
  return [...new Set(whole.filter((view) => view.length > 0).map((view) => view.buffer as ArrayBuffer))];
}
