/**
 * Whether two runs of a job gave the same answer, although records may come in another order and floats may have been
 * added in another order.
 * @module
 */

/** The default relative difference within which two floats are the same. */
export const TOLERANCE = 1e-9;

/** Writes a value as text that is equal for equal values. Each number is first passed through `rewrite`. */
class Canonical {
  readonly #ancestors: object[] = [];

  constructor(private readonly rewrite: (value: number) => number) {}

  /** A record that is an array is a tuple, whose order counts. Every other list, such as a group, is a multiset. */
  text(value: unknown, isRecord: boolean): string {
    if (typeof value === "number") return String(this.rewrite(value));
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value !== "object" || value === null) return String(value);
    const cycle = this.#ancestors.indexOf(value);
    if (cycle >= 0) return `^${cycle}`;
    this.#ancestors.push(value);
    const parts = this.#parts(value, isRecord);
    this.#ancestors.pop();
    return `${Object.getPrototypeOf(value)?.constructor?.name}(${parts.join()})`;
  }

  #parts(value: object, isRecord: boolean): string[] {
    if (value instanceof Date) return [String(value.getTime())];
    if (value instanceof RegExp) return [JSON.stringify(String(value))];
    if (value instanceof ArrayBuffer) return [new Uint8Array(value).join()];
    const iterable = Symbol.iterator in value, ordered = ArrayBuffer.isView(value) || isRecord && Array.isArray(value);
    const items = iterable ? value as Iterable<unknown> : Object.entries(value);
    const parts = Array.from(items, (item) => this.text(item, !ordered));
    return ordered ? parts : parts.sort();
  }
}

/** The records of each side that the other has no match for. */
function unmatched(sides: unknown[][], rewrite: (value: number) => number): unknown[][] {
  const canonical = new Canonical(rewrite);
  const [left, right] = sides.map((records) =>
    records.map((record) => ({ record, text: canonical.text(record, true) }))
      .sort((a, b) => a.text < b.text ? -1 : a.text > b.text ? 1 : 0)
  );
  const rest: unknown[][] = [[], []];
  for (let i = 0, j = 0; i < left.length || j < right.length;) {
    if (left[i]?.text === right[j]?.text) [i, j] = [i + 1, j + 1];
    else if (j === right.length || i < left.length && left[i].text < right[j].text) rest[0].push(left[i++].record);
    else rest[1].push(right[j++].record);
  }
  return rest;
}

/** Gives each number one stand-in for all those close to it. Rounding would part two that lie either side of an edge. */
function standIns(numbers: number[], tolerance: number): Map<number, number> {
  const found = new Map<number, number>();
  let standIn = NaN, previous = NaN, integer = NaN;
  for (const value of Float64Array.from(numbers.filter(Number.isFinite)).sort()) {
    const close = value - previous <= tolerance * Math.max(1, Math.abs(value));
    // Counts and ids are exact, however large.
    const exact = Number.isSafeInteger(value);
    if (!close || exact && value > integer) [standIn, integer] = [value, NaN];
    if (exact) integer = value;
    found.set(previous = value, standIn);
  }
  return found;
}

/** Compares two results as multisets, with a relative `tolerance` on floats (an absolute one below 1). */
export function sameResult(first: unknown, other: unknown, tolerance: number = TOLERANCE): boolean {
  const bothAre = (Type: new () => Iterable<unknown>): boolean => first instanceof Type && other instanceof Type;
  const lists = [Array, Map, Set].some(bothAre);
  const rest = unmatched([first, other].map((result) => lists ? [...result as unknown[]] : [result]), (value) => value);
  if (rest[0].length !== rest[1].length) return false;

  const numbers: number[] = [];
  unmatched(rest, (value) => (numbers.push(value), value));
  const near = standIns(numbers, tolerance);
  return unmatched(rest, (value) => near.get(value) ?? value)[0].length === 0;
}
