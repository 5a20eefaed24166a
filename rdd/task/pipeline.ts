/**
 * Turns a node's partition into running loops. Steps and unions dissolve into pieces: a source, and the steps
 * between it and the consumer. Every other operator is a source that consumes its own inputs.
 * @module
 */
import { parentPartitions, type PlanDependency, type PlanNode, type PlanShuffle } from "../../core/lineage.ts";
import { Batch } from "../../serde/batch.ts";
import { SpillableBuffer } from "../../storage/spill.ts";
import type { NodeOp, Op } from "../plan.ts";
import { type Chunk, pullLoop, pushLoop, type Sink, type Step, type Stream } from "./loop.ts";
import { BatchSink } from "./sinks.ts";
import type { Task } from "./task.ts";

/** One partition of a node. */
export interface Part {
  readonly node: PlanNode;
  readonly partition: number;
  /** True to compute it although it is persisted: this is how its block is filled. */
  readonly fresh?: boolean;
}

/** Records to read: a node's partition, or a reduce partition of a shuffle. */
export type Input = Part | { readonly shuffle: PlanShuffle; readonly partition: number; readonly onMap?: () => void };

/** A source, and the steps after it in order. */
export interface Piece {
  readonly source: Input;
  readonly steps: readonly Part[];
}

/** A longer run of steps is split, as V8 won't optimise a huge function. */
const MAX_FUSED_STEPS = 64;

/** A node's operator. */
export function opOf(node: PlanNode): Op {
  return (node.op as NodeOp).op;
}

/** A node's name and the user's line. */
export function labelOf(node: PlanNode): string {
  return `${node.name} at ${node.site}`;
}

/** What `partition` of a node reads through one of its dependencies. */
export function inputsOf(task: Task, dependency: PlanDependency, partition: number): Input[] {
  if (dependency.kind === "shuffle") return [{ shuffle: dependency, partition }];
  const node = task.node(dependency.parent);
  return parentPartitions(dependency, partition).map((parent) => ({ node, partition: parent }));
}

/** The inputs of a partition, in the order of its node's dependencies. */
export function parentsOf(task: Task, { node, partition }: Part): Input[] {
  return node.dependencies.flatMap((dependency) => inputsOf(task, dependency, partition));
}

/** Whether a partition is read from its block, or stored as one. */
export function isStored({ node, fresh }: Part): boolean {
  return node.level !== undefined && !fresh;
}

/** The pieces whose records, one after the other, are those of `input`. */
export function piecesOf(task: Task, input: Input): Piece[] {
  const pieces: Piece[] = [], pending: Piece[] = [{ source: input, steps: [] }];
  for (let piece; (piece = pending.pop());) {
    const { source, steps } = piece, kind = "node" in source && !isStored(source) && opOf(source.node).kind;
    if (kind === "concat" || (kind === "step" && steps.length < MAX_FUSED_STEPS)) {
      const next = kind === "step" ? [source as Part, ...steps] : steps;
      for (const parent of parentsOf(task, source as Part).reverse()) pending.push({ source: parent, steps: next });
    } else pieces.push(piece);
  }
  return pieces;
}

/** The pieces of one partition share its steps, as a step may keep a position or a random stream. */
const madeSteps = new WeakMap<Part, Step>();

async function stepsOf(task: Task, piece: Piece): Promise<Step[]> {
  const steps: Step[] = [];
  for (const part of piece.steps) {
    if (!madeSteps.has(part)) {
      const { node, partition } = part, { step, fn } = opOf(node) as Op & { kind: "step" };
      madeSteps.set(part, { kind: step, fn: fn && await task.resolve(fn, partition), label: labelOf(node) });
    }
    steps.push(madeSteps.get(part)!);
  }
  return steps;
}

/** Runs one piece into `sink`. `open` stands in for its source. */
export async function drainPiece(task: Task, piece: Piece, sink: Sink, chunks?: Stream): Promise<void> {
  const steps = await stepsOf(task, piece), push = pushLoop(steps, sink, task);
  const take = (chunk: Chunk): boolean | undefined => {
    task.tick();
    if (!(steps.length === 0 && chunk instanceof Batch && sink.takeBatch?.(chunk))) push(chunk);
    return sink.isDone?.();
  };
  chunks ??= await task.open(piece.source);
  if (Symbol.iterator in chunks) {
    for (const chunk of chunks) if (take(chunk)) break;
  } else for await (const chunk of chunks) if (take(chunk)) break;
}

/** Runs `input` into `sink`, until either ends. */
export async function drain(task: Task, input: Input, sink: Sink): Promise<void> {
  for (const piece of piecesOf(task, input)) if (!sink.isDone?.()) await drainPiece(task, piece, sink);
}

/** Copies `input` into batches. */
export async function drainBatches(
  task: Task,
  input: Input,
  label: string,
  emit: (batch: Batch) => void,
  limit?: number,
): Promise<void> {
  const sink = new BatchSink(label, task.scope.batchRows, emit, limit);
  await drain(task, input, sink);
  sink.flush();
}

/** Copies `input` into a buffer that can spill, and be read many times. */
export async function buffer(task: Task, input: Input, label: string): Promise<SpillableBuffer> {
  const batches = new SpillableBuffer(task.scope);
  await drainBatches(task, input, label, (batch) => batches.add(batch));
  return batches;
}

type Lazy = Generator<unknown> | AsyncIterable<Iterable<unknown>>;

async function pullPiece(task: Task, piece: Piece, label: string): Promise<Lazy> {
  const pull = pullLoop(await stepsOf(task, piece), label, task), chunks = await task.open(piece.source);
  if (Symbol.iterator in chunks) {
    const records = pull(chunks);
    task.scope.defer(() => records.return(undefined));
    return records;
  }
  return (async function* () {
    for await (const chunk of chunks) yield pull([chunk]);
  })();
}

function asRuns(lazy: Lazy): Iterable<Iterable<unknown>> | AsyncIterable<Iterable<unknown>> {
  return Symbol.iterator in lazy ? [lazy] : lazy;
}

/** The records of `input` in runs, each computed as it is iterated. They come synchronously if they can. */
export async function runsOf(
  task: Task,
  input: Input,
  label: string,
): Promise<Iterable<Iterable<unknown>> | AsyncIterable<Iterable<unknown>>> {
  const pieces = piecesOf(task, input);
  if (pieces.length === 1) return asRuns(await pullPiece(task, pieces[0], label));
  return (async function* () {
    for (const piece of pieces) yield* asRuns(await pullPiece(task, piece, label));
  })();
}

/** The records of `input` for a consumer that can't wait. What comes asynchronously is buffered first. */
export async function recordsOf(task: Task, input: Input, label: string): Promise<Generator<unknown>> {
  const runs = await runsOf(task, input, label);
  if (Array.isArray(runs)) return runs[0];
  const batches = new SpillableBuffer(task.scope);
  const sink = new BatchSink(label, task.scope.batchRows, (batch) => batches.add(batch));
  await drainPiece(task, { source: input, steps: [] }, sink, runs);
  sink.flush();
  return pullLoop([], label, task)((function* () {
    yield* batches;
    batches.clear();
  })());
}
