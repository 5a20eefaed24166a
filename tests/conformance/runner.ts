/**
 * Runs the programs of `cases.jsonl` and compares their answers with Spark's, which were recorded from PySpark 4.1.2.
 * @module
 */
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import * as kindling from "../../mod.ts";

/** One program and Spark's answer. */
export interface Case {
  readonly name: string;
  readonly group: "core" | "storage";
  /** The body of an async function of `sc` and `K`, which is the public API. */
  readonly js: string;
  readonly compare: "exact" | "approx" | "unordered" | "throws";
  readonly expected: unknown;
}

type Program = (sc: kindling.SparkContext, K: typeof kindling) => Promise<unknown>;

/** Every case. */
export const CASES: readonly Case[] = Deno.readTextFileSync(new URL("cases.jsonl", import.meta.url))
  .trim().split("\n").map((line) => JSON.parse(line));

function isClose(a: unknown, b: unknown): boolean {
  if (typeof a === "number" && typeof b === "number") return Math.abs(a - b) <= 1e-9 * Math.max(1, Math.abs(b));
  if (!Array.isArray(a) || !Array.isArray(b)) return isDeepStrictEqual(a, b);
  return a.length === b.length && a.every((item, at) => isClose(item, b[at]));
}

function inAnyOrder(items: unknown): unknown {
  return Array.isArray(items) && items.map((item) => JSON.stringify(item)).sort();
}

const AGREES: Record<Case["compare"], (actual: unknown, expected: unknown) => boolean> = {
  exact: isDeepStrictEqual,
  approx: isClose,
  unordered: (actual, expected) => isDeepStrictEqual(inAnyOrder(actual), inAnyOrder(expected)),
  throws: () => false,
};

/** An error that JavaScript raised by accident is not the refusal that a case expects. */
const ACCIDENT = /is not (a function|defined|iterable)|Cannot read properties/;

async function problemWith({ compare, expected }: Case, run: () => Promise<unknown>): Promise<string | undefined> {
  try {
    const answer = JSON.stringify(await run() ?? null);
    if (AGREES[compare](JSON.parse(answer), expected)) return undefined;
    return `got ${answer}, expected ${compare === "throws" ? "an error" : JSON.stringify(expected)}`;
  } catch (error) {
    return compare === "throws" && !ACCIDENT.test(String(error)) ? undefined : String(error);
  }
}

/** Runs the cases that `filter` accepts, and describes each whose answer differs. */
export async function conformanceFailures(
  sc: kindling.SparkContext,
  filter: (testCase: Case, index: number) => boolean = () => true,
): Promise<string[]> {
  const cases = CASES.filter(filter), failures: string[] = [];
  if (cases.length === 0) throw new Error("The filter accepts no case.");
  // A real module, so that the programs' closures are shipped as a user's would be.
  const file = await Deno.makeTempFile({ suffix: ".js" });
  try {
    await Deno.writeTextFile(file, `export default [${cases.map(({ js }) => `async (sc, K) => {\n${js}\n}`)}];`);
    const programs: Program[] = (await import(pathToFileURL(file).href)).default;
    for (const [at, testCase] of cases.entries()) {
      const problem = await problemWith(testCase, () => programs[at](sc, kindling));
      if (problem) failures.push(`${testCase.name}: ${problem}`);
    }
  } finally {
    await Deno.remove(file);
  }
  return failures;
}
