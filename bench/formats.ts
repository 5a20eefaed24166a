/**
 * Measures reading and writing each file format on two cores, beside Spark and a plain one-thread script.
 *
 *     SPARK_HOME=/path/to/spark deno run -A bench/formats.ts [size] [format...]
 *
 * `size` scales the data. At 1, the default, the run takes about two minutes.
 * @module
 */
import { join } from "node:path";
import { type RDD, SparkContext } from "../mod.ts";
import { plainEngine } from "./formats/plain.ts";
import { measureSpark } from "./formats/spark.ts";
import {
  type Engine,
  type Format,
  lineAt,
  type Measure,
  type Order,
  orderAt,
  RECORDS,
  RUNS,
} from "./formats/workload.ts";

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

/** The best of the runs. Each reads back what it wrote, which is left at `path`. */
async function measure({ write, read }: Engine[Format], path: string, count: number): Promise<Measure> {
  const best = { write: Infinity, read: Infinity, checksum: 0 };
  for (let run = 0; run < RUNS; run++) {
    if (run > 0) await Deno.remove(path, { recursive: true });
    const start = performance.now();
    await write(path, count);
    const middle = performance.now();
    best.checksum = await read(path);
    best.read = Math.min(best.read, performance.now() - middle);
    best.write = Math.min(best.write, middle - start);
  }
  return best;
}

const [sizeText = "1", ...chosen] = Deno.args;
const formats = (chosen.length > 0 ? chosen : Object.keys(RECORDS)) as Format[];
if (!(Number(sizeText) > 0) || !formats.every((format) => Object.hasOwn(RECORDS, format))) {
  console.error(
    `Usage: bench/formats.ts [size] [${Object.keys(RECORDS).join("] [")}], where size is a positive number`,
  );
  Deno.exit(2);
}
const counts = new Map(formats.map((format) => [format, Math.ceil(RECORDS[format] * Number(sizeText))]));
const folder = await Deno.makeTempDir({ prefix: "kindling-formats-" });
try {
  const home = Deno.env.get("SPARK_HOME");
  const sparks = home ? measureSpark(home, folder, counts) : undefined;
  await using sc = new SparkContext({ master: "local[2]", progress: false });
  console.log(`Best of ${RUNS} runs. Every rate is for the size of Kindling's files, so a ratio compares times.\n`);
  console.log(
    "| format | MB | | Kindling MB/s | Spark MB/s | plain script MB/s | against Spark | against the script |",
  );
  console.log("| --- | ---: | --- | ---: | ---: | ---: | ---: | ---: |");
  for (const [format, count] of counts) {
    const path = join(folder, format);
    const ours = await measure(kindlingEngine(sc)[format], path, count);
    const bytes = [...Deno.readDirSync(path)].reduce((sum, { name }) => sum + Deno.statSync(join(path, name)).size, 0);
    await Deno.remove(path, { recursive: true });
    const others = [sparks?.[format], await measure(plainEngine[format], path, count)];
    await Deno.remove(path);
    if (others.some((other) => other && other.checksum !== ours.checksum)) {
      throw new Error(`The engines disagree on ${format}`);
    }
    for (const way of ["read", "write"] as const) {
      const rates = [ours, ...others].map((each) => each ? (bytes / 1000 / each[way]).toFixed(0) : "-");
      const ratios = others.map((other) => other ? `${(other[way] / ours[way]).toFixed(1)}x` : "-");
      console.log(`| ${[format, (bytes / 1e6).toFixed(0), way, ...rates, ...ratios].join(" | ")} |`);
    }
  }
  if (!home) console.log("\nSet SPARK_HOME to a Spark 4 installation to fill in Spark's columns.");
} finally {
  await Deno.remove(folder, { recursive: true });
}
