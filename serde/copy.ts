import { setOwn } from "../core/fields.ts";
import { classIdOf } from "./classes.ts";
import { fieldsAreAll, isPlainArray } from "./column.ts";
import { detachAll } from "./detach.ts";
import { decodeGraph, encodeGraph } from "./graph.ts";

const MAX_DEPTH = 32;
const TOO_DEEP = Symbol("too deep");

/**
 * A deep copy of a record, for whatever the engine keeps while user code runs on.
 * What is not data is left as it is, to be refused only if it must be stored.
 */
export function copyValue<T>(value: T): T {
  return typeof value === "object" && value !== null ? copyRoot(value) as T : value;
}

function copyRoot(value: object): unknown {
  try {
    return copyObject(value, 0);
  } catch (error) {
    if (error !== TOO_DEEP) throw error;
    return copyWhole(value);
  }
}

function copyWhole(value: object): unknown {
  try {
    return decodeGraph(encodeGraph(value));
  } catch {
    return value;
  }
}

function copyItem(value: unknown, depth: number): unknown {
  return typeof value === "object" && value !== null ? copyObject(value, depth + 1) : value;
}

function copyObject(value: object, depth: number): unknown {
  if (depth > MAX_DEPTH) throw TOO_DEEP;
  if (isPlainArray(value)) {
    const copy = value.slice();
    // `findIndex` reads without a keyed load of its own, which would make V8 box the numbers in users' arrays.
    for (let i = copy.findIndex(isObject); i >= 0 && i < copy.length; i++) {
      if (isObject(copy[i])) copy[i] = copyObject(copy[i] as object, depth + 1);
    }
    return copy;
  }
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.prototype) {
    const copy: Record<string, unknown> = { ...value };
    for (const key in copy) {
      const field = copy[key];
      if (isObject(field)) setOwn(copy, key, copyObject(field, depth + 1));
    }
    return copy;
  }
  if (prototype === Date.prototype) return new Date((value as Date).getTime());
  if (prototype === Set.prototype) return new Set(Array.from(value as Set<unknown>, (item) => copyItem(item, depth)));
  if (prototype === Map.prototype) return new Map(copyObject([...value as Map<unknown, unknown>], depth) as []);
  if (ArrayBuffer.isView(value) && Object.getPrototypeOf(prototype) === TYPED_ARRAY) {
    return (value as Uint8Array).slice();
  }

  const keys = Object.keys(value);
  if (!fieldsAreAll(value, prototype, keys) || classIdOf(prototype) === undefined) return copyWhole(value);
  const copy = Object.create(prototype);
  for (const key of keys) copy[key] = copyItem((value as Record<string, unknown>)[key], depth);
  return copy;
}

const TYPED_ARRAY: object = Object.getPrototypeOf(Uint8Array.prototype);

function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

/** A copy of a value to keep for long. */
export function retain<T>(value: T): T {
  return detachAll(copyValue(value));
}
