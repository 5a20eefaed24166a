/**
 * Starts Deno so that it resolves imports as this process does.
 * @module
 */
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const PATH_FLAG = /^(-c|--config|--import-map|--importmap|--cert|--lock)(?:=(.+))?$/s;
const PLAIN_FLAG =
  /^--(no-config|no-lock|no-npm|no-remote|cached-only|frozen|node-modules-dir|vendor|sloppy-imports|unstable-[\w-]+|(conditions|location)(?==))(=|$)/;

/** The arguments and working directory with which a child runs `entry`. The child should then change directory. */
export function denoCommand(entry: URL): { args: string[]; cwd: string } {
  const flags = resolutionFlags(ownArguments());
  const local = Deno.mainModule.startsWith("file:");
  const configured = flags.some((flag) => /^--(no-)?config\b/.test(flag));
  // `deno eval` looks for deno.json from its working directory, as `deno run` does from a local script's folder.
  const cwd = local ? dirname(fileURLToPath(Deno.mainModule)) : Deno.cwd();
  if (!configured && /^https?:/.test(Deno.mainModule)) flags.push("--no-config");
  // Tasks see the script's arguments, as they do in a thread.
  return { args: ["eval", "--quiet", ...flags, `import ${JSON.stringify(entry.href)};`, "--", ...Deno.args], cwd };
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
