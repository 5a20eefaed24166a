/**
 * Races Kindling on two cores against plain one-thread scripts, and finds the input size at which it draws level.
 *
 *     deno run -A bench/plain.ts [--only sort,join] [--runs 2] [--scale 1]
 *
 * It takes about three minutes.
 * @module
 */
import { SparkContext } from "../mod.ts";
import { commonFlags } from "./lib/arguments.ts";
import { bestOf } from "./lib/measure.ts";
import { figure, printTable, times } from "./lib/table.ts";
import { CORE } from "./race/core.ts";
import { prepare } from "./race/data.ts";
import { OPTIONS } from "./race/job.ts";
import { PLAIN } from "./race/plain.ts";

/** The sizes that are tried, as parts of the largest. */
const STEPS = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1];

const { names, runs, scale } = commonFlags(Object.keys(PLAIN), 2);

/** The times at one size. `cold` is for making a context and running the job once. */
type Point = Record<"records" | "plain" | "warm" | "cold", number>;

async function measure(name: string, step: number): Promise<Point> {
  const setup = await prepare("core", Number((scale * step).toPrecision(6)));
  const plain = await bestOf(runs, () => PLAIN[name].run(setup));
  const start = performance.now();
  await using sc = new SparkContext(OPTIONS);
  const checksum = await CORE[name](sc, setup), cold = performance.now() - start;
  if (checksum !== plain.value) throw new Error(`${name}: Kindling got ${checksum}, but the script ${plain.value}`);
  const warm = await bestOf(runs, () => CORE[name](sc, setup));
  return { records: setup.size(PLAIN[name].records), plain: plain.millis, warm: warm.millis, cold };
}

/** The least size from which Kindling is never slower. */
function levelFrom(points: Point[], time: "warm" | "cold"): string {
  const first = points[points.findLastIndex((point) => point[time] > point.plain) + 1];
  return first ? figure(first.records) : "not reached";
}

const rows = [];
for (const name of names) {
  const points: Point[] = [];
  for (const step of STEPS) points.push(await measure(name, step));
  const { records, plain, warm } = points.at(-1)!;
  rows.push([name, records, plain, warm, times(plain / warm), levelFrom(points, "warm"), levelFrom(points, "cold")]);
}
printTable(
  "Against a plain script",
  ["job", "records", "script ms", "Kindling ms", "speed-up", "level from, warm", "level from, in a new context"],
  rows,
);
