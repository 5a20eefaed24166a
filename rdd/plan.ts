/**
 * What the driver tells executors about an RDD. All of it is plain data: users' functions are references into
 * snapshots, and the engine's own are names.
 * @module
 */
import type { JoinKind } from "../shuffle/joining.ts";
import type { InputFormat, InputPartition } from "../storage/input.ts";
import type { PartResult, SaveSpec } from "../storage/output.ts";
import type { BuiltinName } from "./task/builtins.ts";

/** Functions and the data that they captured, as read at one moment. */
export interface Snapshot {
  readonly id: number;
  readonly bytes: Uint8Array;
  /** The merge functions of the accumulators in it, by their id. */
  readonly merges: Map<number, Shipped>;
}

/** One value of a snapshot. */
export interface Shipped {
  readonly snapshot: Snapshot | undefined;
  readonly index: number;
}

/** One of the engine's functions, made anew for each partition from `args`, any of which may be an {@link Fn}. */
export interface Builtin {
  readonly builtin: BuiltinName;
  readonly args: unknown[];
}

/** A function, or other value, that a task needs. */
export type Fn = Shipped | Builtin;

/** Refers to one of the engine's functions. */
export function builtin(name: BuiltinName, ...args: unknown[]): Builtin {
  return { builtin: name, args };
}

/** Whether a part of a plan is an {@link Fn}. */
export function isFn(part: unknown): part is Fn {
  return typeof part === "object" && part !== null && ("builtin" in part || "snapshot" in part);
}

/** The operators that take a record at a time, and so can share a loop. */
export type StepKind = "map" | "filter" | "flatMap" | "keyBy" | "keys" | "values" | "mapValues" | "flatMapValues";

/** How values of one key are combined. Without `create`, a value is its own combined value. */
export interface Aggregator {
  readonly create?: Fn;
  readonly mergeValue: Fn;
  readonly mergeCombiners: Fn;
}

/** How to compute a partition from the partitions of a node's dependencies. */
export type Op =
  | { kind: "step"; step: StepKind; fn?: Fn }
  /** The dependencies' records, one after the other. */
  | { kind: "concat" }
  | { kind: "range"; start: number; step: number; count: number }
  /** For each partition, the driver's payloads that hold its frames. */
  | { kind: "payloads"; ids: number[][] }
  | { kind: "files"; format: InputFormat; partitions: InputPartition[]; options: object; onError?: Fn }
  /** `fn` gets an iterator for each dependency, after the partition's number if `indexed`. */
  | { kind: "partitions"; fn: Fn; indexed: boolean }
  | { kind: "mapAsync"; fn: Fn; concurrency: number; retries: number }
  | { kind: "pipe"; command: string; args: readonly string[] }
  | { kind: "cartesian" }
  /** An action's results for each partition, as records. */
  | { kind: "summary"; action: Action }
  | ({ kind: "combine" } & Aggregator)
  | { kind: "sort"; ascending: boolean }
  | { kind: "group" }
  | { kind: "join"; keep: JoinKind }
  /** Passes records on, and reports the partition as stored: in files if there is a `save`, else as its block. */
  | { kind: "checkpoint"; save?: SaveSpec }
  /** A local checkpoint, whose blocks can't be computed again. */
  | { kind: "irreplaceable" };

/** A plan node's `op`. */
export interface NodeOp {
  readonly op: Op;
  /** The classes that records may be instances of. */
  readonly classes?: Shipped;
}

/** What a result task does with its partition. Each gives a few records, or all of them. */
export type Action =
  | { kind: "collect"; limit?: number }
  | { kind: "count" }
  /** Without a `zero` it starts from the first record, and an empty partition gives nothing. */
  | { kind: "fold"; fn: Fn; zero?: Fn }
  | { kind: "foreach"; fn: Fn }
  | { kind: "foreachPartition"; fn: Fn }
  | { kind: "save"; save: SaveSpec }
  /** Gives `[records that each stands for, keys]`. */
  | { kind: "sampleKeys"; size: number };

/** A job's `action`. */
export interface JobAction {
  readonly action: Action;
  /** False for a look ahead, such as a sort's sampling, whose accumulator updates the real pass will repeat. */
  readonly counted: boolean;
}

/** How a map task places keys. */
export type Placement =
  | { kind: "hash" }
  | { kind: "range"; bounds: Uint8Array; ascending: boolean }
  | { kind: "keyToInt"; fn: Fn }
  | { kind: "custom"; partitioner: Fn };

/** A shuffle dependency's `write`. */
export interface ShuffleWrite {
  /** The operator and the user's line, for errors. */
  readonly operator: string;
  readonly site: string;
  readonly numPartitions: number;
  readonly placement: Placement;
  /** Present if map tasks combine. */
  readonly aggregator?: Aggregator;
}

/** What a task did besides its result. */
export interface Effects {
  /** Accumulator ids with their updates, in the graph encoding. */
  readonly updates?: Uint8Array;
  /** Names the cached or checkpointed partition that made the updates. They count once an action. */
  readonly block?: string;
  /** Checkpoint partitions that are now stored. */
  readonly parts?: readonly { checkpointId: number; partition: number; part?: PartResult }[];
}

/** How a broadcast or an accumulator travels in a snapshot. */
export type SharedToken =
  /** `type` is what each update must be. */
  | { kind: "accumulator"; id: number; type?: string }
  /** A typed array is sent as its bytes, and named by `view`, so that executors can share them. */
  | { kind: "broadcast"; id: number; view?: string };
