/**
 * Runs tests in namespaces of their own, so that the servers they start reach nothing else and end with them.
 * @module
 */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { eventually } from "../api_support.ts";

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

/** Waits for a daemon, asking seldom, as each question starts a program. An error counts as "not yet". */
export async function patiently(what: string, holds: () => Promise<unknown>): Promise<void> {
  const deadline = Date.now() + 240_000;
  while (await holds().catch(() => false) === false) await sleep(300), assert(Date.now() < deadline, what);
}

/** Starts a server, whose output goes to `log`. It ends with the namespaces. */
export function daemon(log: string, ...command: string[]): void {
  new Deno.Command("sh", { args: ["-c", 'exec "$@" >"$0" 2>&1', log, ...command] }).spawn().unref();
}

/** Registers a file's one test, which runs in new user, network, mount, host name and process namespaces. It needs root. */
export function testInNamespaces(file: string, name: string, test: (t: Deno.TestContext) => Promise<void>): void {
  Deno.test({ name, sanitizeOps: false, sanitizeResources: false }, async (t) => {
    if (Deno.env.has(INSIDE)) {
      await shell("ip link set lo up; mount -t tmpfs tmpfs /run");
      return await test(t);
    }
    // There is no registry in there.
    await run(Deno.execPath(), "check", "--quiet", fileURLToPath(import.meta.resolve("../../deps.ts")));
    const child = new Deno.Command("unshare", {
      args: [
        ...["--user", "sh", "-c", 'read -r _; exec "$@"', "sh"],
        ...["setpriv", "--pdeathsig=KILL"],
        ...["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"],
        // This shell is process 1, and so collects the daemons' orphans.
        ...["sh", "-c", '"$@"; exit $?', "sh"],
        ...[Deno.execPath(), "test", "-A", "--no-check", fileURLToPath(file)],
      ],
      env: { [INSIDE]: "1" },
      stdin: "piped",
    }).spawn();
    // unshare itself maps only one user, and a container has others.
    const userNamespace = (pid: number): string => Deno.readLinkSync(`/proc/${pid}/ns/user`);
    await eventually("a user namespace", () => userNamespace(child.pid) !== userNamespace(Deno.pid));
    for (const map of ["uid_map", "gid_map"]) Deno.writeTextFileSync(`/proc/${child.pid}/${map}`, "0 0 65536");
    await child.stdin.close();
    assert.ok((await child.status).success, "a step in the namespaces failed");
  });
}
