/**
 * Cancellation, stragglers and unsound executors, with real jobs.
 * @module
 */
import assert from "node:assert/strict";
import { type RDD, type SparkContext, TaskContext } from "../../mod.ts";
import { eventually, upTo } from "../api_support.ts";
import { Watched } from "./support.ts";

function endless(sc: SparkContext): RDD<number> {
  return sc.range(0, Number.MAX_SAFE_INTEGER, 1, 3).filter((n) => n < 0);
}

/** Registers the tests for one kind of executor. */
export function testCancelling(master: string): void {
  Deno.test(`${master}: a signal cancels one job, and cancelAllJobs the rest`, async () => {
    await using watched = new Watched({ master });
    const { sc } = watched, controller = new AbortController(), reason = new Error("enough");
    const started = (count: number) => eventually("tasks start", () => watched.all("taskStart").length >= count);
    const first = endless(sc).count({ signal: controller.signal });
    await started(2);
    const next = sc.range(0, 10).sum();
    controller.abort(reason);
    await assert.rejects(first, { name: "AbortError", cause: reason });
    assert.equal(await next, 45);
    await assert.rejects(endless(sc).count({ signal: controller.signal }), { name: "AbortError" });

    watched.forget();
    const jobs = Promise.allSettled([endless(sc).distinct().count(), endless(sc).sortBy((n) => n).first()]);
    await started(2);
    sc.cancelAllJobs();
    for (const job of await jobs) {
      assert.match(String(job.status === "rejected" && job.reason), /^AbortError.*cancelAll/);
    }
    await watched.idle();
    assert.equal(await sc.range(0, 10).sum(), 45);
    assert.deepEqual(watched.folder.files(/task-\d+/), []);
  });

  Deno.test(`${master}: a straggler's twin finishes the stage, and counts once`, async () => {
    await using watched = new Watched({ master, speculation: true });
    const { sc } = watched, seen = sc.accumulator(0);
    const straggling = sc.range(0, 80, 1, 8).mapPartitionsWithIndex(function* (index, numbers) {
      yield* numbers;
      while (index === 2 && TaskContext.get().attemptNumber === 0) yield -1;
    }).filter((n) => (seen.add(1), n >= 0));
    assert.deepEqual(await straggling.map((n) => [0, n]).partitionBy(2).values().collect(), upTo(80));
    assert.equal(seen.value, 80);
    const ends = () => watched.all("taskEnd").filter(({ task }) => task.stageId === 0 && task.partition === 2);
    await eventually("both attempts have ended", () => ends().length === 2);
    assert.deepEqual(ends().map(({ task, status }) => [task.speculative, status]), [
      [true, "succeeded"],
      [false, "cancelled"],
    ]);
  });

  Deno.test(`${master}: an executor that keeps failing fails no job, and is left out`, async () => {
    await using watched = new Watched({ master });
    const job = () =>
      watched.sc.range(0, 12, 1, 12).map((n) => {
        if (TaskContext.get().executorId === "0") throw new Error("a bad disk");
        return n;
      }).collect();
    await eventually("a job gives it no task", async () => {
      watched.forget();
      assert.deepEqual(await job(), upTo(12));
      return watched.all("taskStart").every(({ task }) => task.executorId === "1");
    });
  });
}
