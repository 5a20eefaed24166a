import assert from "node:assert/strict";
import { get } from "node:http";
import { Hono } from "npm:hono@5.0.7";
import { mount } from "npm:hono@5.0.7/mount";
import xterm from "npm:@xterm/headless@6.0.0";
import { SparkContext } from "../mod.ts";
import { Folder } from "./folder_support.ts";

const MOD = import.meta.resolve("../mod.ts");
const options = { master: "local[2]", progress: false };

const getJson = async (url: string) => await (await fetch(url)).json();

/** Writes a script in a new folder, and runs `command` there. */
function startScript(source: string, command = `"$DENO" run -A job.ts`) {
  const folder = new Folder();
  folder.write("job.ts", `import { SparkContext } from "${MOD}";\n${source}`);
  const env = { DENO: Deno.execPath(), TERM: "xterm", NO_COLOR: "1", SHELL: "/bin/sh" };
  const child = new Deno.Command("sh", {
    args: ["-c", `exec ${command}`],
    cwd: folder.root,
    env,
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  return {
    folder: folder.root,
    child,
    async [Symbol.asyncDispose]() {
      await child.stdin.close();
      folder[Symbol.dispose]();
    },
  };
}

Deno.test("the server describes real jobs", async (t) => {
  await using sc = new SparkContext({ ...options, appName: "demo", shuffle: "sort", ui: { port: 0 } });
  const url = (await sc.uiUrl)!;
  const pairs = sc.range(0, 1000, 1, 4).map((n) => [n < 900 ? 0 : 1, n] as [number, number]).cache();
  const groups = pairs.groupByKey(2).setName("<i>groups</i>");
  await groups.count();
  await groups.count();
  await assert.rejects(
    sc.range(0, 1, 1, 1).foreach(function explode() {
      throw new Error("<b>bad</b> https://me:sesame@host/a");
    }),
  );

  await t.step("as JSON, equal to sc.status()", async () => {
    const status = await sc.status();
    for (const name of ["jobs", "stages", "tasks", "executors", "storage"] as const) {
      assert.deepEqual(await getJson(`${url}/api/${name}`), status[name]);
    }
    assert.deepEqual(Object.keys(await getJson(`${url}/api/mailboxes`)), Object.keys(status.mailboxes));
    assert.deepEqual(status.jobs.map((job) => job.status), ["succeeded", "succeeded", "failed"]);
    const stagesOf = (job: number) =>
      ["shuffle-map", "result"].map((kind) =>
        status.stages.find((stage) => stage.kind === kind && status.jobs[job].stageIds.includes(stage.id))!
      );
    const [map, result] = stagesOf(0);
    assert.match(map.name, /^<i>groups<\/i> at status_test\.ts:\d+$/);
    assert.deepEqual([map.shuffleWriter, map.shuffleFiles, map.shuffleWriteRecords], ["sort", 8, 1000]);
    assert.deepEqual([result.skew!.records.max, result.skew!.records.ratio], [900, 1.8]);
    assert.deepEqual(stagesOf(1).map((stage) => stage.status), ["skipped", "succeeded"]);
    assert.deepEqual(status.storage.map((block) => block.partition).sort(), [0, 1, 2, 3]);
    assert.match(status.jobs[2].error!.stack!, /explode .*status_test\.ts/);
    assert.equal((await getJson(`${url}/api/stages/${map.id}/tasks`)).length, 4);
  });

  await t.step("as Prometheus text", async () => {
    const response = await fetch(`${url}/metrics`);
    assert.match(response.headers.get("content-type")!, /^text\/plain; version=0\.0\.4/);
    const text = await response.text();
    assert.match(text, /^(# HELP (\w+) .+\n# TYPE \2 (counter|gauge)\n(\2(\{.+\})? [\d.e+-]+\n)+)+$/);
    assert.match(text, /^kindling_jobs_total\{status="failed"\} 1$/m);
    assert.match(text, /^kindling_shuffle_write_records_total 1000$/m);
  });

  await t.step("as pages, where names stay text and secrets are hidden", async () => {
    const { jobs } = await sc.status();
    const page = async (job: number) => await (await fetch(`${url}/?page=job-${jobs[job].id}`)).text();
    assert.match(await page(0), /&lt;i&gt;groups&lt;\/i&gt;/);
    assert.match(await page(2), /&lt;b&gt;bad&lt;\/b&gt; https:\/\/\[redacted\]@host/);
    assert.doesNotMatch(await page(2), /sesame|<b>/);
  });

  await t.step("but not to a foreign Host", async () => {
    const status = (host: string) =>
      new Promise((resolve) => {
        get(`${url}/healthz`, { headers: { host }, agent: false }, (response) => {
          response.resume().on("close", () => resolve(response.statusCode));
        });
      });
    assert.deepEqual([await status("localhost"), await status("other.example")], [200, 403]);
  });

  await t.step("until it is stopped", async () => {
    await sc.stop();
    await assert.rejects(fetch(`${url}/healthz`));
  });
});

Deno.test("listening beyond loopback needs a token, which requests must then carry", async () => {
  assert.throws(() => new SparkContext({ ...options, ui: { hostname: "0.0.0.0" } }), /ui\.token/);
  await using sc = new SparkContext({ ...options, ui: { port: 0, token: "sesame" } });
  const url = `${await sc.uiUrl}/healthz`;
  assert.match(await (await fetch(url)).text(), /^Send ui\.token/);
  assert.equal(await (await fetch(url, { headers: { authorization: "Bearer sesame" } })).text(), "ok\n");
});

Deno.test("the handler mounts in another Hono app, and a cancelled job leaves no stage running", async () => {
  await using sc = new SparkContext(options);
  assert.equal(await sc.uiUrl, undefined);
  const app = new Hono().all("/ops/kindling/*", mount(sc.statusHandler));
  const stages = async (): Promise<{ status: string }[]> =>
    await (await app.request("/ops/kindling/api/stages")).json();
  const cancelled = assert.rejects(sc.range(0, 1e15, 1, 2).filter((n) => n < 0).repartition(2).count());
  while (!(await stages()).some((stage) => stage.status === "running")) await new Promise((go) => setTimeout(go, 10));
  sc.cancelAllJobs();
  await cancelled;
  const { jobs: [job] } = await sc.status();
  assert.equal(job.status, "cancelled");
  assert.deepEqual((await stages()).map((stage) => stage.status).sort(), ["failed", "skipped"]);
  for (const path of ["/ops/kindling", "/ops/kindling/"]) {
    const response = await app.request(path);
    assert.match(response.headers.get("content-security-policy")!, /^default-src 'none'/);
    assert.ok((await response.text()).includes(`href="?page=job-${job.id}"`));
  }
});

const ENDINGS: Record<string, [source: string, code: number, words: RegExp]> = {
  "never stops its context": ["", 0, /count at job\.ts:3/],
  "calls Deno.exit": ["Deno.exit(7);", 7, /count at job\.ts:3/],
  "fails": [`await sc.range(0, 1).foreach(() => { throw new Error("the cause"); });`, 1, /the cause/],
};
for (const [ending, [source, code, words]] of Object.entries(ENDINGS)) {
  Deno.test(`a script that ${ending} ends despite its server, and writes its report`, async () => {
    await using run = startScript(
      `const sc = new SparkContext({ master: "local", ui: { port: 0 }, report: "out/report.html" });
      await sc.range(0, 10).count();
      ${source}`,
    );
    const output = await run.child.output();
    assert.equal(output.code, code);
    if (code !== 1) assert.equal(new TextDecoder().decode(output.stderr), "");
    assert.match(await Deno.readTextFile(`${run.folder}/out/report.html`), words);
  });
}

/** Runs a script on a pseudo-terminal. Gives the lines that a terminal is left with, and every bar that it showed. */
async function onTerminal(source: string, onBar: (folder: string, keys: WritableStream<Uint8Array>) => Promise<void>) {
  const rows = 10;
  const shell = `stty rows ${rows} cols 80 -echoctl; trap : INT; "$DENO" run -A job.ts; seq 1 ${rows}`;
  await using run = startScript(source, `script -qfc '${shell}' /dev/null`);
  const terminal = new xterm.Terminal({ rows, cols: 80, scrollback: 100_000, allowProposedApi: true });
  const screen = terminal.buffer.active, bars: string[] = [];
  const line = (index: number) => screen.getLine(index)!.translateToString(true).trimEnd();
  for await (const chunk of run.child.stdout) {
    await new Promise<void>((done) => terminal.write(chunk, done));
    const bottom = line(screen.baseY + rows - 1);
    if (/ tasks .*job\.ts/.test(bottom) && bars.push(bottom) === 1) await onBar(run.folder, run.child.stdin);
  }
  await run.child.stderr.cancel();
  await run.child.status;
  const lines = Array.from({ length: screen.length }, (_, index) => line(index));
  // What the shell prints afterwards reaches the bottom row only if the bar gave it back.
  assert.equal(screen.cursorY, rows - 1);
  assert.deepEqual(lines.splice(-rows - 1), [...Array.from({ length: rows }, (_, index) => `${index + 1}`), ""]);
  terminal.dispose();
  return { lines, bars };
}

const needsScript = { ignore: Deno.build.os !== "linux" };

Deno.test("the progress bar stays out of the driver's and the tasks' output", needsScript, async () => {
  const { lines, bars } = await onTerminal(
    `await using sc = new SparkContext({ master: "local[2]" });
    const pause = () => new Promise((go) => setTimeout(go, 10));
    async function chatter(who) {
      for (let n = 0, left = 30; left > 0; n++) {
        (n % 2 ? console.log : console.error)(who + " " + n);
        if (await Deno.stat("seen").catch(() => false)) left--;
        await pause();
      }
    }
    const job = sc.range(0, 2, 1, 2).foreach((n) => chatter("task" + n));
    await Promise.all([job, chatter("driver")]);
    const slow = sc.range(0, 1, 1, 1).foreach(() => new Promise((go) => setTimeout(go, 800)));
    Deno.stdout.writeSync(new TextEncoder().encode("half "));
    await slow;
    console.log("a line");`,
    (folder) => Deno.writeTextFile(`${folder}/seen`, ""),
  );
  assert.match(bars[0], /^░{20} {2}0\/2 tasks {2}[\d.]+ m?s {2}Job \d+: foreach at job\.ts:\d+$/);
  assert.equal(lines.pop(), "half a line");
  const writers = Map.groupBy(lines, (line) => line.split(" ")[0]);
  assert.deepEqual([...writers.keys()].sort(), ["driver", "task0", "task1"]);
  for (const [who, lines] of writers) assert.deepEqual(lines, lines.map((_, n) => `${who} ${n}`));
});

Deno.test("Ctrl-C gives the terminal back", needsScript, async () => {
  const { lines, bars } = await onTerminal(
    `await new SparkContext({ master: "local" }).range(0, 1).foreach(() => new Promise((go) => setTimeout(go, 6e4)));`,
    (_, keys) => ReadableStream.from([Uint8Array.of(3)]).pipeTo(keys, { preventClose: true }),
  );
  assert.ok(bars.length > 0);
  assert.deepEqual(lines, []);
});
