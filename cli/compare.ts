import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { sameResult } from "../context/compare_results.ts";
import { formatComparison, type Run, runInTurns } from "../context/compare_runs.ts";
import { checkInteger } from "../core/arguments.ts";
import { SHUFFLE_NAMES } from "../shuffle/built_in.ts";
import { asUsage, type Flags, parseCommand, UsageError } from "./arguments.ts";
import { REPORT_MARK, type RunReport } from "./compare_protocol.ts";
import { runScript, type Script, SCRIPT_FLAGS, scriptOf } from "./script.ts";

const FLAGS: Flags = { ...SCRIPT_FLAGS, runs: "value", warmups: "value", json: "switch" };
const NUMBER = /(-?\d+(?:\.\d+)?(?:e[+-]?\d+)?)/;

/** What the table calls a manager, and its name or its module's URL. */
interface Choice {
  readonly name: string;
  readonly locator: string;
}

function choiceOf(given: string): Choice {
  if (SHUFFLE_NAMES.some((name) => name === given)) return { name: given, locator: given };
  if (!/[./]/.test(given)) {
    throw new UsageError(`--shuffle must be one of ${SHUFFLE_NAMES.join(", ")}, or a module, but is "${given}".`);
  }
  return { name: basename(given), locator: /^\w{2,}:/.test(given) ? given : pathToFileURL(given).href };
}

/** What a script printed as records: a line each, with its numbers as numbers, so that floats get their tolerance. */
function recordsOf(output: string): unknown[] {
  return output.split("\n").map((line) =>
    line.split(NUMBER).map((part, place) => place % 2 === 1 && Math.abs(Number(part)) < 2 ** 53 ? Number(part) : part)
  );
}

/** Gives a copy of standard input for each run, reading no more of it than the runs do. */
function inputCopier(): () => ReadableStream<Uint8Array> {
  let kept: ReadableStream<Uint8Array> = Deno.stdin.isTerminal() ? new Blob().stream() : Deno.stdin.readable;
  return () => {
    const copies = kept.tee();
    kept = copies[0];
    return copies[1];
  };
}

async function runUnder(choice: Choice, script: Script, input: ReadableStream<Uint8Array>): Promise<Run & RunReport> {
  const preload = new URL(`./compare_preload.ts?shuffle=${encodeURIComponent(choice.locator)}`, import.meta.url);
  const denoFlags = [...script.denoFlags, `--preload=${preload}`];
  const { code, stdout, stderr } = await runScript({ ...script, denoFlags }, input);
  const decoder = new TextDecoder(), lines = decoder.decode(stderr).split("\n");
  const report = lines.findLast((line) => line.startsWith(REPORT_MARK));
  if (code !== 0 || report === undefined) {
    const printed = decoder.decode(stdout) + lines.filter((line) => line !== report).join("\n");
    throw new Error(`${script.words[0]} exited with code ${code} under ${choice.name}:\n${printed.trimEnd()}`);
  }
  const run: RunReport = JSON.parse(report.slice(REPORT_MARK.length));
  if (run.jobs === 0) throw new Error(`${script.words[0]} ran no Kindling job, so there is nothing to compare.`);
  return { ...run, result: recordsOf(decoder.decode(stdout)) };
}

/** The `compare` command. */
export async function compareScript(args: readonly string[]): Promise<void> {
  const { flags, rest } = parseCommand(args, FLAGS);
  const { runs = "3", warmups = "1", json } = Object.fromEntries(flags);
  const rounds = asUsage(() => checkInteger("--runs", Number(runs), 1));
  const untimed = asUsage(() => checkInteger("--warmups", Number(warmups), 0));
  const named = flags.filter(([flag]) => flag === "shuffle").flatMap(([, value]) => value.split(","));
  const choices = (named.length > 0 ? named : SHUFFLE_NAMES).map(choiceOf);
  const script = scriptOf({ flags: flags.filter(([flag]) => flag !== "shuffle"), rest }), input = inputCopier();

  let overridden = false, started = 0;
  async function run(choice: Choice): Promise<Run> {
    const total = untimed + rounds * choices.length;
    if (Deno.stderr.isTerminal()) console.error(`Run ${++started} of ${total}: ${choice.name}`);
    const outcome = await runUnder(choice, script, input());
    overridden ||= outcome.overridden;
    return outcome;
  }
  // Every run is a new process, so a warm-up can only fill the caches of modules and files, which all runs share.
  for (let count = 0; count < untimed; count++) await run(choices[count % choices.length]);
  const rows = await runInTurns(choices, rounds, run, sameResult);

  console.log(json === "true" ? JSON.stringify(rows, null, 2) : formatComparison(rows));
  if (overridden) console.error("The script's own choice of shuffle manager was overridden.");
  if (rows.some((row) => !row.sameResult)) {
    console.error("The result is what the script prints. Print times and other things that vary with console.error.");
  }
  // Standard input may still be open.
  Deno.exit(0);
}
