import assert from "node:assert/strict";
import * as fc from "npm:fast-check@5.0.1";
import { LIMITS } from "./history.ts";
import { MAX_STAGE_TASKS } from "./stage_record.ts";
import { Rehearsal } from "./testing/rehearsal.ts";

const states = (run: Rehearsal) => run.monitor.snapshot().stages.map((stage) => stage.status);

Deno.test("a stage's metrics and skew match those of a plain array", () => {
  const partition = fc.record({ inputRecords: fc.nat(1000), spilledBytes: fc.nat(), peakMemoryBytes: fc.nat() });
  const property = fc.property(fc.array(partition, { minLength: 1, maxLength: 30 }), (partitions) => {
    const run = new Rehearsal();
    run.runJob(0, partitions);
    const { stages: [stage], tasks, totals } = run.monitor.snapshot();
    const records = partitions.map((metrics) => metrics.inputRecords), sum = records.reduce((a, b) => a + b);
    assert.equal(stage.inputRecords, sum);
    assert.equal(totals.metrics.inputRecords, sum);
    assert.equal(stage.spilledBytes, partitions.reduce((sum, metrics) => sum + metrics.spilledBytes, 0));
    assert.equal(stage.peakMemoryBytes, Math.max(...partitions.map((metrics) => metrics.peakMemoryBytes)));
    assert.deepEqual(tasks.map((task) => task.metrics!.inputRecords), records);
    const { min, median, max, maxPartition, ratio } = stage.skew!.records;
    assert.deepEqual([min, max, records[maxPartition]], [Math.min(...records), Math.max(...records), max]);
    assert.equal(median, records.toSorted((a, b) => a - b)[(records.length - 1) >> 1]);
    assert.equal(ratio, sum === 0 ? 1 : max * records.length / sum);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

Deno.test("a stage that never starts is skipped, and leaves its job's task count", () => {
  const run = new Rehearsal();
  run.startJob(0, [{ id: 0, kind: "shuffle-map", numTasks: 5 }, { id: 1, numTasks: 2 }]);
  assert.deepEqual(states(run), ["pending", "pending"]);
  run.runStage(1, [{}, {}]);
  run.send({ type: "jobEnd", jobId: 0, status: "succeeded" });
  assert.deepEqual(states(run), ["skipped", "succeeded"]);
  const [job] = run.monitor.snapshot().jobs;
  assert.deepEqual([job.status, job.stageIds, job.completedTasks, job.numTasks], ["succeeded", [0, 1], 2, 2]);
});

Deno.test("a running stage's pending ancestors are skipped, until a loss makes one run", () => {
  const run = new Rehearsal();
  run.startJob(0, [{ id: 0 }, { id: 1, parentIds: [0] }, { id: 2, parentIds: [1] }, { id: 3, parentIds: [2] }]);
  run.send({ type: "stageStart", stageId: 2, attempt: 0, numTasks: 1 });
  assert.deepEqual(states(run), ["skipped", "skipped", "running", "pending"]);
  assert.equal(run.monitor.snapshot().jobs[0].numTasks, 2);
  run.runStage(1, [{}]);
  assert.deepEqual(states(run), ["skipped", "succeeded", "running", "pending"]);
});

for (const status of ["failed", "cancelled"] as const) {
  Deno.test(`a ${status} job leaves nothing running but what another job shares`, () => {
    const run = new Rehearsal();
    run.startJob(0, [{ id: 0 }, { id: 1 }, { id: 2 }]);
    run.startJob(1, [{ id: 0 }, { id: 3 }]);
    const [, abandoned] = [0, 1].map((stageId) => {
      run.send({ type: "stageStart", stageId, attempt: 0, numTasks: 1 });
      return run.startTask(stageId, 0);
    });
    run.send({ type: "jobEnd", jobId: 0, status });
    assert.deepEqual(states(run), ["running", "failed", "skipped", "pending"]);
    run.send({ type: "jobEnd", jobId: 1, status });
    run.endTask(abandoned);
    assert.deepEqual(states(run), ["failed", "failed", "skipped", "skipped"]);
    const { totals, executors } = run.monitor.snapshot();
    assert.deepEqual(totals.tasks, { running: 0, succeeded: 0, failed: 0, cancelled: 2 });
    assert.equal(executors[0].runningTasks, 0);
  });
}

Deno.test("a second copy of a task and a resubmitted stage count each partition once", () => {
  const run = new Rehearsal();
  const completed = () => run.monitor.snapshot().stages[0].completedTasks;
  run.startJob(0, [{ id: 0, numTasks: 3 }]);
  run.send({ type: "stageStart", stageId: 0, attempt: 0, numTasks: 3 });
  for (const partition of [0, 0, 1]) run.endTask(run.startTask(0, partition));
  assert.equal(completed(), 2);
  run.send({ type: "stageStart", stageId: 0, attempt: 1, numTasks: 2 });
  assert.equal(completed(), 1);
  run.endTask(run.startTask(0, 0));
  assert.equal(completed(), 2);
});

Deno.test("blocks move between tiers, and go with their executor", () => {
  const run = new Rehearsal();
  const block = { rddId: 7, partition: 0, executorId: "0", tier: "memory", bytes: 10 } as const;
  run.send({ type: "blockStored", ...block });
  run.send({ type: "blockStored", ...block, executorId: "1" });
  run.send({ type: "blockStored", ...block, tier: "disk" });
  run.send({ type: "executorRemoved", executorId: "1", reason: "killed" });
  assert.deepEqual(run.monitor.snapshot().storage, [{ ...block, tier: "disk" }]);
  assert.deepEqual(run.monitor.snapshot().executors.map((executor) => executor.alive), [true, false]);
  run.send({ type: "blockDropped", ...block });
  assert.deepEqual(run.monitor.snapshot().storage, []);
});

Deno.test("100,000 jobs push out neither a running job nor a live block", () => {
  const run = new Rehearsal();
  const rdd = { id: 7, name: "map", site: "job.ts:1", parentIds: [], level: "MEMORY_ONLY" };
  run.startJob(0, [{ id: 0 }]);
  run.startTask(0, 0);
  run.startJob(1, [{ id: 1, rdds: [rdd] }]);
  run.send({ type: "blockStored", rddId: 7, partition: 0, executorId: "0", tier: "memory", bytes: 10 });
  run.send({ type: "jobEnd", jobId: 1, status: "succeeded" });
  for (let id = 2; id <= 100_000; id++) run.runJob(id);
  const { jobs, stages, tasks, storage, cachedRdds, totals } = run.monitor.snapshot();
  assert.deepEqual([jobs.length, stages.length, tasks.length], Array(3).fill(LIMITS.jobs + 1));
  assert.deepEqual([jobs[0].status, tasks[0].status, jobs.at(-1)!.id], ["running", "running", 100_000]);
  assert.deepEqual([storage.length, cachedRdds], [1, [rdd]]);
  assert.equal(totals.jobs.succeeded, 100_000);
});

Deno.test("a stage of 100,000 tasks keeps its failed and slow ones, and exact figures", () => {
  const run = new Rehearsal();
  run.startJob(0, [{ id: 0, numTasks: 100_000 }]);
  run.send({ type: "taskEnd", task: run.startTask(0, 3), status: "failed", error: { message: "once" } });
  const slow = run.startTask(0, 5);
  run.time += 1000;
  run.send({ type: "taskEnd", task: slow, status: "cancelled" });
  run.runStage(0, Array.from({ length: 100_000 }, (_, partition) => ({ inputRecords: partition })));
  run.send({ type: "jobEnd", jobId: 0, status: "succeeded" });
  const { stages: [stage], tasks } = run.monitor.snapshot();
  assert.ok(tasks.length <= MAX_STAGE_TASKS);
  assert.equal(tasks.length + stage.omittedTasks, 100_002);
  assert.deepEqual(tasks.slice(0, 2).map((task) => task.partition), [3, 5]);
  assert.deepEqual([stage.inputRecords, stage.skew!.records.median], [4_999_950_000, 49_999]);
});

Deno.test("tasks, stages and removed executors are bounded across jobs", () => {
  const run = new Rehearsal();
  for (let id = 0; id < 25; id++) run.runJob(id, Array(1000).fill({}));
  assert.equal(run.monitor.snapshot().tasks.length, LIMITS.tasks);
  for (let jobId = 25; jobId < 300; jobId++) {
    run.startJob(jobId, Array.from({ length: 50 }, (_, index) => ({ id: jobId * 50 + index })));
    run.send({ type: "jobEnd", jobId, status: "succeeded" });
    run.send({ type: "executorAdded", executorId: `${jobId}`, hostId: "local", pid: 1 });
    run.send({ type: "executorRemoved", executorId: `${jobId}`, reason: "lost" });
  }
  const { stages, executors } = run.monitor.snapshot();
  assert.deepEqual([stages.length, executors.length], [LIMITS.stages, LIMITS.removedExecutors + 2]);
});

Deno.test("a snapshot is the caller's own", () => {
  const run = new Rehearsal();
  run.runJob(0);
  const before = run.monitor.snapshot(), changed = run.monitor.snapshot();
  changed.executors[0].alive = false;
  changed.tasks[0].metrics!.spills = 9;
  assert.deepEqual(run.monitor.snapshot(), before);
});
