/**
 * Runs seeded jobs while it kills and freezes their executors and harms their files. Every answer and
 * accumulator must be exact. A seed fixes the job and its faults, though not the timing of the processes.
 *
 *     deno task chaos [jobs] [first seed]
 * @module
 */
import assert from "node:assert/strict";
import type { SparkContextOptions } from "../../mod.ts";
import { SHUFFLE_NAMES } from "../../shuffle/built_in.ts";
import { DAMAGES, Watched } from "../failures/support.ts";
import { Dice } from "../model/dice.ts";
import { randomJob } from "./jobs.ts";

const JOBS_PER_CONTEXT = 5;
/** A stage's fourth failed fetch rightly ends its job. */
const MOST_FAULTS = 3;
const HANG_MILLIS = 180_000;
const HEARTBEAT_TIMEOUT = 2000;
const FAULTS = ["SIGKILL", "SIGSTOP", ...Object.keys(DAMAGES)];

/** How often each thing happened. */
export type Tally = Map<string, number>;

function count(tally: Tally, what: string): void {
  tally.set(what, (tally.get(what) ?? 0) + 1);
}

function optionsOf(context: number): SparkContextOptions {
  const dice = new Dice(context, 1);
  return {
    master: `${context % 4 === 3 ? "local" : "local-cluster"}[${2 + dice.below(2)}]`,
    shuffle: SHUFFLE_NAMES[context % SHUFFLE_NAMES.length],
    shuffleCompression: dice.pick(["none", "none", "zstd"]),
    executorMemory: dice.pick(["64k", "64m"]),
    batchSize: dice.pick([64, 4096]),
    speculation: dice.chance(0.3),
    heartbeatTimeout: HEARTBEAT_TIMEOUT,
    localityWait: 100,
  };
}

/** Harms an executor that this context started and still counts on. A thread takes no signal, so it is just killed. */
function harmExecutor(watched: Watched, signal: Deno.Signal, which: number): string | undefined {
  const removed = new Set(watched.all("executorRemoved").map(({ executorId }) => executorId));
  const live = watched.all("executorAdded").filter(({ executorId }) => !removed.has(executorId));
  const victim = live.at(Math.floor(which * live.length));
  if (!victim) return undefined;
  if (victim.pid === Deno.pid) watched.sc.killExecutor(victim.executorId);
  else Deno.kill(victim.pid, signal);
  return victim.pid === Deno.pid ? "killExecutor" : signal;
}

/** Does one harm, and names it if it found a victim. Shuffles before `oldestShuffle` are not read any more. */
function harm(watched: Watched, fault: string, [which, where]: number[], oldestShuffle: number): string | undefined {
  try {
    if (!(fault in DAMAGES)) return harmExecutor(watched, fault as Deno.Signal, which);
    const files = watched.folder.files(/(?<!\.lock)$/)
      .filter((path) => !(Number(/\/shuffle-(\d+)\//.exec(path)?.[1]) < oldestShuffle));
    if (files.length === 0) return undefined;
    DAMAGES[fault](files[Math.floor(which * files.length)], where);
    return fault;
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}

async function runJob(watched: Watched, seed: number, tally: Tally): Promise<void> {
  const dice = new Dice(seed), job = randomJob(watched.sc, dice);
  const faults = Array.from({ length: 1 + dice.below(MOST_FAULTS) }, () => ({
    afterTasks: 1 + dice.below(job.tasks),
    fault: dice.pick(FAULTS),
    draws: [dice.next(), dice.next()],
  }));
  let tasks = 0, oldestShuffle = Infinity;
  const stopListening = watched.sc.addListener((event) => {
    if (event.type === "jobStart") {
      oldestShuffle = Math.min(oldestShuffle, ...event.stages.map(({ shuffleId }) => shuffleId ?? Infinity));
    }
    if (event.type === "executorRemoved") count(tally, "executors lost");
    if (event.type === "stageStart" && event.attempt > 0) count(tally, "stages resubmitted");
    if (event.type !== "taskEnd") return;
    if (event.status === "failed") count(tally, "tasks failed");
    tasks++;
    for (const { afterTasks, fault, draws } of faults) {
      const done = afterTasks === tasks && harm(watched, fault, draws, oldestShuffle);
      if (done) count(tally, done);
    }
  });
  try {
    assert.deepEqual(await job.run(AbortSignal.timeout(HANG_MILLIS)), job.expected);
    count(tally, "exact jobs");
  } catch (cause) {
    const plan = faults.map(({ fault, afterTasks }) => `${fault} after task ${afterTasks}`).join(", ");
    throw new Error(`Seed ${seed} failed: ${job.steps.join(".")}, with ${plan}`, { cause });
  } finally {
    stopListening();
  }
}

/** Runs the jobs of `seeds`, and throws at the first that is not exact. */
export async function chaos(seeds: readonly number[], onProgress: (tally: Tally) => void = () => {}): Promise<Tally> {
  const tally: Tally = new Map();
  for (const [context, group] of Map.groupBy(seeds, (seed) => Math.floor(seed / JOBS_PER_CONTEXT))) {
    await using watched = new Watched(optionsOf(context));
    for (const seed of group) await runJob(watched, seed, tally);
    onProgress(tally);
  }
  return tally;
}

if (import.meta.main) {
  const [jobs = 200, first = 0] = Deno.args.map(Number);
  assert(Number.isInteger(jobs) && jobs > 0 && Number.isInteger(first) && first >= 0, "Usage: [jobs] [first seed]");
  const seeds = Array.from({ length: jobs }, (_, i) => first + i);
  const tally = await chaos(seeds, (tally) => console.error(`${tally.get("exact jobs")} of ${jobs}`));
  console.log(
    ["| What | Count |", "| --- | ---: |", ...[...tally].sort().map(([k, n]) => `| ${k} | ${n} |`)].join("\n"),
  );
}
