/**
 * RDDs with no parent.
 * @module
 */
import { Buffer } from "node:buffer";
import { join } from "node:path";
import type { Batch } from "../../serde/batch.ts";
import { BatchBuilder } from "../../serde/batch_builder.ts";
import { collectClasses } from "../../serde/classes.ts";
import { encodeFrame } from "../../serde/frame.ts";
import { checkInputOptions, type InputFormat, type InputOptions, type Paths, planInput } from "../../storage/input.ts";
import { appendToFile, removeIfPresent } from "../../storage/local_file.ts";
import type { Op } from "../plan.ts";
import { sliceStart } from "../slices.ts";
import { syncFunction } from "./captured.ts";
import type { Engine } from "./engine.ts";
import { type Definition, RddNode } from "./node.ts";

/** Frames are handed to executors in payloads of about this size. */
const PAYLOAD_BYTES = 8 * 1024 * 1024;
const STREAM_PARTITION_BYTES = 16 * 1024 * 1024;

function source(engine: Engine, numPartitions: () => number, definition: Omit<Definition, "link">): RddNode {
  return new RddNode(engine, { ...definition, link: () => ({ numPartitions: numPartitions(), dependencies: [] }) });
}

/** The integers of a range. */
export function rangeSource(engine: Engine, start: number, end: number, step: number, partitions: number): RddNode {
  const count = Math.max(0, Math.ceil((end - start) / step));
  return source(engine, () => partitions, { name: "range", op: { kind: "range", start, step, count } });
}

/** Splits `items` into runs of about {@link PAYLOAD_BYTES}. */
function inPayloads<T extends { length: number }>(items: readonly T[]): T[][] {
  const runs: T[][] = [];
  let room = 0;
  for (const item of items) {
    if (room <= 0) {
      runs.push([]);
      room = PAYLOAD_BYTES;
    }
    runs.at(-1)!.push(item);
    room -= item.length;
  }
  return runs;
}

/** A copy of `records`, which the driver holds encoded. */
export function collectionSource(
  engine: Engine,
  name: string,
  records: readonly unknown[],
  partitions: number,
): RddNode {
  const slices: Uint8Array[][] = [];
  const classes = collectClasses(() => {
    const builder = new BatchBuilder(engine.settings.batchRows);
    for (let slice = 0, at = 0; slice < partitions; slice++) {
      const frames: Uint8Array[] = slices[slice] = [];
      for (const end = sliceStart(slice + 1, partitions, records.length); at < end;) {
        builder.push(records[at++]);
        if (builder.full || at === end) frames.push(encodeFrame(builder.finish()));
      }
    }
  });
  const op: Op & { kind: "payloads" } = { kind: "payloads", ids: [] };
  op.ids = slices.map((frames) => inPayloads(frames).map((run) => engine.holdPayload(op, concatenate(run))));
  return source(engine, () => partitions, { name, op, classes });
}

/** Frames as one run of bytes with a buffer of its own. */
export function concatenate(frames: readonly Uint8Array[]): Uint8Array {
  return frames.length === 1 ? frames[0] : new Uint8Array(Buffer.concat(frames));
}

/**
 * A stream's records. The first action copies them to a file, as a lost partition must be readable again.
 * Unless a count is `given`, a long stream gets more partitions than usual, so that each fits in memory.
 */
export function streamSource(engine: Engine, records: AsyncIterable<unknown>, given?: number): RddNode {
  const op: Op & { kind: "payloads" } = { kind: "payloads", ids: [] }, classes: object[] = [];
  let loading: Promise<void> | undefined, partitions = given ?? NaN;

  async function spool(): Promise<void> {
    const path = join(engine.driver.directory, `stream-${node.id}`), frames: { offset: number; length: number }[] = [];
    engine.cleaner.whenUnreachable(op, remover(path));
    const least = given ?? engine.parallelism;
    let offset = 0;
    for await (const batch of batchesOf(records, engine, least, classes)) {
      frames.push({ offset, length: appendToFile(path, [encodeFrame(batch)]) });
      offset += frames.at(-1)!.length;
    }
    partitions = given ?? Math.max(least, Math.ceil(offset / STREAM_PARTITION_BYTES));
    op.ids = Array.from({ length: partitions }, (_, slice) => {
      const [from, to] = [slice, slice + 1].map((index) => sliceStart(index, partitions, frames.length));
      return inPayloads(frames.slice(from, to)).map((run) =>
        engine.holdPayload(op, {
          path,
          offset: run[0].offset,
          length: run.reduce((sum, { length }) => sum + length, 0),
        })
      );
    });
  }

  const node = source(engine, () => partitions, {
    name: "fromStream",
    op,
    classes,
    measure: given === undefined ? () => loading ??= spool() : undefined,
    load: (run) => run.unlessCancelled(loading ??= spool()),
  });
  return node;
}

function remover(path: string): () => void {
  return () => removeIfPresent(path);
}

/** Batches start small and grow, so that a short stream still spreads over its partitions. */
async function* batchesOf(
  records: AsyncIterable<unknown>,
  engine: Engine,
  partitions: number,
  classes: object[],
): AsyncGenerator<Batch> {
  const builder = new BatchBuilder(engine.settings.batchRows);
  let seen = 0;
  for await (const record of records) {
    if (typeof record !== "object") builder.push(record);
    else for (const type of collectClasses(() => builder.push(record))) if (!classes.includes(type)) classes.push(type);
    if (builder.length * 64 * partitions >= ++seen || builder.full) yield builder.finish();
    engine.checkRunning();
  }
  if (builder.length > 0) yield builder.finish();
}

/** The records of files, which are listed at the first action. */
export function fileSource(
  engine: Engine,
  name: string,
  format: InputFormat,
  paths: Paths,
  given: InputOptions = {},
  partitions?: number,
): RddNode {
  checkInputOptions(format, given);
  const { onError, ...rest } = given, handled = typeof onError === "function";
  const options: InputOptions = structuredClone(handled ? rest : given);
  const op: Op & { kind: "files" } = { kind: "files", format, partitions: [], options };
  if (handled) op.onError = syncFunction(`${name}: onError`, onError);
  const listed = Array.isArray(paths) ? [...paths] : paths;
  let count = NaN;
  return source(engine, () => count, {
    name,
    op,
    async measure(): Promise<void> {
      if (!Number.isNaN(count)) return;
      const found = await planInput(format, listed, { ...options, onError }, {
        partitions,
        parallelism: engine.parallelism,
      });
      if (Number.isNaN(count)) count = (op.partitions = found).length;
    },
  });
}
