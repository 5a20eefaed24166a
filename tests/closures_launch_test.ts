import assert from "node:assert/strict";
import { Project } from "./script_support.ts";

const fixture = (name: string) => new URL(`./fixtures/closures/${name}`, import.meta.url).href;
const IMPORT = `import { run } from "${fixture("remote.ts")}";`;

async function deno(args: string[], input = ""): Promise<string> {
  using project = new Project();
  project.env.DENO_REPL_HISTORY = "";
  const { stdout, stderr } = await project.run(args, { input });
  return stdout + stderr;
}

Deno.test("the main script runs once, even when a helper imports it", async () => {
  assert.equal(await deno(["run", "-A", fixture("main.ts")]), "main ran\n2 kg\nwould run it again\n");
});

Deno.test("deno eval", async () => {
  const code = `${IMPORT} const k = 2; const f = (x) => x * k; console.log(await run((x) => f(x), 4));`;
  assert.equal(await deno(["eval", code]), "8\n");
});

Deno.test("deno repl", async () => {
  const output = await deno(
    ["repl", "-A"],
    [
      IMPORT,
      'import { basename } from "node:path";',
      'import * as os from "node:os";',
      'import path from "node:path";',
      "const k: number = 2; var v = 3; let n = 0;",
      "function f(x: number) { return x * k * v; }",
      "class P { constructor(public x: number) {} m() { return run(() => this.x); } }",
      '"first " + await run((x) => [f(x), basename("a/b"), os.EOL.length, path.extname("a.c"), new P(1).x], 1)',
      "const k = 5;",
      '"second " + await run((x) => f(x), 1)',
      '"third " + await new P(7).m()',
      'await run(() => n++, 1, true).catch((error) => "fourth " + error.message)',
    ].join("\n") + "\n",
  );
  assert.match(output, /first 6,b,1,\.c,1[^]*second 15[^]*third 7[^]*fourth .*`n`.*accumulator/);
});

Deno.test("a missing --allow-sys is named, and needed only by functions that capture", async () => {
  const code = `${IMPORT} const k = 2; console.log(await run((x) => x + 1, 1)); await run(() => k);`;
  assert.match(await deno(["run", "--allow-read", "--no-prompt", "-"], code), /^2\n[^]*Run again with --allow-sys/);
});

Deno.test("a module from a URL is imported, and a script from a URL is copied", async () => {
  const files: Record<string, string> = {
    "/library.ts": "const made = crypto.randomUUID(); export const instance = (): string => made;",
    "/script.ts": `import { capture } from "/engine/serde/closure/capture.ts";
      const twice = (x) => 2 * x; const { bytes } = await capture([{ value: (x) => twice(x), site: "" }]);
      console.log(new TextDecoder().decode(bytes).includes("2 * x"));`,
  };
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    const { pathname } = new URL(url);
    const body = files[pathname] ?? Deno.readTextFileSync(new URL(pathname.replace("/engine", ".."), import.meta.url));
    return new Response(body, { headers: { "content-type": "application/typescript", "cache-control": "no-store" } });
  });
  const origin = `http://127.0.0.1:${server.addr.port}`;
  const code = `${IMPORT} import { instance } from "${origin}/library.ts";
    console.log(await run(() => instance()) === instance());`;
  assert.equal(await deno(["run", "-A", "-q", `--reload=${origin}`, "-"], code), "false\n");
  assert.equal(await deno(["run", "-A", "-q", `--reload=${origin}`, `${origin}/script.ts`]), "true\n");
});
