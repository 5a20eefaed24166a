/**
 * Growing storage for the values of one kind in a column.
 * @module
 */
import type { BytesKind, Leaf, Shape } from "./shape.ts";
import { allocateLeaf } from "./slab.ts";

/** What the columns of one builder hold together. */
export interface Meter {
  /** About the size of the values pushed since the last batch. */
  bytes: number;
  /** The number of columns made so far. */
  columns: number;
}

/** The values of one kind in a column. */
export interface Lane {
  /** Variants of a union are put in this order, so that batches of like records get one shape. */
  readonly kind: string;
  /** The number of whole values held. */
  readonly length: number;
  /** Appends the lane's data to `leaves`, empties the lane, and gives its layout. */
  freeze(leaves: Leaf[]): Shape;
}

/** Counts nulls, or undefineds. */
export class ConstantLane implements Lane {
  length = 0;

  constructor(readonly kind: "null" | "undefined") {}

  freeze(): Shape {
    this.length = 0;
    return this.kind === "null" ? ["null"] : ["undefined"];
  }
}

/** Numbers, and what is stored as a number. */
export class NumberLane implements Lane {
  length = 0;
  // Starting with a fraction keeps the array unboxed, and its type the same in every lane.
  readonly #values: number[] = [0.5];

  constructor(readonly kind: "number" | "boolean" | "date") {}

  push(value: number): void {
    this.#values[this.length++] = value;
  }

  freeze(leaves: Leaf[]): Shape {
    const values = this.#values, length = this.length;
    this.length = 0;
    if (this.kind === "boolean") {
      const flags = allocateLeaf(Uint8Array, length);
      for (let i = 0; i < length; i++) flags[i] = values[i];
      leaves.push(flags);
      return ["boolean"];
    }
    const ints = this.kind === "number" && asInt32(values, length);
    leaves.push(ints || asFloat64(values, length));
    return ints ? ["int32"] : this.kind === "date" ? ["date"] : ["float64"];
  }
}

function isInt32(value: number): boolean {
  return (value | 0) === value && (value !== 0 || 1 / value > 0);
}

function asInt32(values: number[], length: number): Int32Array | undefined {
  if (!isInt32(values[0])) return undefined;
  const out = allocateLeaf(Int32Array, length);
  for (let i = 0; i < length; i++) {
    if (!isInt32(values[i])) return undefined;
    out[i] = values[i];
  }
  return out;
}

function asFloat64(values: number[], length: number): Float64Array {
  const out = allocateLeaf(Float64Array, length);
  for (let i = 0; i < length; i++) out[i] = values[i];
  return out;
}

/** Strings, and what is stored as a string. */
export class StringLane implements Lane {
  #offsets = [0];
  /** The text so far: runs that were joined, and the latest values. */
  #joined: string[] = [];
  #recent: string[] = [];

  constructor(readonly kind: "string" | "bigint", private readonly meter: Meter) {}

  get length(): number {
    return this.#offsets.length - 1;
  }

  push(value: string): void {
    this.#offsets.push(this.#offsets[this.length] + value.length);
    // A value may be a slice that holds a long line in memory, unseen by the budget. Joining copies it out.
    if (this.#recent.push(value) === 64) {
      this.#joined.push(this.#recent.join(""));
      this.#recent = [];
    }
    this.meter.bytes += value.length;
  }

  freeze(leaves: Leaf[]): Shape {
    const offsets = allocateLeaf(Int32Array, this.#offsets.length);
    offsets.set(this.#offsets);
    leaves.push(offsets, this.#joined.concat(this.#recent).join(""));
    this.#offsets = [0];
    this.#joined = [];
    this.#recent = [];
    return this.kind === "string" ? ["string"] : ["bigint"];
  }
}

/** Runs of bytes. */
export class BytesLane implements Lane {
  #offsets = [0];
  #bytes = new Uint8Array(0);

  constructor(readonly kind: BytesKind, private readonly meter: Meter) {}

  get length(): number {
    return this.#offsets.length - 1;
  }

  push(bytes: Uint8Array): void {
    const start = this.#offsets[this.length], end = start + bytes.length;
    if (end > this.#bytes.length) {
      this.#bytes = new Uint8Array(this.#bytes.buffer.transfer(Math.max(end, 2 * start)));
    }
    this.#bytes.set(bytes, start);
    this.#offsets.push(end);
    this.meter.bytes += bytes.length;
  }

  freeze(leaves: Leaf[]): Shape {
    leaves.push(new Int32Array(this.#offsets), new Uint8Array(this.#bytes.buffer.transfer(this.#offsets[this.length])));
    this.#offsets = [0];
    this.#bytes = new Uint8Array(0);
    return ["bytes", this.kind];
  }
}
