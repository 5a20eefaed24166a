/**
 * Measures reading and writing each file format on two cores, beside Spark and a plain one-thread script.
 *
 *     deno run -A bench/formats.ts [--only csv,parquet] [--runs 3] [--scale 1] [--alone]
 *
 * `--alone` leaves Spark out. At scale 1 the run takes about two minutes.
 * @module
 */
import { join } from "node:path";
import { type RDD, SparkContext } from "../mod.ts";
import { plainEngine } from "./formats/plain.ts";
import { type Engine, type Format, lineAt, type Order, orderAt, RECORDS } from "./formats/workload.ts";
import { commonFlags } from "./lib/arguments.ts";
import { folderBytes } from "./lib/footprint.ts";
import { best, timed, type Timing } from "./lib/measure.ts";
import { printTable, times } from "./lib/table.ts";
import { runSpark } from "./spark.ts";

/** Spark's best times for a format in milliseconds, and the checksum that it read. */
interface SparkResult {
  format: Format;
  write: number;
  read: number;
  checksum: number;
}

const { names, runs, scale, alone } = commonFlags(Object.keys(RECORDS), 3);
const counts = new Map((names as Format[]).map((format) => [format, Math.ceil(RECORDS[format] * scale)]));

function kindlingEngine(sc: SparkContext): Engine {
  const amounts = (orders: RDD<unknown>): Promise<number> =>
    (orders as RDD<Order>).map((order) => order.cents + order.note.length).sum();
  const orders = (count: number): RDD<Order> => sc.range(0, count).map(orderAt);
  return {
    text: {
      write: (path, count) => sc.range(0, count).map(lineAt).saveAsTextFile(path),
      read: (path) => sc.textFile(path).map((line) => line.length).sum(),
    },
    csv: {
      write: (path, count) => orders(count).saveAsCsv(path),
      read: (path) => amounts(sc.csv(path, { types: { id: "number", cents: "number" } })),
    },
    jsonLines: {
      write: (path, count) => orders(count).saveAsJsonLines(path),
      read: (path) => amounts(sc.jsonLines(path)),
    },
    parquet: { write: (path, count) => orders(count).saveAsParquet(path), read: (path) => amounts(sc.parquet(path)) },
    object: {
      write: (path, count) => orders(count).saveAsObjectFile(path),
      read: (path) => amounts(sc.objectFile(path)),
    },
  };
}

/** The best of the runs, and the size of the files. Each run reads back what it wrote. */
async function measure(
  { write, read }: Engine[Format],
  path: string,
  count: number,
): Promise<{ write: Timing; read: Timing<number>; bytes: number }> {
  const writes: Timing[] = [], reads: Timing<number>[] = [];
  let bytes = 0;
  while (reads.length < runs) {
    writes.push(await timed(() => write(path, count)));
    reads.push(await timed(() => read(path)));
    bytes = folderBytes(path);
    await Deno.remove(path, { recursive: true });
  }
  return { write: best(writes), read: best(reads), bytes };
}

const folder = await Deno.makeTempDir({ prefix: "kindling-formats-" }), rows: (string | number)[][] = [];
try {
  const sparks = alone ? [] : await runSpark<SparkResult>({
    sources: [join(import.meta.dirname!, "formats", "Formats.scala")],
    main: "Formats",
    args: [folder, runs, ...[...counts].map(([format, count]) => `${format}=${count}`)],
  });
  await using sc = new SparkContext({ master: "local[2]", progress: false });
  for (const [format, count] of counts) {
    const ours = await measure(kindlingEngine(sc)[format], join(folder, format), count);
    const plain = await measure(plainEngine[format], join(folder, format), count);
    const spark = sparks.find((result) => result.format === format);
    if (plain.read.value !== ours.read.value || (spark && spark.checksum !== ours.read.value)) {
      throw new Error(`The engines disagree on ${format}`);
    }
    const rate = (millis: number): number => ours.bytes / 1000 / millis;
    for (const way of ["read", "write"] as const) {
      const { millis, cpuMillis } = ours[way];
      rows.push([
        `${format}, ${way}`,
        ours.bytes / 1e6,
        rate(millis),
        spark ? rate(spark[way]) : "-",
        rate(plain[way].millis),
        spark ? times(spark[way] / millis) : "-",
        times(plain[way].millis / millis),
        `${Math.round(100 * cpuMillis / plain[way].cpuMillis)}%`,
      ]);
    }
  }
} finally {
  await Deno.remove(folder, { recursive: true });
}
printTable(
  `Files on two cores, best of ${runs} runs`,
  ["format", "MB", "MB/s", "Spark's", "plain script's", "against Spark", "against the script", "of the script's CPU"],
  rows,
);
console.log("Every rate is for the size of Kindling's files, so a ratio compares times.");
