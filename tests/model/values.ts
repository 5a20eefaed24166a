/**
 * The documented meaning of "the same record", "the same key" and "comes first", written apart from the engine's.
 * @module
 */

/** A text that two records share only if they are the same to the bit, classes and the order of fields included. */
export function bitsOf(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (value instanceof Date) return `Date(${value.getTime()})`;
  if (value instanceof RegExp) return String(value);
  const items = Symbol.iterator in value ? value as Iterable<unknown> : Object.entries(value);
  return `${Array.isArray(value) ? "" : classOf(value)}[${Array.from(items, bitsOf)}]`;
}

function classOf(value: object): string {
  return Object.getPrototypeOf(value)?.constructor.name ?? "null";
}

/** A key as nested arrays of numbers, bigints and strings, which compare item by item. */
type Form = (Form | number | bigint | string)[];

function formOf(key: unknown): Form {
  if (key === null || key === undefined) return [key === null ? 0 : 1];
  if (typeof key === "boolean") return [2, Number(key)];
  if (typeof key === "number") return Number.isNaN(key) ? [3, 1] : [3, 0, key + 0];
  if (typeof key === "bigint") return [4, key];
  if (typeof key === "string") return [5, key];
  if (key instanceof Date) return [6, formOf(key.getTime())];
  if (Array.isArray(key)) return [7, key.map(formOf)];
  if (ArrayBuffer.isView(key)) return [8, classOf(key), Array.from(key as Uint8Array, formOf)];
  if (key instanceof Map) return [10, Array.from(key, formOf).sort(compareForms)];
  if (key instanceof Set) return [11, Array.from(key, formOf).sort(compareForms)];
  if (key instanceof RegExp) return [12, String(key)];
  const name = classOf(key), fields = Object.entries(key).map(formOf).sort(compareForms);
  return [9, name === "Object" ? "" : name, fields];
}

function compareForms(a: Form[0], b: Form[0]): number {
  if (!Array.isArray(a) || !Array.isArray(b)) return a < b ? -1 : a > b ? 1 : 0;
  for (let at = 0; at < a.length && at < b.length; at++) {
    const order = compareForms(a[at], b[at]);
    if (order !== 0) return order;
  }
  return Math.sign(a.length - b.length);
}

function textOf(form: Form[0]): string {
  return Array.isArray(form)
    ? `[${form.map(textOf)}]`
    : typeof form === "string"
    ? `${form.length}"${form}`
    : `${form}`;
}

/** A text that two keys share exactly when they are equal. */
export function idOf(key: unknown): string {
  return textOf(formOf(key));
}

/** -1 if `a` comes first, 1 if `b` does, and 0 if they are the same key. */
export function orderOf(a: unknown, b: unknown): number {
  return compareForms(formOf(a), formOf(b));
}

/** `items` in the order of their keys. Those with equal keys stay in their order. */
export function sortedBy<T>(items: readonly T[], keyOf: (item: T) => unknown, ascending = true): T[] {
  return items.map((item) => ({ item, form: formOf(keyOf(item)) }))
    .sort((a, b) => ascending ? compareForms(a.form, b.form) : compareForms(b.form, a.form))
    .map(({ item }) => item);
}

/** A number from 0 to 9972 that equal keys share. */
export function digestOf(key: unknown): number {
  const id = idOf(key);
  let digest = 0;
  for (let at = 0; at < id.length; at++) digest = (digest * 31 + id.charCodeAt(at)) % 9973;
  return digest;
}

/** Throws at the first difference, which a diff of thousands of records would bury. */
export function assertSameTexts(actual: readonly string[], expected: readonly string[], what: string): void {
  for (let at = 0; at < actual.length || at < expected.length; at++) {
    if (actual[at] === expected[at]) continue;
    throw new Error(
      `${what}: record ${at} differs.\n  got (of ${actual.length}): ${actual[at]?.slice(0, 600)}\n` +
        `  expected (of ${expected.length}): ${expected[at]?.slice(0, 600)}`,
    );
  }
}
