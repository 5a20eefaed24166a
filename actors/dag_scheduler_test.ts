import assert from "node:assert/strict";
import type { EngineEvent } from "../core/events.ts";
import { jobOf, node, shuffleOf } from "./testing/lineages.ts";
import { fetchFailure, Rig, type Running, success } from "./testing/rig.ts";

const twoStages = (reducers = 2) => [node(0, 2), node(1, reducers, [shuffleOf(0)])];
const names = (tasks: Iterable<Running>) => [...tasks].map((task) => `${task.stageId}:${task.partition}`);
const seen = <Type extends EngineEvent["type"]>(rig: Rig, type: Type) =>
  rig.events.filter((event): event is Extract<EngineEvent, { type: Type }> => event.type === type);
const failureOf = (rig: Rig, jobId: number) => {
  const outcome = rig.outcomes.get(jobId)!;
  assert(outcome.status === "failed");
  return outcome.failure.message;
};
const on = (rig: Rig, executorId: string) => rig.running.get(executorId)!;
const finishRunning = (rig: Rig) => [...rig.running.values()].forEach((task) => rig.finish(task));

function cache(rig: Rig, { executorId, hostId, partition }: Running, rddId: number, released = 0) {
  const status = { rddId, partition, executorId, hostId, tier: "memory", bytes: 1 } as const;
  rig.report(hostId, { type: "blockStored", status, released });
}

Deno.test("results come in the order of the job's partitions, which may repeat or be none", () => {
  const rig = new Rig({ executors: 2 });
  const some = rig.submit(jobOf([node(0, 5)], { partitions: [3, 1, 3] }));
  const none = rig.submit(jobOf(twoStages(), { partitions: [] }));
  assert.deepEqual(names(rig.finishAll()), ["0:3", "0:1"]);
  assert.deepEqual(rig.outcomes.get(some), { status: "succeeded", values: [3, 1, 3] });
  assert.deepEqual(rig.outcomes.get(none), { status: "succeeded", values: [] });
});

Deno.test("concurrent jobs share a map stage, and a later job skips it under a new id", () => {
  const rig = new Rig({ executors: 1 });
  const first = rig.submit(jobOf(twoStages(1)));
  rig.submit(jobOf(twoStages(1)));
  rig.dag.send({ type: "abortJobs", jobIds: [first], status: "cancelled", failure: { message: "" } });
  assert.deepEqual(names(rig.finishAll()), ["0:0", "0:1", "2:0"]);
  rig.submit(jobOf(twoStages(1)));
  assert.deepEqual(names(rig.finishAll()), ["4:0"]);
  assert.deepEqual(seen(rig, "jobStart").map((job) => job.stages.map(({ id }) => id)), [[0, 1], [0, 2], [3, 4]]);
  assert.deepEqual(seen(rig, "stageEnd").filter((end) => end.status === "skipped").map((end) => end.stageId), [1, 3]);
});

Deno.test("a lineage of 20,000 narrow steps and 5,000 shuffles runs", () => {
  const nodes = Array.from({ length: 25_000 }, (_, id) => {
    const dependency = id < 20_000 ? { kind: "one-to-one", parent: id - 1 } as const : shuffleOf(id - 1);
    return node(id, 1, id === 0 ? [] : [dependency]);
  });
  const rig = new Rig({ executors: 1 });
  const jobId = rig.submit(jobOf(nodes));
  assert.equal(rig.finishAll().length, 5001);
  assert.equal(rig.outcomes.get(jobId)!.status, "succeeded");
});

Deno.test("cached partitions need no parent stage, until a block turns out to be gone", () => {
  const rig = new Rig({ executors: 1 });
  const nodes = [node(0, 1), node(1, 1, [shuffleOf(0)], "MEMORY_ONLY")];
  rig.submit(jobOf(nodes));
  rig.finishAll((task) => (task.stageId === 1 && cache(rig, task, 1), success(task)));
  rig.dag.send({ type: "release", release: { shuffleIds: [0] } });
  rig.submit(jobOf(nodes));
  assert.deepEqual([on(rig, "0").stageId, on(rig, "0").blocks.length, on(rig, "0").inputs], [3, 1, []]);
  rig.finish(on(rig, "0"), fetchFailure(0, undefined));
  assert.deepEqual(names(rig.finishAll()), ["2:0", "3:0"]);
});

Deno.test("a block that a busy executor stores after its RDD was released is not listed", () => {
  const rig = new Rig({ executors: 1 });
  rig.submit(jobOf([node(0, 1, [], "MEMORY_ONLY")]));
  rig.dag.send({ type: "release", release: { rddIds: [0] } });
  cache(rig, on(rig, "0"), 0, 0);
  rig.drain();
  assert.equal(seen(rig, "blockStored").length, 0);
  cache(rig, on(rig, "0"), 0, 1);
  rig.drain();
  assert.equal(seen(rig, "blockStored").length, 1);
});

Deno.test("only a lost executor's map outputs are recomputed, and their effects count once", () => {
  const rig = new Rig({ executors: 2 });
  rig.submit(jobOf(twoStages()));
  finishRunning(rig);
  rig.kill("0");
  assert.deepEqual(names(rig.finishAll()).sort(), ["0:0", "1:0", "1:1"]);
  assert.deepEqual([...rig.effects.values()].sort(), ["shuffle 0 0", "shuffle 0 1", "stage 1 0", "stage 1 1"]);
});

/** Three stages. One result is in when the other reducer finds both shuffles' first outputs gone. */
function loseAndChange(repeatable: boolean) {
  const rig = new Rig({ executors: 2 });
  const jobId = rig.submit(jobOf([...twoStages(), node(2, 2, [shuffleOf(1)])], { repeatable }));
  finishRunning(rig);
  finishRunning(rig);
  rig.finish(on(rig, "1"));
  rig.kill("0");
  const rerun = names(rig.finishAll((task) => success(task, 1, "new")));
  return { rig, jobId, rerun };
}

Deno.test("when a recomputed map output differs, its descendants run again whole", () => {
  const { rig, jobId, rerun } = loseAndChange(true);
  assert.deepEqual(rerun, ["0:0", "1:0", "1:1", "2:0", "2:1"]);
  assert.deepEqual(rig.outcomes.get(jobId), { status: "succeeded", values: ["new", "new"] });
  assert.equal(rig.effects.size, 6);
});

Deno.test("a job that has acted on the world fails instead", () => {
  const { rig, jobId } = loseAndChange(false);
  assert.match(failureOf(rig, jobId), /came out different.*checkpoint/);
});

Deno.test("so does one whose action has had results, while a new action drops outdated blocks", () => {
  const rig = new Rig({ executors: 2 });
  const nodes = [node(0, 2), node(1, 2, [shuffleOf(0)], "MEMORY_ONLY")];
  rig.submit(jobOf(nodes, { partitions: [0] }));
  finishRunning(rig);
  cache(rig, on(rig, "0"), 1);
  rig.finishAll();
  rig.kill("1");
  const sameAction = rig.submit(jobOf(nodes, { partitions: [1] }));
  rig.finishAll((task) => success(task, 1));
  assert.match(failureOf(rig, sameAction), /came out different/);
  const newAction = rig.submit(jobOf(nodes, { actionId: 1 }));
  assert.deepEqual(rig.finishAll().map((task) => task.blocks), [[], []]);
  assert.equal(rig.outcomes.get(newAction)!.status, "succeeded");
});

Deno.test("ten fetch failures of one attempt, some late, cause one resubmission", () => {
  const rig = new Rig({ executors: 11 });
  const jobId = rig.submit(jobOf(twoStages(10)));
  finishRunning(rig);
  const reducers = [...rig.running.values()];
  for (const task of reducers.slice(0, 5)) rig.finish(task, fetchFailure(0, 0));
  rig.finish(rig.running.values().find((task) => task.stageId === 0)!);
  for (const task of reducers.slice(5)) rig.finish(task, fetchFailure(0, 0));
  rig.finishAll();
  assert.deepEqual(seen(rig, "stageStart").map((start) => `${start.stageId}.${start.attempt}`), [
    "0.0",
    "1.0",
    "0.1",
    "1.1",
  ]);
  assert.equal(rig.outcomes.get(jobId)!.status, "succeeded");
});

Deno.test("an output that can never be fetched fails the job after four attempts, not four tasks", () => {
  const rig = new Rig({ executors: 4 });
  const jobId = rig.submit(jobOf(twoStages(10)));
  rig.finishAll((task) => task.stageId === 1 ? fetchFailure(0, 1) : success(task));
  assert.equal(seen(rig, "stageStart").filter((start) => start.stageId === 1).length, 4);
  assert.match(failureOf(rig, jobId), /^unreadable\n.*4 attempts failed to fetch/);
});

Deno.test("a join recovers when every file of both its shuffles has gone", () => {
  const rig = new Rig({ executors: 6 });
  const jobId = rig.submit(jobOf([node(0, 12), node(1, 12), node(2, 1, [shuffleOf(0), shuffleOf(1)])]));
  const rewritten = new Set<string>();
  rig.finishAll((task) => {
    if (task.attemptNumber > 0) rewritten.add(`${task.stageId} ${task.partition}`);
    const gone = Array.from({ length: 24 }, (_, index) => [Math.floor(index / 12), index % 12])
      .find((output) => !rewritten.has(output.join(" ")));
    return task.stageId === 2 && gone ? fetchFailure(gone[0], gone[1]) : success(task);
  });
  assert.equal(rig.outcomes.get(jobId)!.status, "succeeded");
});

Deno.test("a success that crosses its executor's loss is not registered, and the job still ends", () => {
  for (const lossFirst of [true, false]) {
    const rig = new Rig({ executors: 2 });
    const jobId = rig.submit(jobOf(twoStages()));
    rig.finish(on(rig, "1"));
    const report = rig.end(on(rig, "0"), success(on(rig, "0")));
    const messages = [report, rig.crash("0")];
    for (const message of lossFirst ? messages.reverse() : messages) rig.report("host-0", message);
    while (rig.backend.waiting.length > 0) rig.backend.step(0);
    assert.deepEqual(names(rig.finishAll()), ["0:0", "1:0", "1:1"]);
    assert.equal(rig.outcomes.get(jobId)!.status, "succeeded");
  }
});

Deno.test("a reducer that always takes its executor down ends the job", () => {
  const rig = new Rig({ executors: 1 });
  const jobId = rig.submit(jobOf(twoStages()));
  for (const task of rig.running.values()) {
    if (task.stageId === 0) rig.finish(task);
    else rig.report(task.hostId, rig.crash(task.executorId));
    rig.drain();
  }
  assert.match(failureOf(rig, jobId), /was lost: it crashed\n.*failed 4 times/);
});

Deno.test("a host gets each plan and each shuffle's statuses once", () => {
  const rig = new Rig({ executors: 3, threads: true });
  const sent: string[] = [];
  rig.hosts.onSend = (message) => {
    if (message.type !== "launch") return;
    sent.push(...[message.plan, ...message.inputs].filter(({ content }) => content).map(({ key }) => key));
  };
  for (const _ of [1, 2]) {
    rig.submit(jobOf(twoStages(9)));
    rig.finishAll();
  }
  assert.deepEqual(sent, ["plan 0", "plan 1", "statuses 0", "plan 3"]);
});
