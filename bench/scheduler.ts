/**
 * The schedulers without executors: how fast they place a very large job, and whether they survive random faults.
 *
 *     deno run -A bench/scheduler.ts [--executors 1000] [--partitions 10000] [--schedules 10000]
 *
 * @module
 */
import process from "node:process";
import { parseArgs } from "node:util";
import { jobOf, node, shuffleOf } from "../actors/testing/lineages.ts";
import { Rig } from "../actors/testing/rig.ts";
import { simulate } from "../actors/testing/simulation.ts";

const { values } = parseArgs({
  options: {
    executors: { type: "string", default: "1000" },
    partitions: { type: "string", default: "10000" },
    schedules: { type: "string", default: "10000" },
  },
});

/** One shuffle, with every executor on a host of its own. No message is encoded or sent over a socket. */
function scale(executors: number, partitions: number): void {
  const rig = new Rig({ executors });
  const statusBytes = new Map<string, number>();
  rig.onEvent = () => {};
  rig.hosts.onSend = (message) => {
    for (const { content } of message.type === "launch" ? message.inputs : []) {
      statusBytes.set(message.to, (statusBytes.get(message.to) ?? 0) + (content?.length ?? 0));
    }
  };
  const start = performance.now();
  const jobId = rig.submit(jobOf([node(0, partitions), node(1, partitions, [shuffleOf(0)])]));
  let tasks = 0;
  for (const task of rig.running.values()) {
    rig.finish(task);
    tasks++;
  }
  const seconds = (performance.now() - start) / 1000;
  console.log(
    `${executors} executors, a ${partitions} x ${partitions} shuffle: ${rig.outcomes.get(jobId)?.status}, ` +
      `${Math.round(tasks / seconds)} tasks a second, ${
        Math.round(process.resourceUsage().maxRSS / 1024)
      } MB at most, ` +
      `${Math.round(Math.max(...statusBytes.values()) / 1024)} KB of map statuses a host`,
  );
}

function schedules(count: number): void {
  const outcomes = new Map<string, number>();
  for (let seed = 0; seed < count; seed++) {
    for (const outcome of simulate(seed)) outcomes.set(outcome, (outcomes.get(outcome) ?? 0) + 1);
  }
  console.log(`${count} schedules with no hang or wrong outcome. Their jobs:`, Object.fromEntries(outcomes));
}

scale(Number(values.executors), Number(values.partitions));
schedules(Number(values.schedules));
