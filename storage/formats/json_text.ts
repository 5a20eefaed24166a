import { KindlingError } from "../../core/errors.ts";

const { rawJSON } = JSON as unknown as { rawJSON(text: string): unknown };

/** Whether `JSON.stringify` would keep all of a value. Checking first is much faster than a replacer. */
function isPlain(value: unknown, depth: number): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object") return typeof value === "string" || typeof value === "boolean" || value === undefined;
  if (value === null) return true;
  if (depth > 100) return false;
  if (Array.isArray(value)) {
    for (let i = 0; i < value.length; i++) if (!isPlain(value[i], depth + 1)) return false;
    return true;
  }
  if (value.constructor !== Object) return value instanceof Date;
  for (const key in value) if (!isPlain((value as Record<string, unknown>)[key], depth + 1)) return false;
  return true;
}

function replace(key: string, value: unknown): unknown {
  if (typeof value === "bigint") return rawJSON(String(value));
  // As Spark writes them.
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  if (typeof value === "function" || typeof value === "symbol" || value instanceof Promise) {
    throw new KindlingError(`Cannot save ${Deno.inspect(value)}${key && ` in "${key}"`} as JSON`);
  }
  if (value instanceof Map) {
    return value.keys().every((key) => typeof key === "string") ? Object.fromEntries(value) : [...value];
  }
  if (value instanceof Set || ArrayBuffer.isView(value)) return Array.from(value as Iterable<unknown>);
  return value instanceof RegExp ? String(value) : value;
}

/** A value as JSON, keeping what `JSON.stringify` drops or refuses: bigints, NaN, maps, sets and typed arrays. */
export function toJson(value: unknown): string {
  return (isPlain(value, 0) ? JSON.stringify(value) : JSON.stringify(value, replace)) ?? "null";
}

/** A reviver for `JSON.parse`, which is given the text of each primitive. */
export type Reviver = (key: string, value: unknown, context: { source: string }) => unknown;

/** Parses JSON. An integer whose digits a number would change, such as a 64-bit id, is what `long` makes of them. */
export function fromJson(text: string, long: (digits: string) => unknown = BigInt): unknown {
  return hasLongDigits(text) ? JSON.parse(text, reviverOf(long)) : JSON.parse(text);
}

function reviverOf(long: (digits: string) => unknown): Parameters<JSON["parse"]>[1] {
  const revive: Reviver = (_key, value, { source }) => isLongInteger(value, source) ? long(source) : value;
  return revive as Parameters<JSON["parse"]>[1];
}

/** A copy of a value that `JSON.stringify` writes as {@linkcode toJson} does. */
export function asJson(value: unknown): unknown {
  return fromJson(toJson(value), rawJSON);
}

/** Whether `value` was read from the digits of an integer, and has changed them. */
export function isLongInteger(value: unknown, source: string): boolean {
  return typeof value === "number" && /^-?\d{16,}$/.test(source) && String(value) !== source;
}

/** Whether 16 digits stand in a row, other than after a point or a quote. Such a run covers one of every 16th place. */
export function hasLongDigits(text: string): boolean {
  for (let at = 15; at < text.length; at += 16) {
    if (!isDigit(text, at)) continue;
    let start = at;
    while (start > 0 && isDigit(text, start - 1)) start--;
    while (at + 1 < text.length && isDigit(text, at + 1)) at++;
    if (at - start >= 15 && text[start - 1] !== "." && text[start - 1] !== '"') return true;
  }
  return false;
}

function isDigit(text: string, at: number): boolean {
  const code = text.charCodeAt(at);
  return code >= 48 && code <= 57;
}
