import { inspect } from "node:util";

/** A value as one short line, for an error message. */
export function describe(value: unknown): string {
  const text = inspect(value, { depth: 2, maxArrayLength: 5, maxStringLength: 60, breakLength: Infinity });
  return text.length > 120 ? `${text.slice(0, 119)}…` : text;
}
