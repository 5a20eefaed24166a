import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Folder } from "../tests/folder_support.ts";
import { resolutionFlags } from "./deno_command.ts";
import { Scratch } from "./scratch.ts";

const HARNESS = import.meta.resolve("./testing/harness.ts");

interface Options {
  kind?: string;
  flags?: string[];
  harness?: string;
  files?: Record<string, string>;
}

/** Runs a script that has a `harness`, until it and all its children have closed their output. */
async function script(body: string, { kind = "local", flags = ["-A"], harness = HARNESS, files }: Options = {}) {
  using folder = new Folder();
  const main = `import { Harness } from "${harness}";
    const harness = new Harness("${kind}", 1, { localDir: "scratch" });
    ${body}`;
  for (const [name, text] of Object.entries({ ...files, "main.js": main })) folder.write(name, text);
  const args = ["run", "--no-prompt", "--quiet", ...flags, "main.js", "--no-config"];
  const output = await new Deno.Command(Deno.execPath(), { args, cwd: folder.root, env: { NO_COLOR: "1" } }).output();
  const [stdout, stderr] = [output.stdout, output.stderr].map((bytes) => new TextDecoder().decode(bytes));
  assert.deepEqual(existsSync(folder.path("scratch")) ? folder.tree("scratch") : [], [], stderr);
  return { end: output.signal ?? output.code, stdout, stderr };
}

const BUSY = "await harness.run(() => 1); harness.run(() => { while (true); });";
const ENDINGS: [name: string, body: string, end: unknown, stdout?: string][] = [
  [
    "a job that nobody awaits",
    `harness.run(() => console.log("task")).then(() => console.log("job"))`,
    0,
    "task\njob\n",
  ],
  ["an uncaught error", `${BUSY} throw new Error("boom")`, 1],
  ["Deno.exit", `${BUSY} Deno.exit(7)`, 7],
  ["SIGINT", `${BUSY} Deno.kill(Deno.pid, "SIGINT")`, "SIGINT"],
];

for (const kind of ["local", "local-cluster"]) {
  for (const [name, body, end, stdout = ""] of ENDINGS) {
    Deno.test(`${kind}: a script ends and leaves nothing after ${name}`, async () => {
      const result = await script(body, { kind });
      assert.deepEqual([result.end, result.stdout], [end, stdout], result.stderr);
    });
  }
}

Deno.test("a script that handles signals and errors itself keeps its context", async () => {
  const result = await script(`
    const keepAlive = setInterval(() => {}, 1000);
    let calls = 0;
    await new Promise((resolve) => {
      Deno.addSignalListener("SIGTERM", () => resolve(calls++));
      Deno.kill(Deno.pid, "SIGTERM");
    });
    for (const [type, provoke] of [["error", () => setTimeout(() => null.x)], ["unhandledrejection", () => Promise.reject()]]) {
      await new Promise((resolve) => {
        addEventListener(type, (event) => resolve(event.preventDefault(), calls++));
        provoke();
      });
    }
    console.log(await harness.run(({ readShuffle }) => readShuffle(0), { shuffleId: 0 }).then(String), calls);
    clearInterval(keepAlive);`);
  assert.deepEqual([result.end, result.stdout], [0, "0,1,2,3 3\n"], result.stderr);
});

Deno.test("executor processes resolve imports as the driver does, and clean up when it is killed", async () => {
  const files = { "lib.js": "export default 42", "map.json": `{ "imports": { "lib": "./lib.js" } }` };
  const body =
    `console.log(await harness.run(async () => [(await import("lib")).default, Deno.cwd(), Deno.args].join()).then(String)
    === [42, Deno.cwd(), "--no-config"].join()); ${BUSY} Deno.kill(Deno.pid, "SIGKILL")`;
  for (
    const options of [{ files: { ...files, "deno.json": files["map.json"] } }, {
      files,
      flags: ["-A", "--import-map", "map.json"],
    }]
  ) {
    const result = await script(body, { kind: "local-cluster", ...options });
    assert.deepEqual([result.end, result.stdout], ["SIGKILL", "true\n"], result.stderr);
  }
  assert.deepEqual(resolutionFlags(["run", "-A", "-c", "/a.json", "--lock", "--cached-only", "--watch", "main.ts"]), [
    "--config=/a.json",
    "--cached-only",
  ]);
});

Deno.test("threads need only read and write, also from a URL, and a missing permission is named", async () => {
  const root = fileURLToPath(new URL("..", import.meta.url));
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const source = Deno.readFileSync(join(root, new URL(request.url).pathname));
    return new Response(source, { headers: { "content-type": "application/typescript" } });
  });
  const origin = `127.0.0.1:${server.addr.port}`;
  const remote = await script("console.log(await harness.run(() => 1))", {
    harness: `http://${origin}/actors/testing/harness.ts`,
    flags: ["-RW", `--allow-import=${origin}`, `--reload=http://${origin}`],
  });
  assert.equal(remote.stdout, "[ 1 ]\n", remote.stderr);
  assert.match((await script("", { flags: ["-R"] })).stderr, /--allow-write/);
  assert.match((await script("", { flags: ["-RW"], kind: "local-cluster" })).stderr, /--allow-net --allow-run/);
});

Deno.test("a sweep removes the folders of dead processes, and no other", () => {
  using parent = new Folder();
  const [live, sweeper] = [new Scratch(parent.root), new Scratch(parent.root)];
  const [dead, foreign] = ["kindling-dead", "kindling-checkout"].map((name) => parent.path(name));
  [dead, foreign].forEach((path) => Deno.mkdirSync(path));
  Deno.writeTextFileSync(join(dead, "kindling-owner.lock"), "");
  sweeper.sweep();
  assert.deepEqual([live.path, sweeper.path, dead, foreign].map(existsSync), [true, true, false, true]);
  [live, sweeper].forEach((scratch) => scratch.remove());
});
