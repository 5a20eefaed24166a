import { join } from "node:path";
import { SparkContext, StorageLevel } from "../../mod.ts";
import { timed } from "../lib/measure.ts";
import { printTable, times } from "../lib/table.ts";
import { runSpark } from "../spark.ts";

const PARTITIONS = 8;

/** How much to measure. */
interface Plan {
  records: number;
  runs: number;
  /** Whether to leave Spark out. */
  alone: boolean;
}

/** One engine's best times in milliseconds at one level, and the bytes of all copies. */
interface Measure {
  level: string;
  write: number;
  scan: number;
  bytes: number;
  checksum: number;
}

async function measureKindling(master: string, levels: StorageLevel[], { records, runs }: Plan): Promise<Measure[]> {
  await using sc = new SparkContext({ master, executorMemory: "2g", offHeapMemory: "2g", progress: false });
  const measures: Measure[] = [];
  for (const level of levels) {
    const best = { level: level.name, write: Infinity, scan: Infinity, bytes: 0, checksum: 0 };
    for (let run = 0; run < runs; run++) {
      const rdd = sc.range(0, records, 1, PARTITIONS).map((i) => [i, "user" + i * 48271 % 1000003]).persist(level);
      best.write = Math.min(best.write, (await timed(() => rdd.count())).millis);
      for (let scan = 0; scan < 2; scan++) {
        const { value, millis } = await timed(() =>
          rdd.aggregate(0, (sum, [id, name]) => sum + id % 7 + name.charCodeAt(name.length - 1), (a, b) => a + b)
        );
        [best.scan, best.checksum] = [Math.min(best.scan, millis), value];
      }
      const blocks = (await sc.status()).storage.filter((block) => block.rddId === rdd.id);
      best.bytes = blocks.reduce((sum, block) => sum + block.bytes, 0);
      await rdd.unpersist();
    }
    measures.push(best);
  }
  return measures;
}

function measureSpark(master: string, levels: StorageLevel[], { records, runs }: Plan): Promise<Measure[]> {
  return runSpark({
    sources: [join(import.meta.dirname!, "Levels.scala")],
    main: "org.apache.spark.Levels",
    // The first level runs twice, to warm the JVM.
    args: [records, PARTITIONS, runs, ...[levels[0], ...levels].map(({ name }) => name)],
    master,
    conf: {
      "spark.memory.offHeap.enabled": "true",
      "spark.memory.offHeap.size": "2g",
      "spark.executor.memory": "3g",
      "spark.executor.extraJavaOptions": "-XX:+UseParallelGC -Xms3g",
      "spark.scheduler.minRegisteredResourcesRatio": "1",
      "spark.cores.max": "2",
    },
  });
}

/** Prints write time, scan time and bytes a record at each level, beside Spark's. */
export async function compareLevels(plan: Plan): Promise<void> {
  const { records, runs, alone } = plan, rows: string[][] = [];
  const all: StorageLevel[] = Object.values(StorageLevel).filter((level) => level !== StorageLevel.NONE);
  // Spark's local mode has one executor, so it can replicate only among processes.
  const setups = [
    ["local[2]", "local[2]", all.filter((level) => level.replication === 1)],
    ["local-cluster[2]", "local-cluster[2,1,3072]", all.filter((level) => level.replication > 1)],
  ] as const;
  for (const [master, sparkMaster, levels] of setups) {
    const theirs = alone ? [] : await measureSpark(sparkMaster, levels, plan);
    for (const ours of await measureKindling(master, levels, plan)) {
      const spark = theirs.findLast(({ level }) => level === ours.level);
      if (spark && spark.checksum !== ours.checksum) throw new Error(`The engines disagree at ${ours.level}`);
      const both = (cell: (measure: Measure) => string): string[] => [cell(ours), spark ? cell(spark) : "-"];
      rows.push([
        ours.level,
        ...both(({ write }) => write.toFixed(0)),
        ...both(({ scan }) => scan.toFixed(0)),
        spark ? times(spark.scan / ours.scan) : "-",
        ...both(({ bytes }) => (bytes / records).toFixed(1)),
      ]);
    }
  }
  printTable(
    `${records.toLocaleString("en")} [number, string] pairs at each level, best of ${runs} runs`,
    ["level", "write ms", "Spark's", "scan ms", "Spark's", "scan speed-up", "bytes a record, all copies", "Spark's"],
    rows,
  );
}
