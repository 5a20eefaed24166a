/**
 * Kills an executor's process in the middle of a job. What it held is computed again from the lineage, a new executor
 * takes its place, and the answer is the same.
 *
 *     deno run -A examples/recovery.ts
 * @module
 */
import { SparkContext } from "../mod.ts";

await using sc = new SparkContext({ master: "local-cluster[2]" });

function job(): Promise<number> {
  return sc.range(0, 400_000, 1, 8).map((n) => [n % 1000, n]).reduceByKey((a, b) => a + b, 8).values().sum();
}

console.log(`undisturbed: ${await job()}`);

let killed = false;
sc.addListener((event) => {
  if (event.type === "executorRemoved") console.log(`lost executor ${event.executorId}: ${event.reason}`);
  // This executor now has shuffle output that the next stage needs.
  if (event.type === "taskEnd" && !killed) {
    killed = true;
    sc.killExecutor(event.task.executorId);
  }
});

console.log(`after the loss: ${await job()}`);
