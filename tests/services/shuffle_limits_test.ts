// Shuffles at the limits of file descriptors, disk space and the heap.

import assert from "node:assert/strict";
import { SparkContext } from "../../mod.ts";
import { BUILT_IN_MANAGERS } from "../../shuffle/built_in.ts";
import { IMPORT, Project } from "../script_support.ts";

const MANAGERS = Object.keys(BUILT_IN_MANAGERS);
const DENO = `"$0" run -A job.js "$@"`;

/** `deno test -A tests/services/shuffle_limits_test.ts -- 1000 1024` runs 1,000 x 1,000 with 1,024 descriptors. */
const [width = "100", descriptors = "80"] = Deno.args;

const WIDE = `${IMPORT}
  const [shuffle, n] = [Deno.args[0], Number(Deno.args[1])];
  await using sc = new SparkContext({ master: "local[2]", shuffle, maxTaskFailures: 1, executorMemory: "4m" });
  const sum = await sc.range(0, n * n, 1, n).map((i) => [i, i]).partitionBy(n).values().sum();
  console.log(sum, (await sc.status()).stages[0].shuffleFiles);`;

for (const shuffle of MANAGERS) {
  Deno.test(`${shuffle}: ${width} x ${width} blocks need fewer than ${descriptors} descriptors`, async () => {
    using project = new Project({ "job.js": WIDE });
    const args = ["-c", `ulimit -n ${descriptors} && exec ${DENO}`, Deno.execPath(), shuffle, width];
    const n = Number(width), files = shuffle === "hash" ? n * n : 2 * n;
    assert.equal(await project.output(args, { program: "sh" }), `${n * n * (n * n - 1) / 2} ${files}\n`);
  });
}

const FULL = `${IMPORT}
  for (const shuffle of Deno.args) {
    const options = { master: "local[2]", shuffle, localDir: "disk", executorMemory: "1m" };
    await using sc = new SparkContext(options);
    const pairs = (count) => sc.range(0, count, 1, 2).map((n) => [n, "x".repeat(100)]);
    // The first fills the disk in its map tasks, and the second in a reducer's spills.
    for (const rdd of [pairs(200_000).partitionBy(2), pairs(24_000).sortByKey(true, 1)]) {
      console.log(await rdd.count().catch((error) => error.message.split("\\n")[0]));
    }
    console.log(await pairs(1000).partitionBy(2).count());
  }`;

Deno.test("a full disk is an error that says so, and the space of failed attempts is freed", async () => {
  using project = new Project({ "job.js": FULL });
  const mounted = `mkdir disk && mount -t tmpfs -o size=4m none disk && exec ${DENO}`;
  const args = ["--map-root-user", "--mount", "sh", "-c", mounted, Deno.execPath(), ...MANAGERS];
  const full = String.raw`The disk is full: could not write \S+\. Free some space, or set localDir .*\n`;
  assert.match(await project.output(args, { program: "unshare" }), new RegExp(`^(${full}${full}1000\n){4}$`));
});

Deno.test("a group that is too large for the heap fails with its key, and a join of it does not", async () => {
  await using sc = new SparkContext({ master: "local[1]", executorMemory: "32m", maxTaskFailures: 1, progress: false });
  // Small on disk, and over a kilobyte once built.
  const row = Array.from({ length: 16 }, () => ({}));
  const hot = sc.range(0, 600_000, 1, 2).map((n) => [n === 0 ? "cold" : "the hot one", row]).partitionBy(2);
  await assert.rejects(hot.groupByKey().count(), /The group of the key 'the hot one' is too large.*reduceByKey/);
  const few = sc.parallelize([["the hot one", 1]]);
  assert.equal(await few.join(hot).map(([, [, value]]) => value.length).sum(), 16 * 599_999);
  assert.equal(await hot.join(few).map(([, [value]]) => value.length).sum(), 16 * 599_999);
  assert((await sc.status()).executors.every(({ alive }) => alive));
});

Deno.test("what a sample misses, or a short key holds on to, does not fill the heap", async () => {
  await using sc = new SparkContext({ master: "local[1]", executorMemory: "32m", maxTaskFailures: 1, progress: false });
  const text = (n: number) => String(n).padEnd(400_000, "-").toUpperCase(), first = <T>(a: T) => a;
  const slices = sc.range(0, 2000, 1, 1).map((n) => [text(n).slice(0, 20), 1]);
  assert.equal(await slices.groupByKey().count(), 2000);
  const titles = sc.range(0, 4000, 1, 1).map((n) => [n >> 1, { title: text(n).slice(0, 20) }]);
  assert.equal(await titles.reduceByKey((_, later) => later).count(), 2000);
  // The parent is partitioned alike, so the large values are made where they are combined.
  const fewLarge = sc.range(0, 100_000, 1, 1).map((n) => [n, n]).partitionBy(1)
    .mapValues((n) => n % 64 === 7 ? text(n) : "");
  assert.equal(await fewLarge.reduceByKey(first).count(), 100_000);
});
