/**
 * A batch as bytes, for shuffles, spills, caches, results and object files. All numbers are little-endian.
 *
 * A frame is the body's length (u32), a CRC32 of all that follows it (u32), a byte that is 1 if the body is
 * compressed with zstd, and the body. The body is the number of records (u32), then the shape as JSON and each leaf.
 * Each of those is a type byte, a length in bytes (u32) and the data.
 * @module
 */
import { Buffer } from "node:buffer";
import { crc32, zstdCompressSync, zstdDecompressSync } from "node:zlib";
import { DamagedDataError } from "../core/errors.ts";
import { Batch } from "./batch.ts";
import type { Leaf } from "./shape.ts";
import { allocateLeaf, type LeafType } from "./slab.ts";

/** The bytes before a frame's body. */
const FRAME_HEADER_BYTES = 9;
const LEAF_HEADER_BYTES = 5;
/** Text is UTF-8, unless it has a lone surrogate. */
const [INT32, FLOAT64, BYTES, UTF8, UTF16] = [0, 1, 2, 3, 4];
const NUMBERS: LeafType<Exclude<Leaf, string>>[] = [Int32Array, Float64Array, Uint8Array];
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

function typeOf(leaf: Leaf): number {
  if (typeof leaf === "string") return leaf.isWellFormed() ? UTF8 : UTF16;
  return leaf instanceof Int32Array ? INT32 : leaf instanceof Float64Array ? FLOAT64 : BYTES;
}

function byteLength(leaf: Leaf, type: number): number {
  return typeof leaf !== "string" ? leaf.byteLength : type === UTF8 ? Buffer.byteLength(leaf) : 2 * leaf.length;
}

function decodeLeaf(type: number, stored: Uint8Array): Leaf {
  if (type === UTF8) return decoder.decode(stored);
  if (type === UTF16) return Buffer.from(stored).toString("utf16le");
  const Type = NUMBERS[type], leaf = allocateLeaf(Type, stored.length / Type.BYTES_PER_ELEMENT);
  new Uint8Array(leaf.buffer, leaf.byteOffset, stored.length).set(stored);
  return leaf;
}

function u32(bytes: Uint8Array, at: number): number {
  return (bytes[at] | bytes[at + 1] << 8 | bytes[at + 2] << 16 | bytes[at + 3] << 24) >>> 0;
}

/** The frame of a batch. It has a buffer of its own, which may be transferred. */
export function encodeFrame(batch: Batch, compress = false): Uint8Array {
  const leaves = [batch.shape, ...batch.leaves], types = leaves.map(typeOf);
  const lengths = leaves.map((leaf, n) => byteLength(leaf, types[n]));
  let at = FRAME_HEADER_BYTES + 4;
  let frame = Buffer.allocUnsafeSlow(lengths.reduce((sum, length) => sum + LEAF_HEADER_BYTES + length, at));
  frame.writeUInt32LE(batch.length, FRAME_HEADER_BYTES);
  for (let n = 0; n < leaves.length; at += lengths[n++]) {
    const leaf = leaves[n], length = lengths[n];
    frame[at] = types[n];
    at = frame.writeUInt32LE(length, at + 1);
    if (typeof leaf !== "string") frame.set(new Uint8Array(leaf.buffer, leaf.byteOffset, length), at);
    else if (types[n] === UTF8) encoder.encodeInto(leaf, new Uint8Array(frame.buffer, frame.byteOffset + at, length));
    else frame.write(leaf, at, length, "utf16le");
  }
  if (compress) {
    const body = zstdCompressSync(frame.subarray(FRAME_HEADER_BYTES));
    frame = Buffer.allocUnsafeSlow(FRAME_HEADER_BYTES + body.length);
    frame.set(body, FRAME_HEADER_BYTES);
  }
  frame[8] = compress ? 1 : 0;
  frame.writeUInt32LE(frame.length - FRAME_HEADER_BYTES, 0);
  frame.writeUInt32LE(crc32(frame.subarray(8)), 4);
  return new Uint8Array(frame.buffer, frame.byteOffset, frame.length);
}

/** The length of the whole frame whose header starts at `at`. */
export function frameLength(bytes: Uint8Array, at = 0): number {
  return FRAME_HEADER_BYTES + u32(bytes, at);
}

/** The checksum that a frame carries. */
export function frameChecksum(frame: Uint8Array): number {
  return u32(frame, 4);
}

/** Mixes `stamp` into a frame's checksum, so that it decodes only with the same stamp. */
export function stampFrame(frame: Uint8Array, stamp: number): void {
  for (let i = 0; i < 4; i++) frame[4 + i] ^= stamp >>> 8 * i;
}

/** The batch in a frame. It shares no memory with `frame`. Throws {@link DamagedDataError} if any bit is wrong. */
export function decodeFrame(frame: Uint8Array, stamp = 0): Batch {
  if (frame.length <= FRAME_HEADER_BYTES || frame.length !== frameLength(frame)) {
    throw new DamagedDataError("A frame has the wrong length");
  }
  if (crc32(frame.subarray(8)) ^ stamp ^ frameChecksum(frame)) throw new DamagedDataError("A frame fails its checksum");
  const stored = frame.subarray(FRAME_HEADER_BYTES);
  const body = frame[8] ? zstdDecompressSync(stored) : stored;
  const leaves: Leaf[] = [];
  for (let at = 4; at < body.length;) {
    const type = body[at], start = at + LEAF_HEADER_BYTES;
    at = start + u32(body, at + 1);
    leaves.push(decodeLeaf(type, new Uint8Array(body.buffer, body.byteOffset + start, at - start)));
  }
  return new Batch(u32(body, 0), leaves.shift() as string, leaves);
}

/** Finds the frames in bytes that arrive in pieces of any size. */
export class FrameSplitter {
  /** The start of a frame that is not yet whole. It grows as bytes come, since a damaged length may be huge. */
  #partial = new Uint8Array(0);
  #length = 0;

  /** Gives the frames that `piece` completes. Each is valid until the next is asked for. */
  *push(piece: Uint8Array): Generator<Uint8Array> {
    let at = 0;
    while (at < piece.length) {
      const left = piece.length - at;
      if (this.#length === 0 && left >= FRAME_HEADER_BYTES && left >= frameLength(piece, at)) {
        yield piece.subarray(at, at += frameLength(piece, at));
        continue;
      }
      this.#keep(piece.subarray(at, at += Math.min(left, this.#missing())));
      if (this.#missing() === 0) {
        const frame = this.#partial.subarray(0, this.#length);
        this.#length = 0;
        yield frame;
      }
    }
  }

  /** Throws {@link DamagedDataError} if the bytes ended inside a frame. */
  end(): void {
    if (this.#length > 0) throw new DamagedDataError("The data ends in the middle of a frame");
  }

  #missing(): number {
    return (this.#length < FRAME_HEADER_BYTES ? FRAME_HEADER_BYTES : frameLength(this.#partial)) - this.#length;
  }

  #keep(bytes: Uint8Array): void {
    const length = this.#length + bytes.length;
    if (length > this.#partial.length) this.#partial = new Uint8Array(this.#partial.buffer.transfer(2 * length));
    this.#partial.set(bytes, this.#length);
    this.#length = length;
  }
}

/** The batches in a run of frames that arrives in pieces of any size. */
export function* decodeFrames(pieces: Iterable<Uint8Array>): Generator<Batch> {
  const splitter = new FrameSplitter();
  for (const piece of pieces) for (const frame of splitter.push(piece)) yield decodeFrame(frame);
  splitter.end();
}
