/**
 * Random jobs and faults over the real schedulers, with messages delayed, reordered and repeated.
 * `deno run actors/testing/simulation.ts SEED` replays one schedule and prints every step.
 * @module
 */
import assert from "node:assert/strict";
import type { BlockStatus } from "../../core/execution.ts";
import type { JobSpec, PlanNode } from "../../core/lineage.ts";
import { unpackStatuses } from "../map_outputs.ts";
import { statusesKey } from "../parcels.ts";
import type { FromHost, TaskOutcome } from "../protocol.ts";
import { Invariants } from "./invariants.ts";
import { jobOf } from "./lineages.ts";
import { compute, type Content, lineageOf, Random, randomRdds, undisturbed } from "./model.ts";
import { fetchFailure, Rig, type Running, success, thrown } from "./rig.ts";

const MAX_STEPS = 100_000;

/** Runs one schedule, and gives how each of its jobs ended. Throws, naming the seed, if anything is amiss. */
export function simulate(seed: number, log: (line: string, detail: unknown) => void = () => {}): string[] {
  try {
    return new Simulation(new Random(seed), log).run();
  } catch (cause) {
    throw new Error(`Seed ${seed}: ${(cause as Error).message}`, { cause });
  }
}

class Simulation {
  readonly #rig: Rig;
  readonly #invariants: Invariants;
  readonly #rdds: PlanNode[];
  readonly #jobs: JobSpec[] = [];
  /** Map outputs by the id of the task that wrote them, and cached blocks. */
  readonly #files = new Map<unknown, Content & { readonly executorId: string }>();
  #blocks: (BlockStatus & { readonly content: Content })[] = [];
  /** The last release that each host has applied. */
  readonly #released = new Map<string, number>();
  /** Reports on their way, which arrive in any order. */
  readonly #reports: [hostId: string, message: FromHost][] = [];
  /** Tasks that ignore their cancellation. */
  readonly #stuck = new Set<Running>();
  readonly #cancelled = new Set<number>();
  /** A shuffle that can never be read. */
  readonly #unreadable: number | undefined;
  readonly #faultPercent: number;
  #jobsLeft: number;
  #faultsLeft: number;

  constructor(private readonly random: Random, private readonly log: (line: string, detail: unknown) => void) {
    const cluster = { executors: 1 + random.below(4), threads: random.chance(50), speculation: random.chance(40) };
    this.#rig = new Rig(cluster);
    this.#invariants = new Invariants(this.#rig, log);
    this.#rdds = randomRdds(random, random.chance(40) ? 30 : 0);
    this.#jobsLeft = 1 + random.below(5);
    this.#faultsLeft = random.below(24);
    this.#faultPercent = random.pick([1, 2, 4, 12]);
    this.#unreadable = random.chance(10) ? 2 * random.below(this.#rdds.length) : undefined;
    this.#rig.onRelease = (hostId, { rddIds }, serial) => {
      this.#released.set(hostId, serial);
      this.#blocks = this.#blocks.filter((block) => block.hostId !== hostId || !rddIds?.includes(block.rddId));
    };
    this.#rig.hosts.onDeliver = (message) => {
      if (message.type === "startExecutor") this.#released.set(message.to, message.released);
    };
    log("cluster", cluster);
    log("RDDs", this.#rdds);
  }

  run(): string[] {
    for (let steps = 0; this.#step(); steps++) assert(steps < MAX_STEPS, "the schedule never ends");
    const outcomes = this.#jobs.map((_, jobId) => this.#check(jobId));
    this.#invariants.atRest();
    return outcomes;
  }

  /** Does one thing that could happen next. False when nothing could. */
  #step(): boolean {
    const { random } = this;
    const rig = this.#rig;
    const choices: (() => void)[] = [];
    for (const queue of rig.queues) {
      const deliver = (): void => queue.step(rig.now);
      if (queue.waiting.length > 0) choices.push(deliver, deliver, deliver);
    }
    for (const task of rig.running.values()) if (!this.#stuck.has(task)) choices.push(() => this.#runTask(task));
    if (this.#reports.length > 0) choices.push(() => this.#deliverReport());
    if (this.#jobsLeft > 0 && (choices.length === 0 || random.chance(1))) this.#submit();
    else if (choices.length === 0 && rig.alarm === Infinity) return false;
    else if (choices.length === 0) rig.pass(rig.alarm - rig.now);
    else if (this.#faultsLeft > 0 && random.chance(this.#faultPercent)) this.#fault();
    else if (random.chance(5)) rig.pass(random.below(200));
    else random.pick(choices)();
    return true;
  }

  #submit(): void {
    const { random } = this;
    const previous = this.#jobs.at(-1);
    // Like `take`, an action may run another job once its last has succeeded.
    const continues = this.#rig.outcomes.get(this.#jobs.length - 1)?.status === "succeeded" && random.chance(40);
    const nodes = continues ? previous!.nodes : lineageOf(this.#rdds, random.pick(this.#rdds.slice(-3)).id);
    const spec = jobOf(nodes, {
      actionId: continues ? previous!.actionId : this.#jobs.length,
      repeatable: random.chance(70),
      action: random.chance(5) && "poisoned",
    });
    const partitions = random.chance(70) ? spec.partitions : spec.partitions.filter(() => random.chance(50));
    this.#jobs.push({ ...spec, partitions });
    this.#jobsLeft--;
    this.#rig.submit(this.#jobs.at(-1)!, false);
  }

  #deliverReport(): void {
    const place = this.random.below(this.#reports.length);
    const [hostId, message] = this.#reports[place];
    if (!this.random.chance(10)) this.#reports.splice(place, 1);
    this.#rig.report(hostId, message);
  }

  #fault(): void {
    const { random } = this;
    const rig = this.#rig;
    const [executorId, hostId] = random.pick([...rig.executors]) ?? [];
    const task = random.pick([...rig.running.values()]);
    const faults: Record<string, () => unknown> = {
      crash: () => executorId && this.#reports.push([hostId, rig.crash(executorId)]),
      kill: () => executorId && rig.backend.send({ type: "killExecutor", executorId, reason: "killed" }),
      throw: () => task && this.#reports.push([task.hostId, rig.end(task, thrown("flaky"))]),
      damage: () => this.#files.delete(random.pick([...this.#files.keys()])),
      evict: () => this.#blocks.splice(random.below(this.#blocks.length), 1),
      unpersist: () => rig.dag.send({ type: "release", release: { rddIds: [random.pick(this.#rdds).id] } }),
      cancel: () => {
        const jobId = random.below(this.#jobs.length);
        this.#cancelled.add(jobId);
        rig.dag.send({ type: "abortJobs", jobIds: [jobId], status: "cancelled", failure: { message: "cancelled" } });
      },
    };
    const name = random.pick([...Object.keys(faults), "crash", "crash", "kill", "damage", "damage"]);
    this.log(`fault: ${name}`, executorId);
    this.#faultsLeft--;
    faults[name]();
  }

  #runTask(task: Running): void {
    if (task.cancelled && this.random.chance(20)) return void this.#stuck.add(task);
    const outcome = task.cancelled && this.random.chance(50) ? thrown("cancelled") : this.#outcomeOf(task);
    this.#reports.push([task.hostId, this.#rig.end(task, outcome)]);
  }

  #outcomeOf(task: Running): TaskOutcome {
    const { nodes, output } = task.plan;
    if (output.kind === "result" && output.action === "poisoned") return thrown("poisoned");
    try {
      const content = compute(nodes, nodes.at(-1)!.id, task.partition, {
        cached: (node, partition, work) => node.level ? this.#readBlock(task, node, partition, work) : work(),
        mapOutputs: (shuffleId) => this.#readShuffle(task, shuffleId),
        noise: () => this.random.below(1 << 30),
      });
      if (output.kind === "shuffle") this.#files.set(task.taskId, { ...content, executorId: task.executorId });
      return success(task, content.hash, content);
    } catch (failure) {
      if (failure instanceof Error) throw failure;
      return failure as TaskOutcome;
    }
  }

  #readShuffle(task: Running, shuffleId: number): Content[] {
    const input = task.inputs.find(({ key }) => key === statusesKey(shuffleId));
    if (!input) throw fetchFailure(shuffleId, undefined);
    return unpackStatuses(input.content).map(({ address }, mapId) => {
      const file = this.#files.get(address);
      // A thread's files outlive it, and a process's don't.
      const reachable = file && (this.#rig.options.threads || this.#rig.executors.has(file.executorId));
      if (!reachable || shuffleId === this.#unreadable) throw fetchFailure(shuffleId, mapId);
      return file;
    });
  }

  #readBlock(task: Running, { id: rddId, level }: PlanNode, partition: number, work: () => Content): Content {
    const { executorId, hostId } = task;
    const matches = (block: BlockStatus): boolean => block.rddId === rddId && block.partition === partition;
    const listed = task.blocks.filter((block) => matches(block) && block.tier === "disk");
    const owners = [executorId, ...listed.map((block) => block.executorId)].filter((id) => this.#rig.executors.has(id));
    const found = this.#blocks.find((block) => matches(block) && owners.includes(block.executorId));
    if (found) return found.content;
    const content = work();
    const status = {
      rddId,
      partition,
      executorId,
      hostId,
      tier: level === "DISK_ONLY" ? "disk" : "memory",
      bytes: 1,
      address: true,
    } as const;
    this.#blocks.push({ ...status, content });
    this.#rig.report(hostId, { type: "blockStored", status, released: this.#released.get(hostId)! });
    return content;
  }

  /** Checks a job's outcome against the model, and names its kind. */
  #check(jobId: number): string {
    const job = this.#jobs[jobId];
    const outcome = this.#rig.outcomes.get(jobId);
    const deterministic = job.nodes.every((node) => node.op !== "random");
    assert(outcome, `job ${jobId} hangs`);
    if (outcome.status === "cancelled") assert(this.#cancelled.has(jobId), `nobody cancelled job ${jobId}`);
    if (outcome.status === "failed" && outcome.failure.message.includes("came out different")) {
      const later = this.#jobs[jobId - 1]?.actionId === job.actionId;
      assert(!deterministic && (later || !job.repeatable), `job ${jobId} could have been restarted`);
      return "changed";
    }
    if (outcome.status === "failed") this.#invariants.justify(outcome.failure.message);
    if (outcome.status !== "succeeded") return outcome.status;

    assert(job.action !== "poisoned" || job.partitions.length === 0, `job ${jobId} hid an error`);
    const expected = undisturbed(this.#rdds);
    const hashes = job.partitions.map((partition) => expected(job.nodes.at(-1)!.id, partition).hash);
    if (deterministic) assert.deepEqual(this.#valuesOf(jobId).map(({ hash }) => hash), hashes, "a wrong answer");
    const stageId = this.#rig.events.filter((event) => event.type === "jobStart")[jobId].stages.at(-1)!.id;
    const action = this.#jobs.flatMap(({ actionId }, id) => actionId === job.actionId ? this.#valuesOf(id) : []);
    const read = [...new Set(action.flatMap(({ basis }) => [...basis]))].map((entry) => entry.split("=")[0]);
    assert.equal(new Set(read).size, read.length, `job ${jobId} mixed two versions of a map output`);
    for (const effects of [...read, ...job.partitions.map((partition) => `stage ${stageId} ${partition}`)]) {
      assert(this.#invariants.counted.has(effects), `the effects of ${effects} were lost`);
    }
    return "succeeded";
  }

  #valuesOf(jobId: number): Content[] {
    const outcome = this.#rig.outcomes.get(jobId);
    return outcome?.status === "succeeded" ? outcome.values as Content[] : [];
  }
}

if (import.meta.main) {
  console.log(simulate(Number(Deno.args[0]), (line, detail) => console.log(line, JSON.stringify(detail))));
}
