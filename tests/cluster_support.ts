/**
 * Starts the hosts of a `standalone` cluster, and holds the script that every master must run.
 * @module
 */
import assert from "node:assert/strict";
import { join } from "node:path";
import type { SparkContext, SparkContextOptions } from "../mod.ts";
import { eventually } from "./api_support.ts";
import { IMPORT, type Outcome, outcomeOf, Project, ROOT } from "./script_support.ts";

/** Deno's arguments for the command line. */
export const CLI: readonly string[] = ["run", "-A", join(ROOT, "cli.ts")];

/** A script with a local module, a package, a class, a large broadcast and a shuffle. It names no master. */
export const SCRIPT: Record<string, string> = {
  "words.ts": `export class Tally { constructor(readonly count: number) {} }
    export const wordOf = (n: number): string => ["ash", "birch", "cedar"][n % 3];`,
  "job.ts": `${IMPORT}import { stringify } from "npm:yaml@2.9.1";
    import { Tally, wordOf } from "./words.ts";
    await using sc = new SparkContext();
    const weights = sc.broadcast(new Uint8Array(2 ** 21).fill(2));
    const lines = await sc.range(0, 30_000, 1, 6)
      .map((n) => [wordOf(n), new Tally(weights.value[n])])
      .reduceByKey((a, b) => new Tally(a.count + b.count))
      .sortByKey()
      .map(([word, tally]) => stringify({ [word + Deno.args[0]]: tally.count }))
      .collect();
    console.log(lines.join("") + (await sc.status()).executors.length + " executors");`,
};

/** The same script, except that it never stops its context. */
export const CARELESS_SCRIPT: Record<string, string> = {
  ...SCRIPT,
  "job.ts": SCRIPT["job.ts"].replace("await using", "const"),
};

/** What `job.ts !` prints. */
export function scriptOutput(executors: number): string {
  return `ash!: 20000\nbirch!: 20000\ncedar!: 20000\n${executors} executors\n`;
}

/** A running `cli.ts executor`. */
export interface HostProcess {
  readonly process: Deno.ChildProcess;
  readonly outcome: Promise<Outcome>;
}

/** A folder with a join file's place, and the hosts that were started from it. */
export class Hosts extends Project implements AsyncDisposable {
  readonly joinFile: string = this.path("join.json");
  readonly all: HostProcess[] = [];

  /** The options of a driver that listens on loopback. */
  options(executors: number, cluster: SparkContextOptions["cluster"] = {}): SparkContextOptions {
    const { joinFile } = this;
    return { master: "standalone", progress: false, cluster: { executors, joinFile, host: "127.0.0.1", ...cluster } };
  }

  /** Starts a host. `through` is a command that runs Deno somewhere. */
  start(cores: number, { joinFile = this.joinFile, through = [] as string[] } = {}): HostProcess {
    const [program, ...args] = [...through, Deno.execPath(), ...CLI, "executor", `--join=${joinFile}`];
    const process = this.spawn([...args, `--cores=${cores}`], { program });
    this.all.push({ process, outcome: outcomeOf(process) });
    return this.all.at(-1)!;
  }

  /** Starts a host with a changed copy of the join file, and gives what it says as it fails. */
  async refusalOf(change: Record<string, unknown>, through: string[] = []): Promise<string> {
    const joinFile = `${this.joinFile}.${this.all.length}`;
    Deno.writeTextFileSync(
      joinFile,
      JSON.stringify({ ...JSON.parse(Deno.readTextFileSync(this.joinFile)), ...change }),
    );
    const { end, stderr } = await this.start(1, { joinFile, through }).outcome;
    assert.equal(end, 1, stderr);
    return stderr;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled(this.all.map(({ process }) => Promise.try(() => process.kill("SIGKILL"))));
    await Promise.all(this.all.map(({ outcome }) => outcome));
    this[Symbol.dispose]();
  }
}

/** Waits until a context has had `ever` executors, of which `alive` are left. */
export function executorsReach(sc: SparkContext, alive: number, ever: number): Promise<void> {
  return eventually(`${alive} of ${ever} executors`, async () => {
    const { executors } = await sc.status();
    return executors.length === ever && executors.filter((executor) => executor.alive).length === alive;
  });
}
