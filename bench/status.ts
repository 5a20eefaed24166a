/**
 * What the status server costs the core workloads, with a client that keeps a page open.
 *
 *     deno run -A bench/status.ts [--only sort,join] [--runs 7] [--scale 1]
 *
 * Runs alternate between a context with the server and one without. It takes about three minutes.
 * @module
 */
import { setTimeout as sleep } from "node:timers/promises";
import { SparkContext } from "../mod.ts";
import { commonFlags } from "./lib/arguments.ts";
import { geometricMean, median, timed } from "./lib/measure.ts";
import { printTable } from "./lib/table.ts";
import { CORE } from "./race/core.ts";
import { prepare } from "./race/data.ts";
import { OPTIONS } from "./race/job.ts";

const POLL_MILLIS = 1000;

const { names, runs, scale } = commonFlags(Object.keys(CORE), 7);
const setup = await prepare("core", scale);
await using without = new SparkContext({ ...OPTIONS, ui: false });
await using served = new SparkContext({ ...OPTIONS, ui: { port: 0 } });
const url = (await served.uiUrl)!;

async function loadPage(): Promise<void> {
  const response = await fetch(url), page = await response.text();
  if (!response.ok) throw new Error(`The status page failed: ${page}`);
}

/** Asks as often as a live page ever does. The first request comes at a random point, as it would for a user. */
async function poll(signal: AbortSignal): Promise<void> {
  for (let wait = Math.random() * POLL_MILLIS; await sleep(wait, true, { signal }).catch(() => false);) {
    await loadPage();
    wait = POLL_MILLIS;
  }
}

async function time(sc: SparkContext, name: string): Promise<number> {
  const done = new AbortController();
  const [{ millis }] = await Promise.all([
    timed(() => CORE[name](sc, setup)).finally(() => done.abort()),
    sc === served && poll(done.signal),
  ]);
  return millis;
}

const percent = (ratio: number): string => `${(100 * (ratio - 1)).toFixed(1)}%`;

await loadPage();
const rows = [], ratios = [];
for (const name of names) {
  const off: number[] = [], on: number[] = [], sides = [[without, off], [served, on]] as const;
  for (const [sc] of sides) await time(sc, name);
  for (let run = 0; run < runs; run++) {
    for (const [sc, millis] of run % 2 === 0 ? sides : sides.toReversed()) millis.push(await time(sc, name));
  }
  ratios.push(median(on) / median(off));
  rows.push([name, median(off), median(on), percent(ratios.at(-1)!)]);
}
rows.push(["geometric mean", "", "", percent(geometricMean(ratios))]);
printTable(`The status server's cost, median of ${runs} runs`, ["job", "off, ms", "on, ms", "cost"], rows);
