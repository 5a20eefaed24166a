/**
 * Kindling's command line: `deno run -A cli.ts --help`.
 * @module
 */
import { parseCommand, UsageError } from "./cli/arguments.ts";
import { HELP } from "./cli/help.ts";
import { runScript, SCRIPT_FLAGS, scriptOf } from "./cli/script.ts";
import { checkInteger } from "./core/arguments.ts";

async function submit(args: readonly string[]): Promise<void> {
  const script = scriptOf(parseCommand(args, SCRIPT_FLAGS));
  Deno.exitCode = (await runScript(script)).code;
}

async function compare(args: readonly string[]): Promise<void> {
  await (await import("./cli/compare.ts")).compareScript(args);
}

async function executor(args: readonly string[]): Promise<void> {
  const { flags, rest } = parseCommand(args, { join: "value", cores: "value", host: "value", id: "value" });
  const { join, cores, host, id } = Object.fromEntries(flags);
  if (rest.length > 0) throw new UsageError(`executor takes no argument such as ${JSON.stringify(rest[0])}.`);
  if (!join) throw new UsageError("executor needs --join FILE, the file that the driver wrote.");
  const options = { cores: cores === undefined ? undefined : checkInteger("--cores", Number(cores), 1), host, id };
  await (await import("./context/join.ts")).joinDriver(join, options);
  // A task that never returns would hold the process open.
  Deno.exit();
}

async function version(): Promise<void> {
  const manifest = await import("./deno.json", { with: { type: "json" } });
  console.log(`kindling ${manifest.default.version}`);
}

function help(): void {
  console.log(HELP);
}

const COMMANDS = new Map<string, (args: readonly string[]) => void | Promise<void>>(
  Object.entries({ submit, compare, executor, help, "--help": help, "-h": help, "--version": version }),
);

async function main([name, ...args]: readonly string[]): Promise<void> {
  const command = COMMANDS.get(name);
  if (command) return await command(args);
  const problem = name === undefined ? "Give a command" : `Unknown command ${JSON.stringify(name)}`;
  throw new UsageError(`${problem}. The commands are submit, compare and executor.`);
}

if (import.meta.main) {
  try {
    await main(Deno.args);
  } catch (error) {
    const misuse = error instanceof UsageError;
    console.error(`kindling: ${(error as Error).message}${misuse ? "\nSee --help." : ""}`);
    Deno.exit(misuse ? 2 : 1);
  }
}
