/**
 * Growing storage for the values of one kind in a column.
 * @module
 */
import { SHORTEST_SLICE } from "./detach.ts";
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
  #values: string[] = [];
  #possibleSlices = 0;
  /** The values before those, joined into a few strings, and where each value ends. */
  #joined: string[] = [];
  #ends: number[] = [];

  constructor(readonly kind: "string" | "bigint", private readonly meter: Meter) {}

  get length(): number {
    return this.#ends.length + this.#values.length;
  }

  push(value: string): void {
    this.#values.push(value);
    this.meter.bytes += value.length;
    if (value.length >= SHORTEST_SLICE && (++this.#possibleSlices & 63) === 0) this.#join();
  }

  freeze(leaves: Leaf[]): Shape {
    const values = this.#values, start = this.#ends.length, offsets = allocateLeaf(Int32Array, this.length + 1);
    if (start > 0) offsets.set(this.#ends, 1);
    for (let i = 0; i < values.length; i++) offsets[start + i + 1] = offsets[start + i] + values[i].length;
    leaves.push(offsets, (start > 0 ? this.#joined.splice(0).concat(values) : values).join(""));
    this.#values = [];
    this.#ends.length = 0;
    return this.kind === "string" ? ["string"] : ["bigint"];
  }

  /** A slice holds its whole line in memory, unseen by the budget, until it is copied out. */
  #join(): void {
    let end = this.#ends.at(-1) ?? 0;
    for (const value of this.#values) this.#ends.push(end += value.length);
    this.#joined.push(this.#values.join(""));
    this.#values = [];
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
