import assert from "node:assert/strict";
import { join } from "node:path";
import { Project, ROOT } from "./script_support.ts";

interface Options {
  args?: string[];
  files?: Record<string, string>;
  master?: string;
}

/** What an example prints when it runs in another folder. */
async function example(name: string, { args = [], files, master = "local[2]" }: Options = {}): Promise<string> {
  using project = new Project(files);
  project.env.KINDLING_MASTER = master;
  return await project.output(["run", "-A", join(ROOT, "examples", `${name}.ts`), ...args]);
}

async function countWithUnix(paths: string[]): Promise<string> {
  using project = new Project();
  project.env.LC_ALL = "C";
  const script = `cat "$@" | tr -s '[:space:]' '\\n' | grep . | sort | uniq -c | sort -k1,1nr -k2 | head -20`;
  return await project.output(["-c", script, "sh", ...paths], { program: "sh" });
}

Deno.test("word_count agrees with tr, sort and uniq, on its default text and on files", async () => {
  const cells = (text: string) => text.trim().split(/\s+/);
  const [licence, ...others] = ["LICENSE", "docs/architecture.md", "docs/files.md"].map((name) => join(ROOT, name));
  for (const [args, paths] of [[[], [licence]], [others, others]]) {
    const counts = cells(await example("word_count", { args }));
    assert.equal(counts.length, 40);
    assert.deepEqual(counts, cells(await countWithUnix(paths)));
  }
});

Deno.test("log_sessions cuts at pauses of over half an hour, across time zones", async () => {
  assert.match(await example("log_sessions"), /^sessions: 6, of 11.0 minutes on average\nmalformed lines: 1\n/);
  const hits = [["a", "10:30:00 +0000", "/b"], ["a", "12:00:00 +0200", "/a"], ["a", "11:00:01 +0000", "/c"]];
  const log = hits.map(([who, time, page]) => `${who} - - [01/Mar/2025:${time}] "GET ${page} HTTP/1.1" 200 1\n`);
  assert.equal(
    await example("log_sessions", { args: ["log"], files: { log: log.join("") } }),
    "sessions: 2, of 15.0 minutes on average\nmalformed lines: 0\nbegan at /a: 1\nbegan at /c: 1\n",
  );
});

Deno.test("page_rank agrees with power iteration, dead ends included", async () => {
  const links = { a: ["b", "c"], b: ["c", "d"], c: ["a"], d: [], e: ["a", "d", "c"] }, pages = Object.keys(links);
  let ranks = Object.fromEntries(pages.map((page) => [page, 0.2]));
  for (let round = 0; round < 20; round++) {
    const next = Object.fromEntries(pages.map((page) => [page, 0.15 / 5]));
    for (const [page, own] of Object.entries(links)) {
      const targets = own.length > 0 ? own : pages;
      for (const target of targets) next[target] += 0.85 * ranks[page] / targets.length;
    }
    ranks = next;
  }
  const edges = Object.entries(links).flatMap(([page, targets]) => targets.map((target) => `${page}\t${target}\n`));
  assert.equal(
    await example("page_rank", { args: ["edges"], files: { edges: `# from to\n${edges.join("")}` } }),
    pages.sort((a, b) => ranks[b] - ranks[a]).map((page) => `${ranks[page].toFixed(4)} ${page}\n`).join(""),
  );
});

Deno.test("k_means finds the clouds", async () => {
  assert.equal(await example("k_means"), "1.00 2.00\n11.00 4.00\n5.00 11.00\n");
});

Deno.test("broadcast_join gives join's answer with no shuffle", async () => {
  assert.equal(
    await example("broadcast_join"),
    "join: revenue 15000000, with 300003 records shuffled\nbroadcastJoin: revenue 15000000, with 0 records shuffled\n",
  );
});

Deno.test("storage_levels puts blocks where each level says", async () => {
  const table = await example("storage_levels");
  const row = (level: string) =>
    table.split("\n").find((line) => line.includes(` ${level} `))!.match(/(?<= )\d+/g)!.map(Number);
  assert.deepEqual(["NONE", "OFF_HEAP", "DISK_ONLY_2"].map(row), [[0, 0, 0, 200_000], [0, 8, 0, 0], [0, 0, 16, 0]]);
  const [kept, , , again] = row("MEMORY_ONLY"), [memory, , disk, none] = row("MEMORY_AND_DISK_SER");
  assert(kept > 0 && again > 0 && memory > 0 && disk > 0 && none === 0, table);
});

Deno.test("recovery gives the same answer after an executor is killed", async () => {
  const sum = 400_000 * 399_999 / 2;
  assert.match(
    await example("recovery"),
    new RegExp(`^undisturbed: ${sum}\nlost executor .*\nafter the loss: ${sum}\n$`),
  );
});

Deno.test("shared_memory_shuffle, which imports only mod.ts, shuffles without files on threads and processes", async () => {
  const source = Deno.readTextFileSync(join(ROOT, "examples/shared_memory_shuffle.ts"));
  assert.deepEqual(source.match(/(?<=from ")\.[^"]+/g), ["../mod.ts"]);
  for (const master of ["local[2]", "local-cluster[2]"]) {
    const printed = await example("shared_memory_shuffle", { master });
    assert.equal(printed, `1000 groups through shared-memory on ${master}, with 0 files\n`);
  }
});

Deno.test("compare_shuffles prints a table and draws a bar for each manager and workload", async () => {
  using project = new Project();
  project.env.KINDLING_MASTER = "local";
  const args = ["2000", "chart.svg", "--partitions", "3", "--runs", "1"];
  const table = await project.output(["run", "-A", join(ROOT, "examples/compare_shuffles.ts"), ...args]);
  assert.match(table, /^\| Workload +\| Partitions \| +hash \| hash-consolidated \| +sort \| +bypass \|\n/);
  assert.equal(table.match(/ \d[\d,]* ms/g)!.length, 12);
  assert.equal(Deno.readTextFileSync(project.path("chart.svg")).match(/>(16|24|3) files</g)!.length, 12);
});
