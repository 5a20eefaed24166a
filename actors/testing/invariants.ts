/**
 * What must hold of the schedulers' messages, whatever fails and in whatever order it is reported.
 * @module
 */
import assert from "node:assert/strict";
import type { EngineEvent, TaskInfo } from "../../core/events.ts";
import { unpackStatuses } from "../map_outputs.ts";
import type { DagMessage, TaskSchedulerMessage } from "../messages.ts";
import type { Rig } from "./rig.ts";

/** Checks each message of a rig as it is sent or handled. */
export class Invariants {
  /** The executors whose loss the DAGScheduler has heard of. */
  readonly #lost = new Set<string>();
  /** Each stage's latest attempt, and those attempts for which the DAGScheduler has had a fetch failure. */
  readonly #attempts = new Map<number, number>();
  readonly #fetchFailed = new Set<string>();
  readonly #taskFailures = new Map<string, number>();
  readonly #started = new Set<string>();
  readonly #unended = new Map<number, TaskInfo>();
  readonly #openStages = new Set<number>();
  /** The effects passed on so far, each with the action and partition under which it counts. */
  readonly counted = new Map<unknown, string>();
  #handlingStale = false;

  constructor(private readonly rig: Rig, private readonly log: (line: string, detail: unknown) => void) {
    rig.dag.onDeliver = (message) => this.#toDag(message);
    rig.tasks.onDeliver = () => this.#handlingStale = false;
    rig.backend.onDeliver = () => this.#handlingStale = false;
    rig.tasks.onSend = (message) => this.#toTasks(message);
    rig.driver.onSend = (message) => {
      if (message.type === "event") this.#event(message.event);
      if (message.type !== "effects") return;
      const place = `${rig.specs[message.jobId].actionId}: ${message.origin.partition}`;
      assert.equal(this.counted.getOrInsert(message.effects, place), place, `${message.effects} counted twice`);
      assert(!rig.outcomes.has(message.jobId), "effects came after their job's end");
    };
  }

  /** Checks that a job's failure has the cause that its message gives. */
  justify(message: string): void {
    const [, stage, partition] = /In stage (\d+) .*, (?:partition (\d+) failed|\d+ attempts failed)/.exec(message) ??
      [];
    assert(stage, `a job failed for no known reason: ${message}`);
    const attempts = [...this.#fetchFailed].filter((key) => key.startsWith(`${stage} `)).length;
    if (partition === undefined) assert(attempts >= 4, `stage ${stage} gave up after ${attempts} failed attempts`);
    else assert(this.#taskFailures.get(`${stage} ${partition}`)! >= 4, `a task of stage ${stage} gave up early`);
  }

  /** Checks that nothing is left over once every job has ended. */
  atRest(): void {
    assert.deepEqual([...this.#unended.values()], [], "tasks never ended");
    assert.deepEqual([...this.#openStages], [], "stages never ended");
    for (const parcels of this.rig.parcels.values()) {
      for (const stageId of this.#attempts.keys()) {
        assert(!parcels.unpack({ key: `plan ${stageId}`, version: 0 }), `a host still holds stage ${stageId}`);
      }
    }
  }

  #toDag(message: DagMessage): void {
    this.log("to DAGScheduler", message);
    this.#handlingStale = false;
    if (message.type === "executorLost") this.#lost.add(message.executorId);
    if (message.type !== "fetchFailed") return;
    const { stageId, stageAttempt } = message.task;
    const key = `${stageId} ${stageAttempt}`;
    this.#handlingStale = stageAttempt !== this.#attempts.get(stageId) || this.#fetchFailed.has(key);
    if (!this.#handlingStale) this.#fetchFailed.add(key);
  }

  #toTasks(message: TaskSchedulerMessage): void {
    if (message.type === "wake") return;
    assert(!this.#handlingStale, `a stale fetch failure caused ${message.type}`);
    if (message.type !== "submitTasks") return;
    const { inputs, tasks } = message.set;
    assert(tasks.length > 0, "a stage was submitted with nothing to do");
    const held = [
      ...inputs.flatMap((input) => unpackStatuses(input.content!)),
      ...tasks.flatMap((task) => task.blocks),
    ];
    assert(!held.some(({ executorId }) => this.#lost.has(executorId)), "a stage was sent to a lost executor's data");
  }

  #event(event: EngineEvent): void {
    this.log("event", event);
    switch (event.type) {
      case "jobStart":
        return event.stages.forEach(({ id }) => this.#attempts.has(id) || this.#openStages.add(id));
      case "stageStart":
        assert.equal(event.attempt, (this.#attempts.get(event.stageId) ?? -1) + 1);
        this.#attempts.set(event.stageId, event.attempt);
        return void this.#openStages.add(event.stageId);
      case "stageEnd":
        assert.equal(event.status === "skipped", !this.#attempts.has(event.stageId));
        return void this.#openStages.delete(event.stageId);
      case "taskStart": {
        const { taskId, stageId, partition, attemptNumber } = event.task;
        const key = `${stageId} ${partition} ${attemptNumber}`;
        assert(!this.#started.has(key) && !this.#unended.has(taskId), `attempt ${key} started twice`);
        this.#started.add(key);
        return void this.#unended.set(taskId, event.task);
      }
      case "taskEnd": {
        assert(this.#unended.delete(event.task.taskId), `task ${event.task.taskId} ended twice`);
        const key = `${event.task.stageId} ${event.task.partition}`;
        if (event.status === "failed") this.#taskFailures.set(key, (this.#taskFailures.get(key) ?? 0) + 1);
      }
    }
  }
}
