/**
 * Checks of what users pass. Each error names the argument, what it must be and what it was.
 * @module
 */
import { describe } from "./describe.ts";

/** The most partitions that an RDD may be asked for. */
export const MAX_PARTITIONS = 1_000_000;

/** Throws unless `ok`. `expected` completes "must be". */
export function checkArgument(ok: boolean, name: string, expected: string, value: unknown): asserts ok {
  if (ok) return;
  const Type = typeof value === "number" ? RangeError : TypeError;
  throw new Type(`${name} must be ${expected}, but is ${describe(value)}.`);
}

/** Whether `value` is an object other than an array. */
export function isRecord(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Gives `value` if it is a string that is not empty. */
export function checkText(name: string, value: unknown): string {
  checkArgument(typeof value === "string" && value !== "", name, "a string that is not empty", value);
  return value as string;
}

/** Gives `value` if it is true or false. */
export function checkFlag(name: string, value: unknown): boolean {
  checkArgument(typeof value === "boolean", name, "true or false", value);
  return value as boolean;
}

/** Gives `value` if it is a whole number from `least` to `most`. */
export function checkInteger(name: string, value: unknown, least: number, most = Infinity): number {
  const number = value as number;
  checkArgument(Number.isSafeInteger(number) && number >= least, name, `an integer of at least ${least}`, value);
  checkArgument(number <= most, name, `at most ${most}`, value);
  return number;
}

/** Gives `value` if it can be a number of partitions. */
export function checkPartitions(operator: string, value: unknown): number {
  const ok = Number.isInteger(value) && value as number >= 1 && value as number <= MAX_PARTITIONS;
  checkArgument(ok, `${operator}: the number of partitions`, `a positive integer, at most ${MAX_PARTITIONS}`, value);
  return value as number;
}

/** Throws if `options` has a name that is not in `valid`. */
export function checkOptionNames(owner: string, options: unknown, valid: readonly string[]): void {
  checkArgument(typeof options === "object" && options !== null, `${owner}: the options`, "an object", options);
  const unknown = Object.keys(options as object).find((name) => !valid.includes(name));
  if (unknown !== undefined) {
    throw new TypeError(`${owner}: unknown option ${JSON.stringify(unknown)}. The options are ${valid.join(", ")}.`);
  }
}
