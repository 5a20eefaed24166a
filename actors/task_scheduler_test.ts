import assert from "node:assert/strict";
import type { StorageTier } from "../core/execution.ts";
import { CANCEL_GRACE_MILLIS, EXCLUSION_MILLIS } from "./task_scheduler.ts";
import { jobOf, node } from "./testing/lineages.ts";
import { Rig, success, thrown } from "./testing/rig.ts";

const placed = (rig: Rig) => [...rig.running.values()].map((task) => `${task.partition} on ${task.executorId}`).sort();

function pass(rig: Rig, millis: number) {
  rig.pass(millis);
  rig.drain();
}

/** Submits a job over two partitions that executor 1 has cached. */
function cachedOnOne(tier: StorageTier, threads: boolean) {
  const rig = new Rig({ executors: 2, threads, localityWaitMillis: 100 });
  const hostId = rig.executors.get("1")!;
  for (const partition of [0, 1]) {
    const status = { rddId: 0, partition, executorId: "1", hostId, tier, bytes: 1, address: "here" };
    rig.report(hostId, { type: "blockStored", status, released: 0 });
  }
  rig.drain();
  rig.submit(jobOf([node(0, 2, [], "ANY")]));
  return rig;
}

Deno.test("a task waits a short time for the executor or host with its block, then takes any", () => {
  for (const rig of [cachedOnOne("memory", true), cachedOnOne("disk", false)]) {
    pass(rig, 99);
    assert.deepEqual(placed(rig), ["0 on 1"]);
    pass(rig, 1);
    assert.deepEqual(placed(rig), ["0 on 1", "1 on 0"]);
  }
});

Deno.test("blocks that the whole host can read leave none of its executors idle", () => {
  for (const tier of ["disk", "off-heap"] as const) assert.equal(cachedOnOne(tier, true).running.size, 2);
});

Deno.test("an error that is thrown everywhere fails each job and costs no executor", () => {
  const rig = new Rig({ executors: 3, maxTaskFailures: 3 });
  for (let count = 0; count < 5; count++) {
    const jobId = rig.submit(jobOf([node(0, 20)]));
    assert.equal(rig.running.size, 3);
    const attempts = rig.finishAll(() => thrown("boom")).map((task) => task.attemptNumber);
    assert.equal(Math.max(...attempts), 2);
    assert.equal(rig.outcomes.get(jobId)!.status, "failed");
  }
  assert.deepEqual([...rig.executors.keys()], ["0", "1", "2"]);
});

Deno.test("an executor that keeps failing fails no job, is left out, and later gets another chance", () => {
  const rig = new Rig({ executors: 2 });
  const jobId = rig.submit(jobOf([node(0, 8)]));
  while (rig.running.has("0")) rig.finish(rig.running.get("0")!, thrown("bad disk"));
  pass(rig, 10_000);
  assert(rig.finishAll().every((task) => task.executorId === "1"));
  assert.equal(rig.outcomes.get(jobId)!.status, "succeeded");
  rig.submit(jobOf([node(0, 2)]));
  assert.deepEqual(placed(rig), ["0 on 1"]);
  pass(rig, EXCLUSION_MILLIS);
  assert.deepEqual(placed(rig), ["0 on 1", "1 on 0"]);
});

Deno.test("a failing task ends its job even when the other executors are never free", () => {
  const rig = new Rig({ executors: 2 });
  const jobId = rig.submit(jobOf([node(0, 2)]));
  for (let seconds = 0; seconds < 10 && !rig.outcomes.has(jobId); seconds++) {
    if (rig.running.has("0")) rig.finish(rig.running.get("0")!, thrown("boom"));
    pass(rig, 1000);
  }
  assert.equal(rig.outcomes.get(jobId)!.status, "failed");
});

Deno.test("a straggler gets one twin, the first success counts, and the other is cancelled", () => {
  for (const [speculation, repeatable] of [[true, true], [true, false], [false, true]]) {
    const rig = new Rig({ executors: 3, speculation });
    const jobId = rig.submit(jobOf([node(0, 3)], { repeatable }));
    const [straggler, ...others] = rig.running.values();
    others.forEach((task) => rig.finish(task));
    pass(rig, 3_600_000);
    assert.deepEqual(placed(rig), speculation && repeatable ? ["0 on 0", "0 on 1"] : ["0 on 0"]);
    const twin = rig.running.get("1");
    if (!twin) continue;
    rig.finish(twin, success(twin, 0, "twin"));
    assert(straggler.cancelled);
    rig.finish(straggler);
    assert.deepEqual(rig.outcomes.get(jobId), { status: "succeeded", values: ["twin", 1, 2] });
    assert.equal(rig.effects.size, 3);
  }
});

Deno.test("only the executor whose task ignores its cancellation is replaced", () => {
  const rig = new Rig({ executors: 2, threads: true });
  const jobId = rig.submit(jobOf([node(0, 9)]));
  rig.dag.send({ type: "abortJobs", jobIds: [jobId], status: "cancelled", failure: { message: "" } });
  rig.drain();
  rig.finish(rig.running.get("0")!, thrown("cancelled"));
  pass(rig, CANCEL_GRACE_MILLIS - 1);
  assert.deepEqual([...rig.executors.keys()], ["0", "1"]);
  pass(rig, 1);
  assert.deepEqual([...rig.executors.keys()], ["0", "2"]);
  assert.equal(rig.running.size, 0);
});

Deno.test("a host that joins in mid-job puts all its executors to work", () => {
  const rig = new Rig({ executors: 1 });
  rig.submit(jobOf([node(0, 9)]));
  rig.addHost(2);
  rig.drain();
  assert.deepEqual(placed(rig), ["0 on 0", "1 on 1", "2 on 2"]);
});
