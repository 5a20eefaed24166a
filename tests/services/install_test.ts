// Every way to get Kindling, from an empty folder and an empty module cache.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Project, ROOT } from "../script_support.ts";

/** Serves the checkout as plain text, as GitHub's raw host does. */
function serveCheckout() {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async ({ url }) => {
    const body = await Deno.readFile(join(ROOT, new URL(url).pathname)).catch(() => undefined);
    return new Response(body, { status: body ? 200 : 404, headers: { "content-type": "text/plain" } });
  });
  const host = `127.0.0.1:${server.addr.port}`;
  return { host, url: `http://${host}`, [Symbol.asyncDispose]: () => server.shutdown() };
}

function newUser(files?: Record<string, string>): Project {
  const project = new Project(files);
  project.env.DENO_DIR = project.path(".cache");
  return project;
}

/** A shuffle whose functions use a captured variable, a local module, one of Kindling's classes and a package. */
function jobFiles(mod: string): Record<string, string> {
  return {
    "sales.csv": "item,count\nmug,2\npot,3\nmug,4\n",
    "lib.ts": "export const shout = (text: string): string => text.toUpperCase();",
    "job.ts": `import { SparkContext, TaskContext } from "${mod}";
      import { shout } from "./lib.ts";
      await using sc = new SparkContext({ master: Deno.args[0] });
      const price = 10;
      const totals = await sc.csv("sales.csv", 2)
        .map(({ item, count }) => [shout(item), count * price + TaskContext.get()!.attemptNumber])
        .reduceByKey((a, b) => a + b, 2).sortByKey().collect();
      console.log(sc.master, totals.join(" "));`,
  };
}

const answer = (master: string) => `${master} MUG,60 POT,30\n`;

for (
  const [master, more] of [["local[2]", []], ["local-cluster[2]", ["--allow-net=127.0.0.1", "--allow-run"]]] as const
) {
  Deno.test(`${master}: a script imports Kindling from a URL, with the least permissions`, async () => {
    await using served = serveCheckout();
    using project = newUser(jobFiles(`${served.url}/mod.ts`));
    const flags = ["--no-prompt", "-RWS", `--allow-import=${served.host}`, ...more];
    assert.equal(await project.output(["run", ...flags, "job.ts", master]), answer(master));
    assert.deepEqual(project.files(/^\.cache.npm.*hyparquet/), [], "an unused package was downloaded");
  });

  Deno.test(`${master}: so does a script beside a package.json, whose folder stays as it was`, async () => {
    await using served = serveCheckout();
    const files = { ...jobFiles(`${served.url}/mod.ts`), "package.json": `{ "name": "app", "type": "module" }` };
    using project = newUser(files);
    assert.equal(await project.output(["run", "-A", "job.ts", master]), answer(master));
    assert.equal(existsSync(project.path("node_modules")), false);
  });
}

Deno.test("beside a package.json, a script that may not run Deno is told which flag to pass", async () => {
  using project = new Project({ ...jobFiles(import.meta.resolve("../../mod.ts")), "package.json": "{}" });
  const run = (...flags: string[]) => project.run(["run", "--no-prompt", "-RWS", ...flags, "job.ts", "local[1]"]);
  assert.match((await run()).stderr, /Run with --node-modules-dir=none/);
  assert.equal((await run("--node-modules-dir=none")).stdout, answer("local[1]"));
});

Deno.test("an example and the command line run straight from a URL", async () => {
  await using served = serveCheckout();
  using project = newUser();
  const submit = ["run", "-A", `${served.url}/cli.ts`, "submit", "--master", "local-cluster[2]"];
  assert.match(await project.output([...submit, `${served.url}/examples/word_count.ts`]), /^ +97 the\n/);
  assert.match(await project.output([...submit, `${served.url}/examples/shared_memory_shuffle.ts`]), /^1000 groups/);
});

for (const source of ["a URL", "a folder"]) {
  Deno.test(`deno install -g from ${source} gives a kindling command`, async () => {
    await using served = serveCheckout();
    const base = source === "a URL" ? `${served.url}/` : pathToFileURL(ROOT).href;
    using project = newUser(jobFiles(`${base}mod.ts`));
    await project.output(["install", "-g", "-A", "--root", "root", "--name", "kindling", `${base}cli.ts`]);
    const kindling = (line: string) => project.output(line.split(" "), { program: project.path("root/bin/kindling") });
    assert.match(await kindling("--version"), /^kindling \d+\.\d+\.\d+\n$/);
    assert.equal(await kindling("submit --master local-cluster[1] job.ts"), answer("local-cluster[1]"));
    assert.match(
      await kindling("compare --shuffle hash,sort --runs 1 --warmups 0 job.ts"),
      /\nhash .* yes\nsort .* yes\n$/,
    );
  });
}

Deno.test("a clone runs its example, and a script beside it", { ignore: !existsSync(join(ROOT, ".git")) }, async () => {
  using project = newUser(jobFiles("./my kindling/mod.ts"));
  await project.output(["clone", "--quiet", "--depth=1", pathToFileURL(ROOT).href, "my kindling"], { program: "git" });
  assert.match(await project.output(["run", "-A", "my kindling/examples/word_count.ts"]), /^ +97 the\n/);
  assert.equal(await project.output(["run", "-A", "job.ts", "local-cluster[2]"]), answer("local-cluster[2]"));
});

Deno.test("after deno check deps.ts, no job needs the network", async () => {
  using project = newUser(jobFiles(import.meta.resolve("../../mod.ts")));
  await project.output(["check", join(ROOT, "deps.ts")]);
  assert.equal(await project.output(["run", "-A", "--cached-only", "job.ts", "local[1]"]), answer("local[1]"));
});

Deno.test("the package can be published, with its entry points and without its tests", async () => {
  using project = new Project();
  const config = `--config=${join(ROOT, "deno.json")}`;
  const { end, stderr } = await project.run(["publish", "--dry-run", "--allow-dirty", config]);
  assert.equal(end, 0, stderr);
  assert.match(stderr, /context\/executor_thread\.ts \(/);
  assert.doesNotMatch(stderr, /(_test\.ts|\/(tests|testing|bench)\/.*) \(/);
  await project.output(["doc", "--lint", join(ROOT, "mod.ts"), join(ROOT, "cli.ts")]);
});
