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
