// Executors that run out of memory, never return, fall silent or lose their driver.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { TaskContext } from "../../mod.ts";
import { ascending, eventually, upTo } from "../api_support.ts";
import { Watched } from "../failures/support.ts";
import { IMPORT, outcomeOf, Project } from "../script_support.ts";

function fillHeap(): never {
  for (const kept = [];;) kept.push(new Array(50_000).fill(0.5));
}

for (const master of ["local[2]", "local-cluster[2]"]) {
  Deno.test(`${master}: a task that runs out of memory is retried, and fails its job if it always does`, async () => {
    await using watched = new Watched({ master, executorMemory: "64m", maxTaskFailures: 2 });
    const { sc } = watched;
    const once = sc.range(0, 40, 1, 4).map((n) => [n, n]).partitionBy(2)
      .map(([n]) => n === 7 && TaskContext.get().attemptNumber === 0 ? fillHeap() : n);
    assert.deepEqual(ascending(await once.collect()), upTo(40));
    const later = async () => (await new Promise((resolve) => setTimeout(resolve)), fillHeap());
    await assert.rejects(sc.range(0, 1, 1, 1).mapAsync(later).count(), /ran out of memory \(raise executorMemory/);
    assert.equal(await sc.range(0, 10).sum(), 45);
    assert.equal(watched.all("executorRemoved").length, 3);
  });

  Deno.test(`${master}: functions that never return hold up neither later jobs nor the exit`, async () => {
    using project = new Project({
      "job.js": `${IMPORT}
        const sc = new SparkContext({ master: "${master}" });
        const stuck = sc.range(0, 2, 1, 2).foreach((n) => {
          Deno.writeTextFileSync("started " + n, "");
          if (n === 0) while (true);
          return new Promise(() => {});
        });
        while ([...Deno.readDirSync(".")].filter(({ name }) => name.startsWith("started")).length < 2) {
          await new Promise((resolve) => setTimeout(resolve, 10));
        }
        sc.cancelAllJobs();
        console.log(await stuck.catch((error) => error.name), await sc.range(0, 10).sum());`,
    });
    assert.equal(await project.output(["run", "-A", "job.js"]), "AbortError 45\n");
  });
}

Deno.test("a process that misses its heartbeats is ended and replaced, and a busy one is not", async () => {
  const heartbeatTimeout = 4000;
  await using watched = new Watched({ master: "local-cluster[2]", heartbeatTimeout });
  const rdd = watched.sc.range(0, 400, 1, 4).map((n) => [n, n]).partitionBy(4).values();
  await rdd.foreach((n) => {
    if (n === 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1.5 * heartbeatTimeout);
  });
  assert.deepEqual(watched.all("executorRemoved"), []);

  const [{ pid, executorId }] = watched.all("executorAdded");
  Deno.kill(pid, "SIGSTOP");
  assert.deepEqual(ascending(await rdd.collect()), upTo(400));
  assert.deepEqual(watched.all("executorRemoved").map((event) => event.executorId), [executorId]);
  await watched.idle();
  await eventually("the frozen process is gone", () => !existsSync(`/proc/${pid}`));
});

Deno.test("executor processes exit, and remove their files, when their driver is killed", async () => {
  using project = new Project({
    "job.js": `${IMPORT}
      const sc = new SparkContext({ master: "local-cluster[2]" });
      const driver = Deno.pid;
      await sc.range(0, 400, 1, 4).map((n) => [n, n]).partitionBy(2).foreach(([n]) => {
        if (n === 0) Deno.kill(driver, "SIGKILL");
        while (true);
      });`,
  });
  // The executors share the driver's output, so it closes only when they have all gone.
  assert.equal((await outcomeOf(project.spawn(["run", "-A", "job.js"]))).end, "SIGKILL");
  project.assertClean();
});
