/**
 * Starts Deno so that it resolves imports as this process does, and has no more permissions.
 * @module
 */
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { permissionFlags } from "./child_permissions.ts";

const PATH_FLAG = /^(-c|--config|--import-map|--importmap|--cert|--lock)(?:=(.+))?$/s;
const PLAIN_FLAG =
  /^--(no-config|no-lock|no-npm|no-remote|cached-only|frozen|node-modules-dir|vendor|sloppy-imports|unstable-[\w-]+|(conditions|location)(?==))(=|$)/;

/** The variable that holds a child's ticket. Other users can read a command line, but not an environment. */
export const TICKET_VARIABLE = "KINDLING_TICKET";

/** How to start a child. */
export interface DenoCommand {
  readonly args: string[];
  /** Where to start it. It should then change directory. */
  readonly cwd: string;
  /** Its main module, to write to its standard input. */
  readonly source: string;
}

/** The command with which a child runs `entry`. `places` are the paths and URLs that it needs, besides the script's. */
export function denoCommand(entry: URL, places: readonly string[]): DenoCommand {
  const flags = resolutionFlags(ownArguments());
  const local = Deno.mainModule.startsWith("file:");
  const configured = flags.some((flag) => /^--(no-)?config\b/.test(flag));
  // `deno run -` looks for deno.json from its working directory, as it does from a local script's folder.
  const cwd = local ? dirname(fileURLToPath(Deno.mainModule)) : Deno.cwd();
  if (!configured && /^https?:/.test(Deno.mainModule)) flags.push("--no-config");
  flags.push(...permissionFlags([entry.href, Deno.mainModule, Deno.cwd(), ...Deno.args, ...places], [TICKET_VARIABLE]));
  // Tasks see the script's arguments, as they do in a thread.
  const args = ["run", "--quiet", "--no-prompt", "--ext=js", ...flags, "-", ...Deno.args];
  return { args, cwd, source: `import ${JSON.stringify(entry.href)};` };
}

/** The flags among Deno's arguments that bear on how imports resolve. */
export function resolutionFlags(args: readonly string[]): string[] {
  return args.flatMap((arg, place) => {
    if (PLAIN_FLAG.test(arg)) return [arg];
    const [, flag, attached] = PATH_FLAG.exec(arg) ?? [];
    // `--lock` alone names no file: what follows it may be the script.
    const value = attached ?? (flag === "--lock" ? undefined : args[place + 1]);
    if (!flag || value === undefined) return [];
    return [`${flag === "-c" ? "--config" : flag}=${/^(https?|file|data):/.test(value) ? value : resolve(value)}`];
  });
}

/** Deno's own arguments, without the script's. Only Linux shows them, and only to a process with all permissions. */
function ownArguments(): string[] {
  try {
    const all = Deno.readTextFileSync("/proc/self/cmdline").split("\0").slice(1, -1);
    return all.slice(0, all.length - Deno.args.length);
  } catch {
    return [];
  }
}
