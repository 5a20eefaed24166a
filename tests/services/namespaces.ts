/**
 * Runs tests in namespaces of their own, so that the servers they start reach nothing else and end with them.
 * @module
 */
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";

const INSIDE = "KINDLING_TEST_IN_NAMESPACES";

/** Runs a command, and gives what it printed. */
export async function run(program: string, ...args: string[]): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(program, { args }).output();
  assert.ok(success, `${program} ${args.join(" ")}: ${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout);
}

/** Runs shell commands that hold none of a user's text. */
export function shell(commands: string): Promise<string> {
  return run("sh", "-ec", commands);
}

/** Starts a server, whose output goes to `log`. It ends with the namespaces. */
export function daemon(log: string, ...command: string[]): void {
  new Deno.Command("sh", { args: ["-c", 'exec "$@" >"$0" 2>&1', log, ...command] }).spawn().unref();
}

/** Registers a file's one test, which runs in new network, mount, host name and process namespaces. It needs root. */
export function testInNamespaces(file: string, name: string, test: (t: Deno.TestContext) => Promise<void>): void {
  Deno.test({ name, sanitizeOps: false, sanitizeResources: false }, async (t) => {
    if (Deno.env.has(INSIDE)) {
      await shell("ip link set lo up; mount -t tmpfs tmpfs /run");
      return await test(t);
    }
    // There is no registry in there.
    await run(Deno.execPath(), "check", "--quiet", fileURLToPath(import.meta.resolve("../../deps.ts")));
    const unshare = ["--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"];
    // The shell is process 1, and so collects the daemons' orphans.
    const deno = ["sh", "-c", '"$@"; exit $?', "sh", Deno.execPath(), "test", "-A", "--no-check", fileURLToPath(file)];
    const child = new Deno.Command("unshare", { args: [...unshare, ...deno], env: { [INSIDE]: "1" } }).spawn();
    assert.ok((await child.status).success, "a step in the namespaces failed");
  });
}
