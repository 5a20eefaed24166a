/**
 * An object file is `KNDL`, a version (u32, little-endian), the frames of its batches, and the frame of an empty batch.
 * @module
 */
import { Buffer } from "node:buffer";
import { DamagedDataError, KindlingError } from "../../core/errors.ts";
import type { Batch } from "../../serde/batch.ts";
import { BatchBuilder } from "../../serde/batch_builder.ts";
import { decodeFrame, decodeFrames, encodeFrame, FrameSplitter } from "../../serde/frame.ts";
import { type Steps, wait } from "../files/steps.ts";
import { readFileRange } from "../local_file.ts";
import type { Chunk, Encoder, Encoding, Sink, Source } from "./format.ts";

const VERSION = 1;
const MAGIC = "KNDL";
const HEADER = Buffer.from(`${MAGIC}${String.fromCharCode(VERSION)}\0\0\0`);

function checkHeader(path: string, header: Buffer): void {
  if (header.toString("latin1", 0, MAGIC.length) !== MAGIC) {
    throw new KindlingError(`${path} is not an object file: objectFile reads what saveAsObjectFile wrote`);
  }
  const version = header.readUInt32LE(MAGIC.length);
  if (version !== VERSION) {
    throw new KindlingError(`${path} has version ${version} of the object format, and this release reads ${VERSION}`);
  }
}

/** Reads an object file's batches. */
export function* readObjects({ file: { path }, open }: Source): Steps<Chunk> {
  const reader = open(0, Infinity);
  const frames = new FrameSplitter();
  let header = Buffer.alloc(0);
  let ended = false;
  try {
    for (let piece; (piece = yield* wait(reader.read()));) {
      const missing = HEADER.length - header.length;
      if (missing > 0) header = Buffer.concat([header, piece.subarray(0, missing)]);
      if (missing > 0 && header.length === HEADER.length) checkHeader(path, header);
      for (const frame of frames.push(piece.subarray(missing))) {
        if (ended) throw new DamagedDataError("There is data after the end marker");
        const batch = decodeFrame(frame);
        ended = batch.length === 0;
        if (!ended) yield batch;
      }
    }
    frames.end();
    if (!ended) throw new DamagedDataError("It is cut short");
  } catch (error) {
    if (!(error instanceof DamagedDataError) || error.message.startsWith(path)) throw error;
    throw new DamagedDataError(`${path} is damaged. ${error.message}`);
  } finally {
    reader.close();
  }
}

/** The batches in a local file that an {@linkcode ObjectEncoder} has just written. */
export function batchesIn(path: string): Iterable<Batch> {
  return decodeFrames(readFileRange(path, HEADER.length, Deno.statSync(path).size - HEADER.length));
}

/** Writes records as an object file. */
export class ObjectEncoder implements Encoder {
  #builder = new BatchBuilder();

  constructor(private readonly sink: Sink) {
    sink(HEADER);
  }

  add(record: unknown): number {
    const builder = this.#builder;
    const before = builder.bytes;
    builder.push(record);
    if (builder.full) this.flush();
    return builder.bytes - before;
  }

  addBatch(batch: Batch): void {
    this.flush();
    if (batch.length > 0) this.sink(encodeFrame(batch));
  }

  flush(): void {
    if (this.#builder.length > 0) this.sink(encodeFrame(this.#builder.finish()));
  }

  end(): void {
    this.flush();
    this.sink(encodeFrame(this.#builder.finish()));
  }
}

/** Writes object files. The builder decides when a batch is full. */
export const objectEncoding: Encoding = { open: (sink) => new ObjectEncoder(sink), flushBytes: Infinity };
