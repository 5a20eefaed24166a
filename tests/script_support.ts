/**
 * Runs Deno as a user would, in a folder of its own.
 * @module
 */
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { Folder } from "./folder_support.ts";

/** The checkout. */
export const ROOT: string = fileURLToPath(new URL("..", import.meta.url));

/** The first line of a script that uses the checkout. */
export const IMPORT = `import { SparkContext, TaskContext } from "${import.meta.resolve("../mod.ts")}";\n`;

/** How a process ended, and what it printed. */
export interface Outcome {
  /** The exit code, or the signal. */
  end: number | Deno.Signal;
  stdout: string;
  stderr: string;
}

/** Waits until a process and all its children have closed their output. */
export async function outcomeOf(child: Deno.ChildProcess): Promise<Outcome> {
  const [{ code, signal }, stdout, stderr] = await Promise.all([
    child.status,
    new Response(child.stdout).text(),
    new Response(child.stderr).text(),
  ]);
  return { end: signal ?? code, stdout, stderr };
}

/** A working folder with some files. The processes that it starts keep their temporary files in its `tmp`. */
export class Project extends Folder {
  /** The variables of every process. */
  readonly env: Record<string, string> = { NO_COLOR: "1", RUST_BACKTRACE: "0", TMPDIR: this.path("tmp") };

  constructor(files: Record<string, string> = {}) {
    super();
    Deno.mkdirSync(this.env.TMPDIR);
    for (const [name, text] of Object.entries(files)) this.write(name, text);
  }

  /** Starts Deno, or another `program`, as a process group of its own. */
  spawn(args: string[], { program = Deno.execPath(), input = "" } = {}): Deno.ChildProcess {
    const streams = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
    const options = { args, cwd: this.root, env: this.env, detached: true };
    const child = new Deno.Command(program, { ...options, ...streams }).spawn();
    new Blob([input]).stream().pipeTo(child.stdin).catch(() => {});
    return child;
  }

  /** Runs it to its end, and checks that it left no temporary file. */
  async run(...command: Parameters<Project["spawn"]>): Promise<Outcome> {
    const outcome = await outcomeOf(this.spawn(...command));
    this.assertClean();
    return outcome;
  }

  /** What it prints, provided that it succeeds. */
  async output(...command: Parameters<Project["spawn"]>): Promise<string> {
    const { end, stdout, stderr } = await this.run(...command);
    assert.equal(end, 0, stderr);
    return stdout;
  }

  /** Fails if there is a temporary file. */
  assertClean(): void {
    assert.deepEqual([...Deno.readDirSync(this.env.TMPDIR)].map(({ name }) => name), []);
  }
}
