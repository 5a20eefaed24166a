/**
 * How a batch's records lie in columns. A shape is a tree, and its leaves' data follow in depth-first order.
 * Object files and checkpoints store shapes, so a kind may be added but never changed.
 * @module
 */

/** The data of one column. */
export type Leaf = Int32Array | Float64Array | Uint8Array | string;

/** The typed arrays that have a column of their own, by name. */
export const TYPED_ARRAYS = {
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
} as const;

/** What a run of bytes holds: a typed array, or a value in the graph encoding. */
export type BytesKind = keyof typeof TYPED_ARRAYS | "graph";

/** What a run of items is rebuilt as. A `dict` is a plain object whose keys vary from record to record. */
export type SequenceKind = "list" | "set" | "map" | "dict";

/** A layout. "Offsets" are an `Int32Array` one longer than the column: row i spans offsets i to i + 1. */
export type Shape =
  /** No data. */
  | ["null"]
  | ["undefined"]
  /** One number a row. */
  | ["int32"]
  | ["float64"]
  | ["boolean"]
  | ["date"]
  /** Offsets, then the text of all rows. */
  | ["string"]
  | ["bigint"]
  /** Offsets, then the bytes of all rows. */
  | ["bytes", BytesKind]
  /** A column for each position. */
  | ["tuple", Shape[]]
  /** Arrays of one length, whose items share a column. */
  | ["fixed", number, Shape]
  /** Offsets, then a column of items, or one of keys and one of values. */
  | ["sequence", SequenceKind, Shape[]]
  /** A class id or null, the keys, and a column for each. */
  | ["object", string | null, string[], Shape[]]
  /** Each row's variant as a byte, its place in that variant as an int32, then the variants. */
  | ["union", Shape[]];
