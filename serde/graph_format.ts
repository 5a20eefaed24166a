import { Buffer } from "node:buffer";
import { ValueMap } from "../core/value_map.ts";

/** What a value starts with, the fields that follow, and after "later" a container's contents. Only ever append. */
export enum Tag {
  Undefined,
  Null,
  False,
  True,
  /** A count. */
  Natural,
  /** Eight bytes. */
  Double,
  /** Its hexadecimal digits as a string, after any minus sign. */
  BigInt,
  /** A count, and a byte for each character. */
  Latin1,
  /** A count, and two bytes for each code unit. */
  Utf16,
  /** The number of an earlier object. */
  Reference,
  /** A shape's number; for a new shape its prototype, a count and the keys. Later a value for each key. */
  Object,
  /** A count. Later the elements. */
  Array,
  /** A count, and four bytes for each element. */
  Integers,
  /** A count, and eight bytes for each element. */
  Doubles,
  /** The length of an array whose elements come as properties of `Detailed`. */
  Sparse,
  /** A count. Later keys and values in turn. */
  Map,
  /** A count. Later the members. */
  Set,
  /** The time as a value. */
  Date,
  /** Source, flags and `lastIndex` as values. */
  RegExp,
  /** A count and the bytes. */
  ArrayBuffer,
  /** A place in `VIEWS`, a count and the bytes. */
  View,
  /** A place in `VIEWS`, then buffer, offset and length as values. */
  SharedView,
  /** The primitive inside. */
  Boxed,
  /** An error with no properties. */
  Error,
  /** An object with no properties. */
  Blank,
  /** An object. Later its prototype, its `Integrity`, a count and for each property key, flags, value. */
  Detailed,
  /** The prototype of a class, by its id. */
  Class,
  /** The prototype of one of the runtime's classes, by its name in `BUILT_INS`. */
  BuiltIn,
  /** In captured data only: the number of something that travels apart, such as a function. */
  Link,
}

/** The flags of a property of `Tag.Detailed`. An accessor has a getter and a setter in place of a value. */
export enum Flag {
  Enumerable = 1,
  Writable = 2,
  Configurable = 4,
  Accessor = 8,
}

/** Whether an object takes new properties, and if not whether it is frozen too. */
export enum Integrity {
  Open,
  Closed,
  Frozen,
}

/** The kinds of view, by their stored number. */
export const VIEWS = [
  Uint8Array,
  Int8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float16Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
  DataView,
] as const;

const ERRORS = [Error, AggregateError, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const OTHERS = [Object, Array, Map, Set, Date, RegExp, ArrayBuffer, Buffer, Number, String, Boolean, BigInt];

/** The prototypes of the runtime's and the engine's classes whose instances can be kept, by their stored name. */
export const BUILT_INS: ReadonlyMap<string, object> = new Map([
  ...[...OTHERS, ...VIEWS, ...ERRORS, ValueMap].map((type): [string, object] => [type.name, type.prototype]),
  ...Object.entries(Deno.errors).map(([name, type]): [string, object] => [`Deno.${name}`, type.prototype]),
]);
