/**
 * Runs the benchmarks, each in a process of its own. They print Markdown.
 *
 *     deno task bench [NAME...] [ARGUMENT...]
 *
 * With no name it runs them all, which takes about half an hour on two idle cores. The arguments go to each
 * benchmark that is named, and the top of its file describes them.
 * @module
 */
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { choose, refuse } from "./lib/arguments.ts";

const BENCHMARKS: Record<string, string> = {
  race: "race.ts",
  plain: "plain.ts",
  breadth: "breadth.ts",
  scaling: "scaling.ts",
  startup: "startup.ts",
  status: "status.ts",
  formats: "formats.ts",
  storage: "storage.ts",
  "beyond-memory": "beyond_memory.ts",
  scheduler: "scheduler.ts",
  shuffles: "../examples/compare_shuffles.ts",
};

const firstArgument = Deno.args.findIndex((word) => !/^[a-z]/.test(word));
const names = firstArgument < 0 ? Deno.args : Deno.args.slice(0, firstArgument), args = Deno.args.slice(names.length);
const valid = Object.keys(BENCHMARKS);
if (names.length === 0 && args.length > 0) refuse(`Name a benchmark before its arguments: ${valid.join(", ")}.`);

for (const name of choose(names, valid)) {
  console.log(`## ${name}\n`);
  const script = join(import.meta.dirname!, BENCHMARKS[name]);
  if (spawnSync(Deno.execPath(), ["run", "-A", script, ...args], { stdio: "inherit" }).status !== 0) {
    console.error(`The ${name} benchmark failed.`);
    Deno.exitCode = 1;
  }
}
