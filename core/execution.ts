/**
 * The boundary between the actors, which move tasks and bytes, and the runtime, which computes.
 * A host is one process. Its executors are threads that share its folder and its off-heap memory.
 * Every `unknown` here is plain data that the actors only carry.
 * @module
 */
import type { StagePlan } from "./lineage.ts";
import type { TaskMetrics } from "./metrics.ts";

/** Where one map task left its output. */
export interface MapOutput {
  readonly executorId: string;
  readonly hostId: string;
  /** Equal for two attempts that wrote the same records in the same order. */
  readonly checksum: number;
  /** A few bytes with which the shuffle manager finds the output on that host. */
  readonly address: unknown;
}

/** Where a block is held. Only its owner reads the `memory` tier; any executor can read the others. */
export type StorageTier = "memory" | "off-heap" | "disk";

/** One copy of one cached partition. */
export interface BlockStatus {
  readonly rddId: number;
  readonly partition: number;
  readonly executorId: string;
  readonly hostId: string;
  readonly tier: StorageTier;
  readonly bytes: number;
  /** How another executor finds it on that host. */
  readonly address?: unknown;
}

/** One attempt at one partition. */
export interface TaskSpec {
  /** Unique in the application, across stages and attempts. */
  readonly taskId: number;
  readonly stageId: number;
  readonly stageAttempt: number;
  readonly partition: number;
  /** Earlier attempts at this partition, from 0. */
  readonly attemptNumber: number;
  /** The known copies of the cached partitions that this task might read. */
  readonly blocks: readonly BlockStatus[];
}

/** What a successful attempt reports. */
export interface TaskResult {
  /** A result task's answer. */
  readonly value?: unknown;
  /** A map task's output. */
  readonly mapOutput?: Pick<MapOutput, "checksum" | "address">;
  /** Accumulator updates and checkpoint parts. They count once a result or shuffle partition. */
  readonly effects?: unknown;
  readonly metrics: TaskMetrics;
}

/** What the script no longer needs. */
export interface Release {
  readonly shuffleIds?: readonly number[];
  /** RDDs whose blocks are to go. */
  readonly rddIds?: readonly number[];
  /** Payloads whose copies on hosts and executors are to go. */
  readonly payloadIds?: readonly number[];
  /** True if the driver's own copies of those payloads are to go too. */
  readonly forGood?: boolean;
}

/** A request for bytes that another host holds. */
export interface RemoteRead {
  readonly hostId: string;
  /** Given to that host's {@link HostServices.read}. */
  readonly request: unknown;
}

/** A cached partition on its way to another executor, as a file of frames on the host that has it. */
export interface Replica {
  readonly rddId: number;
  readonly partition: number;
  /** The name of its storage level. */
  readonly level: string;
  /** Where that level puts it if there is room. */
  readonly tier: StorageTier;
  readonly path: string;
}

/** What the actors give to a host's services. */
export interface HostEnvironment {
  readonly hostId: string;
  /** A folder for this host alone, which the actors remove at exit. */
  readonly directory: string;
  /** The context's options for the runtime. */
  readonly settings: unknown;
  /**
   * Bytes that the driver holds: a broadcast, or records given to `parallelize`.
   * With `keep`, they reach the host once and stay in shared memory until released.
   */
  payload(id: number, keep: boolean): Promise<Uint8Array>;
}

/** What runs on a host's main thread, which no task blocks. */
export interface HostServices {
  /** Given to each of this host's executors. It may hold a `SharedArrayBuffer`. */
  readonly shared: unknown;
  /** Serves a shuffle block or cached block. A piece is valid until the next is asked for. */
  read(request: unknown): Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
  /** Frees what the host holds for these. */
  release(release: Release): void;
  /** Frees what a dead executor of this host held. */
  executorLost(executorId: string): void;
}

/** What the actors give to an executor's runtime. */
export interface ExecutorEnvironment extends HostEnvironment {
  readonly executorId: string;
  /** The host's {@link HostServices.shared}. */
  readonly shared: unknown;
  /**
   * Reads from other hosts directly, several at once, with a bound on the bytes in flight.
   * Pieces arrive as they were served, in the order of `reads`. A failed read throws `RemoteReadError`.
   */
  fetch(reads: readonly RemoteRead[]): AsyncIterable<{ readonly index: number; readonly bytes: Uint8Array }>;
  /**
   * Gives up to `copies` other executors, on other hosts first, a file of their own to {@link TaskRuntime.adopt}.
   * It waits for no executor's thread. The driver knows of the copies before it hears of this task's end.
   */
  replicate(replica: Replica, copies: number): Promise<void>;
  /** Tells the driver that a block was stored or moved. */
  blockStored(status: BlockStatus): void;
  /** Tells the driver that a copy is gone, or can't be read. */
  blockDropped(block: Pick<BlockStatus, "rddId" | "partition" | "executorId">): void;
}

/** What the actors give to one attempt. */
export interface TaskControl {
  /** A shuffle's outputs by map partition, or `undefined` if any is missing. */
  mapOutputs(shuffleId: number): readonly MapOutput[] | undefined;
  /** Called between batches. It records progress, and throws if the attempt was cancelled. */
  tick(): void;
  /**
   * Sends effects to the `onEffects` of the task's job at once, whatever becomes of the attempt. They are what filling
   * a cached block did, which a retry that finds the block won't repeat; the receiver drops repeats.
   */
  report(effects: unknown): void;
}

/** What computes on an executor's thread. */
export interface TaskRuntime {
  /** Runs one attempt; never two at once. `stage` is the same object for each task of a stage. */
  run(stage: StagePlan, task: TaskSpec, control: TaskControl): Promise<TaskResult>;
  /** Takes over a replica's file, and reports it as stored or dropped. */
  adopt(replica: Replica): void;
  /** Frees what the executor holds for these. */
  release(release: Release): void;
}
