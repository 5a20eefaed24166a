/**
 * Keeps a short string from holding the long one that it was cut from.
 * @module
 */

/** V8 copies a shorter slice of a string, and points into the parent for any other. */
export const SHORTEST_SLICE = 13;

/** A value may contain itself. */
const MAX_DEPTH = 4;

/** The same text, cut loose from any string that it is a slice of and would hold in memory. */
export function detach(text: string): string {
  return text.length < SHORTEST_SLICE ? text : (" " + text).slice(1);
}

/** Detaches the strings of a value, in place, as far as arrays and objects lead. */
export function detachAll<T>(value: T, depth = 0): T {
  if (typeof value === "string") return detach(value) as T;
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value) || depth > MAX_DEPTH) return value;
  if (Array.isArray(value)) value.forEach((item, index) => detachPart(value, index, item, depth));
  else for (const key in value) detachPart(value, key, value[key], depth);
  return value;
}

function detachPart(parent: object, key: PropertyKey, part: unknown, depth: number): void {
  if (typeof part === "object") detachAll(part, depth + 1);
  else if (typeof part === "string" && part.length >= SHORTEST_SLICE) Reflect.set(parent, key, detach(part));
}
