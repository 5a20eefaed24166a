import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { JobCancelledError, JobFailedError } from "../core/errors.ts";
import { Harness } from "./testing/harness.ts";

const sanitized = { sanitizeOps: true, sanitizeResources: true };
const failureOf = (job: Promise<unknown>) => job.then(() => assert.fail("the job succeeded"), (error) => error);

for (const kind of ["local", "local-cluster"] as const) {
  Deno.test(`${kind}: jobs, bytes and errors`, sanitized, async (t) => {
    await using harness = new Harness(kind, 2);
    const { driver } = harness;

    await t.step("a shuffle is read from wherever it was written", async () => {
      const all = ["0", "1", "2", "3"];
      assert.deepEqual(await harness.run((scope) => scope.readShuffle(0), { partitions: 2, shuffleId: 0 }), [all, all]);
      assert.deepEqual(harness.effects.sort(), [...all.map((id) => `map ${id}`), "result 0", "result 1"]);
      const pids = new Set([Deno.pid, ...harness.seen("executorAdded").map(({ pid }) => pid)]);
      assert.equal(pids.size, kind === "local" ? 1 : 3);
    });

    await t.step("payloads arrive whole, and the driver keeps its copy", async () => {
      const bytes = new Uint8Array(5 << 20).map((_, index) => index % 251);
      const path = join(driver.directory, "payload");
      Deno.writeFileSync(path, bytes.subarray(0, 100));
      driver.putPayload(1, bytes);
      driver.putPayload(2, { path, offset: 10, length: 3 });
      const values = await harness.run(async ({ environment: { payload } }) => {
        const kept = await payload(1, true);
        if (!(kept.buffer instanceof SharedArrayBuffer)) throw new Error("not shared");
        return [await payload(1, false), kept.slice(), await payload(2, false)];
      }, { partitions: 2 });
      for (const value of values) assert.deepEqual(value, [bytes, bytes, Uint8Array.of(10, 11, 12)]);
      assert.equal(bytes.length, 5 << 20);
      driver.dropPayloads([1]);
      await assert.rejects(harness.run(({ environment }) => environment.payload(1, true)), /destroyed/);
    });

    await t.step("a fetch keeps order and pieces, can be left early, and names the read that failed", async () => {
      const hosts = harness.seen("executorAdded").map(({ hostId }) => hostId);
      const [seen] = await harness.run(async ({ environment, argument: hosts }) => {
        const reads = [0, 1, 0, 1].map((host) => ({ hostId: hosts[host], request: { count: 3, size: 600_000 } }));
        for await (
          const _ of environment.fetch(reads.map((read) => ({ ...read, request: { count: 1e9, size: 1e5 } })))
        ) break;
        const seen = [];
        try {
          for await (
            const { index, bytes } of environment.fetch([...reads, { hostId: hosts[1], request: "missing" }])
          ) {
            seen.push(`${index} ${bytes.at(-1)} ${bytes.length}`);
          }
        } catch (error) {
          seen.push(Reflect.get(error as Error, "index"));
        }
        return seen;
      }, { argument: hosts });
      assert.deepEqual(seen, [...[0, 1, 2, 3].flatMap((read) => [0, 1, 2].map((n) => `${read} ${n} 600000`)), 4]);
    });

    await t.step("a replica is known before its task ends, and adopted and released before the next", async () => {
      await harness.run(({ environment }) => {
        const path = `${environment.directory}/block`;
        Deno.writeTextFileSync(path, "frames");
        return environment.replicate({ rddId: 5, partition: 0, level: "DISK_ONLY_3", tier: "disk", path }, 2);
      });
      const [stored, end] = [harness.seen("blockStored"), harness.seen("taskEnd").at(-1)!];
      assert.deepEqual(stored.map(({ executorId, bytes }) => [executorId === end.task.executorId, bytes]), [[
        false,
        6,
      ]]);
      assert(harness.events.indexOf(stored[0]) < harness.events.indexOf(end));
      await driver.release({ rddIds: [5] });
      assert.equal(harness.seen("blockDropped").length, 1);
      const logs = await harness.run(({ log }) => JSON.stringify(log.slice(1)), { partitions: 2 });
      assert.deepEqual(logs.sort(), ['["frames",{"rddIds":[5]}]', '[{"rddIds":[5]}]']);
    });

    await t.step("effects that a task reports arrive even if the attempt then fails", async () => {
      harness.effects.length = 0;
      await harness.run(({ control, task }) => {
        control.report(task.attemptNumber);
        if (task.attemptNumber === 0) throw new Error("flaky");
      });
      assert.deepEqual(harness.effects, [0, 1, "result 0"]);
    });

    await t.step("a task's error is the cause of the job's", async () => {
      const error = await failureOf(harness.run(() => Deno.readFileSync("/no/such/file")));
      assert(error instanceof JobFailedError && error.cause instanceof Deno.errors.NotFound);
      assert(error.message.startsWith(error.cause.message));
      assert.match(error.cause.stack!, /mapped$/);
      assert.match(harness.seen("taskEnd").at(-1)!.error!.stack!, /mapped$/);
      assert(Object.hasOwn(await failureOf(harness.run(() => Promise.reject())), "cause"));
      await assert.rejects(harness.run(() => void Promise.reject(new Error("stray"))), { message: /^stray/ });
      await assert.rejects(harness.run(() => () => {}), /could not be cloned/);
    });

    await t.step("a signal or cancelAllJobs stops a running task at its next tick", async () => {
      const controller = new AbortController();
      const spin = (signal?: AbortSignal) =>
        failureOf(harness.run(({ control }) => {
          while (true) control.tick();
        }, { signal }));
      const jobs = [spin(controller.signal), spin()];
      controller.abort("enough");
      assert.equal((await jobs[0]).cause, "enough");
      driver.cancelAllJobs();
      assert(await jobs[1] instanceof JobCancelledError);
      await harness.until(() => harness.seen("taskEnd").length === harness.seen("taskStart").length);
      assert(await spin(controller.signal) instanceof JobCancelledError);
      assert.deepEqual(harness.seen("executorRemoved"), []);
    });

    await t.step("stop cancels jobs and removes the folder", async () => {
      const job = failureOf(harness.run(() => new Promise(() => {})));
      await driver.stop();
      assert(await job instanceof JobCancelledError);
      assert(!existsSync(driver.directory));
      await assert.rejects(harness.run(() => 1), /stopped/);
    });
  });

  Deno.test(`${kind}: an executor that exits or is killed is replaced`, sanitized, async () => {
    await using harness = new Harness(kind, 1);
    const values = await harness.run((scope) => scope.task.attemptNumber ? scope.readShuffle(0) : Deno.exit(3), {
      shuffleId: 0,
    });
    assert.deepEqual(values, [["0", "1", "2", "3"]]);
    assert.match(harness.seen("executorRemoved")[0].reason, /exited with code 3/);
    assert.deepEqual([await harness.driver.killExecutor("1"), await harness.driver.killExecutor("1")], [true, false]);
    assert.deepEqual(await harness.run(({ environment }) => environment.executorId), ["2"]);
  });
}

Deno.test("running out of memory fails the task, also where Deno swallows it", async () => {
  await using harness = new Harness("local", 1, { maxTaskFailures: 1 });
  for (const afterAwait of [false, true]) {
    const job = harness.run(async ({ argument }) => {
      if (argument) await Deno.stat(".");
      for (const all = [];;) all.push({ text: `${all.length}` });
    }, { argument: afterAwait });
    await assert.rejects(job, /ran out of memory/);
  }
  assert.deepEqual(await harness.run(() => 1), [1]);
});

Deno.test("a task that waits for a callback that threw fails with that error", async () => {
  await using harness = new Harness("local", 1, { maxTaskFailures: 1 });
  const error = await failureOf(harness.run(() => new Promise(() => setTimeout(() => JSON.parse("{")))));
  assert(error.cause instanceof SyntaxError);
});

Deno.test("executors that can't start fail jobs with the reason", async () => {
  await using harness = new Harness("local", 1, { settings: "broken" });
  for (const _ of [1, 2]) await assert.rejects(harness.run(() => 1), /No executor could be started.*runtime is broken/);
  await harness.driver.settled();
});

Deno.test(
  "a process that is killed or stopped is replaced, and one that is merely busy is not",
  sanitized,
  async () => {
    await using harness = new Harness("local-cluster", 1, { heartbeatTimeoutMillis: 2500 });
    const values = await harness.run(({ task }) => {
      if (task.attemptNumber < 2) Deno.kill(Deno.pid, task.attemptNumber ? "SIGSTOP" : "SIGKILL");
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3500);
      return task.attemptNumber;
    });
    assert.deepEqual(values, [2]);
    assert.match(harness.seen("executorRemoved")[1].reason, /silent/);
  },
);

Deno.test("a context can be stopped at any point of its start", sanitized, async () => {
  for (const kind of ["local", "local-cluster"] as const) {
    for (const millis of [undefined, 0, 40]) {
      const { driver } = new Harness(kind, 1);
      const settled = driver.settled();
      if (millis !== undefined) await new Promise((resolve) => setTimeout(resolve, millis));
      await Promise.all([driver.stop(), driver.stop(), settled]);
      assert(!existsSync(driver.directory));
    }
  }
});
