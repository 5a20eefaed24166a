import assert from "node:assert/strict";
import { Folder } from "../tests/folder_support.ts";
import { checkUiOptions } from "./monitor.ts";
import { Rehearsal } from "./testing/rehearsal.ts";

const PAGES = ["jobs", "executors", "storage", "job-0", "stage-0"].map((page) => `/?page=${page}`);

/** Everything that a monitor shows after `text` was used wherever users' words can go. */
async function shownWith(text: string, token?: string) {
  using folder = new Folder();
  const report = folder.path("report.html");
  const run = new Rehearsal({ appName: text, report, ui: token ? { port: 0, token } : undefined });
  const rdds = [{ id: 0, name: text, site: text, parentIds: [], level: "MEMORY_ONLY" }];
  run.startJob(0, [{ id: 0, rdds, shuffleWriter: "<hash>" }, { id: 1, parentIds: [0] }], text);
  run.send({ type: "blockStored", rddId: 0, partition: 0, executorId: "0", tier: "memory", bytes: 1 });
  run.failJob(0, 0, { message: text, stack: text });
  run.send({ type: "executorRemoved", executorId: "1", reason: text });
  const get = async (path: string) => await (await run.get(path, { authorization: `Bearer ${token}` })).text();
  const pages = await Promise.all(PAGES.map(get));
  await run.monitor.stop();
  pages.push(await Deno.readTextFile(report));
  return { pages, metrics: await get("/metrics"), json: await get("/api/status") };
}

Deno.test("names and errors stay text in pages, the report and metrics", async () => {
  const { pages, metrics } = await shownWith(`<b x="\\">\n&`);
  for (const page of pages) {
    assert.ok(page.includes("&lt;b x=&quot;\\&quot;&gt;\n&amp;"));
    assert.doesNotMatch(page, /<b x|<hash>/);
  }
  assert.ok(metrics.includes(String.raw`kindling_app_info{app="<b x=\"\\\">\n&",master="local[2]"} 1`));
});

Deno.test("secrets appear nowhere", async () => {
  Deno.env.set("STATUS_TEST_SECRET_ACCESS_KEY", "sesame-variable");
  const text = "sesame-token sesame-variable https://me:sesame@pass@h/a.csv?X-Amz-Signature=sesame&sig=sesame&part=3";
  const { pages, metrics, json } = await shownWith(text, "sesame-token");
  Deno.env.delete("STATUS_TEST_SECRET_ACCESS_KEY");
  for (const shown of [...pages, metrics, json]) assert.doesNotMatch(shown, /sesame|pass@/);
  assert.equal(
    JSON.parse(json).jobs[0].error.message,
    "[redacted] [redacted] https://[redacted]@h/a.csv?X-Amz-Signature=[redacted]&sig=[redacted]&part=3",
  );
});

Deno.test("a huge error keeps its two ends", () => {
  const run = new Rehearsal();
  run.startJob(0, [{ id: 0 }]);
  run.failJob(0, 0, { message: "", stack: `Error: ${"://x".repeat(1e5)}\n    at job.ts:3` });
  const { stack } = run.monitor.snapshot().jobs[0].error!;
  assert.ok(stack!.length < 10_000);
  assert.match(stack!, /^Error: .*\n {4}at job\.ts:3$/);
});

Deno.test("only loopback and allowed names pass as the Host", async () => {
  const run = new Rehearsal({ ui: { port: 0, allowedHosts: ["Status.Example"] } });
  const expected = {
    "localhost:4040": 200,
    "127.0.0.1": 200,
    "[::1]:80": 200,
    "status.example:443": 200,
    "other.example": 403,
    "localhost.other.example": 403,
    "127.0.0.1.other.example:4040": 403,
    "": 403,
  };
  for (const [host, status] of Object.entries(expected)) {
    assert.equal((await run.get("/api/jobs", { host })).status, status, host);
  }
  await run.monitor.stop();
});

Deno.test("a token guards every path", async () => {
  const run = new Rehearsal({ ui: { port: 0, token: "open:sesame" } });
  for (const path of ["/", "/api/jobs", "/metrics", "/healthz"]) {
    const status = async (authorization: string) => (await run.get(path, { authorization })).status;
    for (const wrong of ["", "Bearer", "Bearer open", "Basic !", "open:sesame"]) assert.equal(await status(wrong), 401);
    for (const right of ["Bearer open:sesame", `Basic ${btoa("me:open:sesame")}`]) {
      assert.equal(await status(right), 200);
    }
  }
  await run.monitor.stop();
});

Deno.test("what is not in the history is not found", async () => {
  const run = new Rehearsal();
  for (const path of ["/api/jobs/1", "/api/jobs/x", "/api/stages/1/tasks", "/?page=job-1", "/?page=constructor"]) {
    assert.equal((await run.get(path)).status, 404, path);
  }
});

Deno.test("a job of thousands of stages, RDDs and tasks has a page of bounded drawings", async () => {
  const run = new Rehearsal();
  const rdds = Array.from({ length: 20 }, (_, id) => ({ id, name: "map", site: "job.ts:1", parentIds: [] }));
  run.startJob(0, Array.from({ length: 2000 }, (_, id) => ({ id, rdds, parentIds: id > 0 ? [id - 1] : [] })));
  run.runStage(0, Array(1500).fill({}));
  const page = await (await run.get("/?page=job-0")).text();
  for (const words of ["60 of 2,000 stages are drawn", "and 13 more", "1,000 of 1,500 tasks are drawn"]) {
    assert.ok(page.includes(words), words);
  }
});

Deno.test("a busy default port moves, and a busy chosen port is an error", async () => {
  const runs = [new Rehearsal({ ui: {} }), new Rehearsal({ ui: {} })];
  const [first, second] = await Promise.all(runs.map((run) => run.monitor.url));
  assert.notEqual(first, second);
  assert.equal(await (await fetch(`${second}/healthz`)).text(), "ok\n");
  const port = Number(new URL(second!).port);
  assert.throws(() => new Rehearsal({ ui: { port } }), new RegExp(`status pages on 127.0.0.1:${port}: .*in use`));
  for (const run of runs) await run.monitor.stop();
});

Deno.test("a report that can't be written is refused before any job", () => {
  assert.throws(() => new Rehearsal({ report: import.meta.dirname }), /Option report: cannot write .*status/);
});

Deno.test("the ui option is checked", () => {
  assert.deepEqual([undefined, false, true].map(checkUiOptions), [undefined, undefined, {}]);
  const open = { port: 0, hostname: "0.0.0.0", token: "sesame" };
  assert.deepEqual(checkUiOptions(open), open);
  assert.throws(() => checkUiOptions("yes"), /ui must be true, false or .*"yes"/);
  assert.throws(() => checkUiOptions({ host: "a" }), /ui\.host.*port, hostname, token/);
  for (const port of [-1, 1.5, 65536, "80"]) assert.throws(() => checkUiOptions({ port }), /ui\.port must be/);
  assert.throws(() => checkUiOptions({ hostname: "0.0.0.0" }), /set ui\.token/);
  assert.throws(() => checkUiOptions({ token: "open sesame" }), /ui\.token must be .* no spaces$/);
});
