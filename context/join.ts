/**
 * Runs this process as a host of a cluster: `cli.ts executor`.
 * @module
 */
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseInvitation } from "../actors/cluster/invitation.ts";
import { takePart } from "../actors/cluster/member.ts";
import type { Welcome } from "../actors/host_server.ts";
import { checkArgument } from "../core/arguments.ts";
import { KindlingError } from "../core/errors.ts";
import { MAX_CORES } from "./cluster_options.ts";
import { createHost } from "./host.ts";
import { heapLimits, sharesOfRam } from "./memory.ts";
import type { RemoteSettings, RuntimeSettings } from "./settings.ts";

/** A driver that was started at the same moment has not written its file yet. */
const FILE_WAIT_MILLIS = 10_000;
const FILE_POLL_MILLIS = 50;

/** How a host joins. */
export interface JoinOptions {
  /** How many executors to run. One a core by default. */
  readonly cores?: number;
  /** This machine's address, as other hosts reach it. By default, the one from which it reaches the driver. */
  readonly host?: string;
  /** The id that a driver gave to a host which it launched. */
  readonly id?: string;
}

/** Runs executors for the driver that wrote a join file, until that ends. The path `-` is standard input. */
export async function joinDriver(path: string, options: JoinOptions = {}): Promise<void> {
  const { cores: slots = availableParallelism(), host, id } = options;
  checkArgument(slots <= MAX_CORES, "--cores", `at most ${MAX_CORES}`, slots);
  // A container's first process is not ended by a signal unless it sees to that itself.
  if (Deno.pid === 1) Deno.addSignalListener("SIGTERM", () => Deno.exit(143));
  const invitation = path === "-"
    ? parseInvitation(await new Response(Deno.stdin.readable).text(), "Standard input")
    : parseInvitation(await readWhenWritten(path), path);
  const ownDir = Deno.env.get("KINDLING_LOCAL_DIR"), localDir = ownDir ? resolve(ownDir) : invitation.localDir;
  await takePart(invitation, { slots, host, id, localDir }, {
    createHost,
    threadEntry: new URL("./executor_thread.ts", import.meta.url),
    adapt(welcome): Welcome {
      const settings = welcome.settings as RuntimeSettings, remote = settings.remote!;
      resembleDriver(remote);
      const memory = { ...sharesOfRam(slots), ...remote.memory };
      return { ...welcome, settings: { ...settings, ...memory }, heapLimits: heapLimits(memory.executorMemory) };
    },
  });
}

async function readWhenWritten(path: string): Promise<string> {
  for (let waited = 0;; waited += FILE_POLL_MILLIS) {
    const text = await Deno.readTextFile(path).catch((cause) => {
      if (cause instanceof Deno.errors.NotFound && waited < FILE_WAIT_MILLIS) return "";
      throw new KindlingError(`Could not read the join file: ${cause.message}`, { cause });
    });
    if (text !== "" || waited >= FILE_WAIT_MILLIS) return text;
    await sleep(FILE_POLL_MILLIS);
  }
}

/** Gives tasks the surroundings that they would have on the driver, as far as this host can. */
function resembleDriver({ workingDirectory, s3, env }: RemoteSettings): void {
  // Keys of two accounts must not mix, so a host with its own takes none of the driver's.
  const inherited = Deno.env.get("AWS_ACCESS_KEY_ID") ? [] : Object.entries(s3).filter(([name]) => !Deno.env.get(name));
  for (const [name, value] of [...inherited, ...Object.entries(env)]) Deno.env.set(name, value);
  try {
    Deno.chdir(workingDirectory);
  } catch {
    // It is not shared with this host.
  }
}
