/**
 * Operators with no parent.
 * @module
 */
import { Rows } from "../../serde/batch.ts";
import { decodeFrames } from "../../serde/frame.ts";
import type { InputOptions } from "../../storage/input.ts";
import type { Op } from "../plan.ts";
import { sliceStart } from "../slices.ts";
import type { Stream } from "./loop.ts";
import type { Part } from "./pipeline.ts";
import type { Task } from "./task.ts";

type Sized = { readonly length: number };

/** Counts chunks as the task's input. */
export function* countingInput<C extends Sized>(task: Task, chunks: Iterable<C>): Generator<C> {
  for (const chunk of chunks) {
    task.scope.metrics.inputRecords += chunk.length;
    yield chunk;
  }
}

class RangeRows extends Rows<number> {
  constructor(private readonly start: number, private readonly step: number, readonly length: number) {
    super();
  }

  get(row: number): number {
    return this.start + row * this.step;
  }
}

/** The first number of a range's partition, and how many it has. */
export function rangeSlice({ node, partition }: Part, op: Op & { kind: "range" }): [first: number, count: number] {
  const [from, to] = [partition, partition + 1].map((index) => sliceStart(index, node.numPartitions, op.count));
  return [op.start + from * op.step, to - from];
}

/** A partition of `sc.range`. */
export function readRange(task: Task, part: Part, op: Op & { kind: "range" }): Stream {
  const [first, count] = rangeSlice(part, op), rows = task.scope.batchRows;
  return countingInput(
    task,
    (function* () {
      for (let at = 0; at < count; at += rows) {
        yield new RangeRows(first + at * op.step, op.step, Math.min(rows, count - at));
      }
    })(),
  );
}

/** A partition whose records the driver holds. */
export async function readPayloads(task: Task, { partition }: Part, op: Op & { kind: "payloads" }): Promise<Stream> {
  const ids = op.ids[partition];
  const read = async (id: number): Promise<Iterable<Rows>> =>
    countingInput(task, decodeFrames([await task.services.environment.payload(id, false)]));
  if (ids.length <= 1) return ids.length === 0 ? [] : await read(ids[0]);
  return (async function* () {
    for (const id of ids) yield* await read(id);
  })();
}

/** A partition of files. */
export async function readFiles(task: Task, { partition }: Part, op: Op & { kind: "files" }): Promise<Stream> {
  const { readInput } = await import("../../storage/input.ts");
  const options: InputOptions = op.onError
    ? { ...op.options, onError: await task.resolve(op.onError, partition) }
    : op.options;
  const chunks = await readInput(op.format, op.partitions[partition], options, task.scope);
  if (Symbol.iterator in chunks) return countingInput(task, chunks);
  return (async function* () {
    for await (const chunk of chunks) yield* countingInput(task, [chunk]);
  })();
}
