/**
 * The natural order of keys. Two keys are equal exactly when neither comes first.
 * @module
 */
import { describe } from "./describe.ts";
import { KindlingError } from "./errors.ts";

/** The kinds of key, in their order. */
export const Kind = {
  null: 0,
  undefined: 1,
  boolean: 2,
  number: 3,
  bigint: 4,
  string: 5,
  date: 6,
  array: 7,
  typedArray: 8,
  object: 9,
  map: 10,
  set: 11,
  regExp: 12,
} as const;

/** The kind of a key. Throws for what has no value to compare, such as a function. */
export function kindOf(key: unknown): number {
  if (typeof key === "number") return Kind.number;
  if (typeof key === "string") return Kind.string;
  if (Array.isArray(key)) return Kind.array;
  if (key === null) return Kind.null;
  if (key === undefined) return Kind.undefined;
  if (typeof key === "boolean") return Kind.boolean;
  if (typeof key === "bigint") return Kind.bigint;
  if (key instanceof Date) return Kind.date;
  if (typeof key === "object") {
    if (Object.getPrototypeOf(key) === Object.prototype) return Kind.object;
    if (ArrayBuffer.isView(key) && "length" in key) return Kind.typedArray;
    if (key instanceof Map) return Kind.map;
    if (key instanceof Set) return Kind.set;
    if (key instanceof RegExp) return Kind.regExp;
    if (Object.prototype.toString.call(key) === "[object Object]") return Kind.object;
  }
  const type = typeof key === "object" ? key.constructor?.name : typeof key;
  throw new KindlingError(`A ${type} can't be a key, as keys are compared by value: ${describe(key)}. Use plain data.`);
}

const MAX_DEPTH = 200;

/** Throws if a walk over a key has gone too deep. */
export function checkKeyDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw new KindlingError(`A key contains itself, or is nested over ${MAX_DEPTH} deep.`);
}

/** Negative if `a` comes before `b`, positive if after, and 0 if they are the same key. */
export function compareKeys(a: unknown, b: unknown): number {
  if (typeof a === "string" && typeof b === "string") return a < b ? -1 : a === b ? 0 : 1;
  if (typeof a === "number" && typeof b === "number") return compareNumbers(a, b);
  return compareOthers(a, b);
}

/** Whether two keys are equal by value. */
export function keysEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return a !== a && b !== b;
  if (Array.isArray(a) && Array.isArray(b)) {
    if (a.length !== b.length) return false;
    for (let i = 0; i < a.length; i++) if (!keysEqual(a[i], b[i])) return false;
    return true;
  }
  if (kindOf(a) !== Kind.object || kindOf(b) !== Kind.object) return compareOthers(a, b) === 0;
  const names = Object.keys(a), others = Object.keys(b);
  if (names.length !== others.length || className(a) !== className(b)) return false;
  return names.every((name, i) =>
    (name === others[i] || Object.hasOwn(b, name)) && keysEqual((a as Fields)[name], (b as Fields)[name])
  );
}

type Fields = Record<string, unknown>;

function compareNumbers(a: number, b: number): number {
  return a < b ? -1 : a > b ? 1 : a === b ? 0 : Number(a !== a) - Number(b !== b);
}

function compareOthers(a: unknown, b: unknown): number {
  const kind = kindOf(a), difference = kind - kindOf(b);
  if (difference !== 0) return difference;
  switch (kind) {
    case Kind.array:
      return compareItems(a as unknown[], b as unknown[]);
    case Kind.date:
      return compareNumbers((a as Date).getTime(), (b as Date).getTime());
    case Kind.typedArray:
      return compareKeys(typedArrayName(a), typedArrayName(b)) || compareItems(a as Uint8Array, b as Uint8Array);
    case Kind.object:
      return compareKeys(className(a as object), className(b as object)) || compareFields(a as Fields, b as Fields);
    case Kind.map:
    case Kind.set:
      return compareItems(sortedItems(a as Set<unknown>), sortedItems(b as Set<unknown>));
    case Kind.regExp:
      return compareKeys(String(a), String(b));
    default:
      return a === b ? 0 : (a as bigint) < (b as bigint) ? -1 : 1;
  }
}

function compareItems(a: ArrayLike<unknown>, b: ArrayLike<unknown>): number {
  for (let i = 0, length = Math.min(a.length, b.length); i < length; i++) {
    const order = compareKeys(a[i], b[i]);
    if (order !== 0) return order;
  }
  return a.length - b.length;
}

function compareFields(a: Fields, b: Fields): number {
  const names = sortedNames(a), others = sortedNames(b);
  for (let i = 0, length = Math.min(names.length, others.length); i < length; i++) {
    const order = compareKeys(names[i], others[i]) || compareKeys(a[names[i]], b[names[i]]);
    if (order !== 0) return order;
  }
  return names.length - others.length;
}

let lastNames: string[] = [], lastSorted: string[] = [];

/** An object's keys in order. Keys of one job mostly have the same fields, so the last answer is kept. */
export function sortedNames(object: Fields): string[] {
  const names = Object.keys(object);
  if (names.length !== lastNames.length || names.some((name, i) => name !== lastNames[i])) {
    lastNames = names;
    lastSorted = names.toSorted();
  }
  return lastSorted;
}

/** The items of a set, or the entries of a map, in their natural order, each in an array of its own. */
export function sortedItems(items: Iterable<unknown>): unknown[] {
  return Array.from(items, (item) => [item]).sort(compareKeys); // Wrapped, as `sort` puts undefined last unasked.
}

/** The type of a typed array, which is part of its value. */
export function typedArrayName(array: unknown): string {
  return (array as Uint8Array)[Symbol.toStringTag];
}

/** An object's class. By name, since each shipped copy of a class has a prototype of its own. */
export function className(object: object): string {
  const prototype = Object.getPrototypeOf(object);
  return prototype === Object.prototype || prototype === null ? "" : prototype.constructor?.name ?? "";
}
