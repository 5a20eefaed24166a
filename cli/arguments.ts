import { parseArgs } from "node:util";
import { HELP } from "./help.ts";

/** The command line is wrong. */
export class UsageError extends Error {}

/** A command's flags. A switch is `--name`, `--no-name` or `--name=value`. */
export type Flags = Readonly<Record<string, "value" | "switch">>;

/** A command line, cut at its first word that is no flag. */
export interface Command {
  /** The flags in the order given. A bare switch's value is `true` or `false`. */
  readonly flags: [name: string, value: string][];
  /** That word and all after it, untouched. */
  readonly rest: string[];
}

/** Reads a command's flags. `--help` prints the help and exits. */
export function parseCommand(args: readonly string[], known: Flags): Command {
  const valued = Object.keys(known).filter((name) => known[name] === "value");
  const options = Object.fromEntries(valued.map((name) => [name, { type: "string" as const }]));
  const { tokens } = parseArgs({ args: [...args], options, strict: false, tokens: true });
  const flags: Command["flags"] = [];
  for (const token of tokens) {
    if (token.kind !== "option") {
      return { flags, rest: args.slice(token.index + (token.kind === "positional" ? 0 : 1)) };
    }
    const { name, rawName, value, inlineValue } = token, negated = name.replace(/^no-/, "");
    if (name === "help" || name === "h") {
      console.log(HELP);
      Deno.exit(0);
    }
    if (known[name] === "switch") flags.push([name, value ?? "true"]);
    else if (known[negated] === "switch" && value === undefined) flags.push([negated, "false"]);
    else if (known[name] !== "value") throw new UsageError(`Unknown flag ${rawName}.`);
    else if (value === undefined || !inlineValue && value.startsWith("--") && name !== "deno") {
      throw new UsageError(`${rawName} needs a value.`);
    } else flags.push([name, value]);
  }
  return { flags, rest: [] };
}

/** Runs `check`, and reports what it throws as a wrong command line. */
export function asUsage<T>(check: () => T): T {
  try {
    return check();
  } catch (cause) {
    throw new UsageError((cause as Error).message, { cause });
  }
}
