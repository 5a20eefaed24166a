/**
 * Runs a user's script. It gets a process of its own, as only a main module has its own arguments and `deno.json`.
 * @module
 */
import process from "node:process";
import { permissionFlags } from "../actors/child_permissions.ts";
import { signalChild } from "../actors/signal_child.ts";
import { type Command, type Flags, UsageError } from "./arguments.ts";
import { OPTION_FLAGS, variablesOf } from "./conf.ts";

/** The flags of every command that runs a script. */
export const SCRIPT_FLAGS: Flags = { ...OPTION_FLAGS, deno: "value" };

const GRANTS_ANY = /^(--allow-|--permission-set|-[a-z]*[ARWNESIP])/;
/** Without its variables, a script would pass over its options in silence. */
const GRANTS_ENV = /^(--allow-(all|env)|-[a-zA-Z]*[AE][a-zA-Z]*)$/;

const FORWARDED: readonly Deno.Signal[] = Deno.build.os === "windows"
  ? ["SIGINT"]
  : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

/** A script, ready to run. */
export interface Script {
  /** The flags of `deno run`. */
  readonly denoFlags: readonly string[];
  /** Its path or URL, and its arguments. */
  readonly words: readonly string[];
  /** Variables to add to the environment. */
  readonly env: Record<string, string>;
}

/** The script that a command line names, with its options. It has this process's permissions, or those given. */
export function scriptOf({ flags, rest }: Command): Script {
  if (rest.length === 0) throw new UsageError("Name the script to run.");
  const denoFlags = flags.filter(([name]) => name === "deno").map(([, flag]) => flag), env = variablesOf(flags);
  const variables = Object.keys(env), has = (pattern: RegExp): boolean => denoFlags.some((flag) => pattern.test(flag));
  if (!has(GRANTS_ANY)) denoFlags.push(...permissionFlags([import.meta.url, Deno.cwd(), ...rest], variables));
  else if (!has(GRANTS_ENV) && variables.length > 0) denoFlags.push(`--allow-env=${variables.join()}`);
  return { denoFlags, words: rest, env };
}

/**
 * Runs a script to its end, and passes signals on to it. If one ends the script, it then ends this process too.
 * With `input`, the script reads that, and its output is captured instead of shown.
 */
export async function runScript(script: Script, input?: ReadableStream<Uint8Array>): Promise<Deno.CommandOutput> {
  const streams = input ? "piped" : "inherit";
  const child = new Deno.Command(Deno.execPath(), {
    args: ["run", ...script.denoFlags, ...script.words],
    env: script.env,
    stdin: streams,
    stdout: streams,
    stderr: streams,
  }).spawn();
  // A script need not read all of its input.
  input?.pipeTo(child.stdin).catch(() => {});

  let received: Deno.Signal | undefined;
  const onTerminal = [Deno.stdin, Deno.stdout, Deno.stderr].some((stream) => stream.isTerminal());
  const listeners = FORWARDED.map((signal) => {
    const listener = (): void => {
      received = signal;
      // A terminal's Ctrl-C reaches the script by itself, and a second one could mean "at once" to it.
      if (signal === "SIGINT" && onTerminal) return;
      signalChild(child, signal);
    };
    Deno.addSignalListener(signal, listener);
    return [signal, listener] as const;
  });
  const output = await child.output();
  for (const [signal, listener] of listeners) Deno.removeSignalListener(signal, listener);

  // A captured run is one of several, which must not go on even if the script dealt with the signal.
  const ending = input ? received : FORWARDED.find((signal) => signal === output.signal);
  if (ending) process.kill(Deno.pid, ending);
  return output;
}
