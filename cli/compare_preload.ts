/**
 * Runs before a script that is being compared: sets the manager of its every context, and measures their jobs.
 * @module
 */
import { isMainThread } from "node:worker_threads";
import { COMPARISON_HOOK, type ComparisonHook } from "../context/compare_hook.ts";
import { ShuffleCosts } from "../context/compare_runs.ts";
import { loadManager, REPORT_MARK, type RunReport } from "./compare_protocol.ts";

if (isMainThread) {
  const shuffle = await loadManager(new URL(import.meta.url).searchParams.get("shuffle")!);
  const costs = new ShuffleCosts();
  let overridden = false, millis = 0, jobs = 0, running = 0, since = 0;

  const hook: ComparisonHook = (options, listeners) => {
    overridden ||= options.shuffle !== "auto";
    options.shuffle = shuffle;
    listeners.add(costs.listener).add(({ type }) => {
      // Time counts while any job runs, which leaves out starting Deno and whatever else the script does.
      if (type === "jobStart" && running++ === 0) since = performance.now();
      if (type === "jobEnd" && --running === 0) millis += performance.now() - since;
      if (type === "jobEnd") jobs++;
    });
  };
  Reflect.set(globalThis, COMPARISON_HOOK, hook);

  // Standard error needs no permission, and a script may have few.
  const print = console.error;
  addEventListener("unload", () => {
    const report: RunReport = { cost: { millis, ...costs.totals }, jobs, overridden };
    print(`\n${REPORT_MARK}${JSON.stringify(report)}`);
  });
}
