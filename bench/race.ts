/**
 * Races Kindling against warm, tuned Spark on the JVM, on two cores, and checks that their answers agree.
 *
 *     deno run -A bench/race.ts [--set core|applications] [--only sort,join] [--runs 4] [--scale 1] [--alone]
 *
 * A time is the best of the runs in one context. `--alone` leaves Spark out. The whole race at scale 1 takes about
 * six minutes and redraws docs/images/race.svg. `--chart FILE` draws any other race.
 * @module
 */
import { join } from "node:path";
import { parseArgs } from "node:util";
import { SparkContext } from "../mod.ts";
import { choose, positive } from "./lib/arguments.ts";
import { best, geometricMean, repeat, timed, type Timing } from "./lib/measure.ts";
import { printTable, times } from "./lib/table.ts";
import { APPLICATIONS } from "./race/applications.ts";
import { drawChart, type Panel } from "./race/chart.ts";
import { CORE } from "./race/core.ts";
import { prepare, type SetName } from "./race/data.ts";
import { OPTIONS } from "./race/job.ts";
import { runSpark, SPARK_VERSION } from "./spark.ts";

const SETS = {
  core: { title: "Core workloads", jobs: CORE },
  applications: { title: "Applications", jobs: APPLICATIONS },
};
const SOURCES = ["Peer", "Core", "Applications"].map((name) => join(import.meta.dirname!, "race", `${name}.scala`));

/** It measures scheduling alone, where the lead is so wide that it would flatter the mean and dwarf the chart. */
const UNCOUNTED = "small-jobs";

const { values: flags } = parseArgs({
  options: {
    set: { type: "string" },
    only: { type: "string" },
    runs: { type: "string", default: "4" },
    scale: { type: "string", default: "1" },
    alone: { type: "boolean" },
    chart: { type: "string" },
  },
});
const runs = Math.ceil(positive("--runs", flags.runs)), scale = positive("--scale", flags.scale);
const sets = choose(flags.set?.split(","), Object.keys(SETS)) as SetName[];
const chosen = choose(flags.only?.split(","), sets.flatMap((set) => Object.keys(SETS[set].jobs)));

/** Each job's runs on Kindling. */
async function runKindling(set: SetName, names: string[]): Promise<Timing<number>[][]> {
  const setup = await prepare(set, scale), timings: Timing<number>[][] = [];
  await using sc = new SparkContext(OPTIONS);
  for (const name of names) timings.push(await repeat(runs, () => timed(() => SETS[set].jobs[name](sc, setup))));
  return timings;
}

async function runAlone(set: SetName, names: string[]): Promise<void> {
  const rows = (await runKindling(set, names)).map((timings, i) => {
    const { millis, cpuMillis, value } = best(timings);
    return [names[i], millis, cpuMillis, timings[0].millis, String(value)];
  });
  printTable(SETS[set].title, ["job", "ms", "CPU ms", "first run's ms", "checksum"], rows);
}

async function race(set: SetName, names: string[]): Promise<Panel> {
  const args = [set, (await prepare(set, scale)).data, scale, runs, ...names];
  const sparkRuns = await runSpark<Timing<number> & { name: string }>({ sources: SOURCES, main: "Peer", args });
  const results = (await runKindling(set, names)).map((timings, i) => {
    const name = names[i], ours = best(timings), spark = best(sparkRuns.filter((run) => run.name === name));
    const wrong = timings.find(({ value }) => value !== spark.value);
    if (wrong) throw new Error(`${name}: Kindling's checksum is ${wrong.value}, but Spark's is ${spark.value}`);
    return { name, ours, spark, ratio: spark.millis / ours.millis };
  });
  printTable(
    SETS[set].title,
    ["job", "Spark ms", "Kindling ms", "speed-up", "Spark CPU ms", "Kindling CPU ms"],
    results.map(({ name, ours, spark, ratio }) => [
      name,
      spark.millis,
      ours.millis,
      times(ratio),
      spark.cpuMillis,
      ours.cpuMillis,
    ]),
  );
  const bars = results.filter(({ name }) => name !== UNCOUNTED || results.length === 1);
  const ratios = bars.map(({ ratio }) => ratio), mean = times(geometricMean(ratios));
  const without = bars.length < results.length ? `, without ${UNCOUNTED}` : "";
  console.log(`Geometric mean ${mean}, worst ${times(Math.min(...ratios))}${without}.\n`);
  return { title: `${SETS[set].title}: geometric mean ${mean}`, bars };
}

const panels: Panel[] = [];
for (const set of sets) {
  const names = Object.keys(SETS[set].jobs).filter((name) => chosen.includes(name));
  if (names.length === 0) continue;
  if (flags.alone) await runAlone(set, names);
  else panels.push(await race(set, names));
}

const isWhole = !flags.set && !flags.only && scale === 1;
const chart = flags.chart ?? (isWhole ? join(import.meta.dirname!, "../docs/images/race.svg") : undefined);
if (chart && panels.length > 0) {
  await Deno.writeTextFile(
    chart,
    drawChart(panels, `Spark ${SPARK_VERSION} on the JVM; two cores; best of ${runs} runs`),
  );
  console.log(`The chart is in ${chart}`);
}
