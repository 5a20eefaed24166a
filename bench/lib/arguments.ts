/**
 * Checks of the benchmarks' command lines.
 * @module
 */
import { parseArgs } from "node:util";

/** Ends the program over a bad command line. */
export function refuse(message: string): never {
  console.error(message);
  Deno.exit(2);
}

/** The number that the argument `name` gives. */
export function positive(name: string, text: string): number {
  const value = Number(text);
  return value > 0 && value < Infinity ? value : refuse(`${name} must be a positive number, but is "${text}".`);
}

/** The `wanted` names, or all the `valid` ones if there are none. */
export function choose(wanted: string[] | undefined, valid: string[]): string[] {
  const unknown = wanted?.find((name) => !valid.includes(name));
  if (unknown !== undefined) refuse(`Unknown name "${unknown}". The valid ones are ${valid.join(", ")}.`);
  return wanted?.length ? wanted : valid;
}

/** The command line `[--only NAME,NAME] [--runs N] [--scale X] [--alone]`, which most benchmarks share. */
export function commonFlags(
  valid: string[],
  defaultRuns: number,
): { names: string[]; runs: number; scale: number; alone: boolean } {
  const { values } = parseArgs({
    options: {
      only: { type: "string" },
      runs: { type: "string", default: String(defaultRuns) },
      scale: { type: "string", default: "1" },
      alone: { type: "boolean", default: false },
    },
  });
  return {
    names: choose(values.only?.split(","), valid),
    runs: Math.ceil(positive("--runs", values.runs)),
    scale: positive("--scale", values.scale),
    alone: values.alone,
  };
}
