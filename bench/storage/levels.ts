import { join, resolve } from "node:path";
import { SparkContext, StorageLevel } from "../../mod.ts";
import { printTable, timed } from "./report.ts";

const PARTITIONS = 8, RUNS = 3;

/** One engine's best times in milliseconds at one level, and the bytes of all copies. */
interface Measure {
  level: string;
  write: number;
  scan: number;
  bytes: number;
  checksum: number;
}

async function measureKindling(master: string, levels: StorageLevel[], records: number): Promise<Measure[]> {
  await using sc = new SparkContext({ master, executorMemory: "2g", offHeapMemory: "2g", progress: false });
  const measures: Measure[] = [];
  for (const level of levels) {
    const best = { level: level.name, write: Infinity, scan: Infinity, bytes: 0, checksum: 0 };
    for (let run = 0; run < RUNS; run++) {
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

async function run(command: string, args: string[], cwd: string): Promise<string> {
  const env = { SPARK_LOCAL_IP: "127.0.0.1", SPARK_SCALA_VERSION: "2.13", SPARK_HOME: cwd };
  const { success, stdout, stderr } = await new Deno.Command(command, { args, cwd, env }).output();
  if (!success) throw new Error(`${command} failed:\n${new TextDecoder().decode(stderr).slice(-4000)}`);
  return new TextDecoder().decode(stdout);
}

async function measureSpark(home: string, master: string, levels: StorageLevel[], records: number): Promise<Measure[]> {
  const folder = await Deno.makeTempDir(), jar = join(folder, "levels.jar");
  const settings = [
    "ui.enabled=false",
    "log.level=ERROR",
    "serializer=org.apache.spark.serializer.KryoSerializer",
    "kryo.referenceTracking=false",
    "memory.offHeap.enabled=true",
    "memory.offHeap.size=2g",
    "driver.memory=6g",
    "driver.extraJavaOptions=-XX:+UseParallelGC -Xms6g",
    "executor.memory=3g",
    "executor.extraJavaOptions=-XX:+UseParallelGC -Xms3g",
    "scheduler.minRegisteredResourcesRatio=1",
    "cores.max=2",
  ].flatMap((setting) => ["--conf", `spark.${setting}`]);
  try {
    // Spark's workers write into their home, so they get one of their own.
    for (const part of ["bin", "jars"]) await Deno.symlink(resolve(home, part), join(folder, part));
    const source = join(import.meta.dirname!, "Levels.scala");
    await run("java", ["-cp", join("jars", "*"), "scala.tools.nsc.Main", "-usejavacp", "-d", jar, source], folder);
    // The first level runs twice, to warm the JVM.
    const job = ["--class", "org.apache.spark.Levels", jar, records, PARTITIONS, RUNS, levels[0], ...levels].map(
      String,
    );
    const output = await run(join(folder, "bin", "spark-submit"), ["--master", master, ...settings, ...job], folder);
    return output.split("\n").filter((line) => line.startsWith('{"level"')).map((line) => JSON.parse(line));
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

/** Prints write time, scan time and bytes a record at each level, beside Spark's if `SPARK_HOME` is set. */
export async function compareLevels(records: number): Promise<void> {
  const home = Deno.env.get("SPARK_HOME"), rows: string[][] = [];
  const all: StorageLevel[] = Object.values(StorageLevel).filter((level) => level !== StorageLevel.NONE);
  // Spark's local mode has one executor, so it can replicate only among processes.
  const setups = [
    ["local[2]", "local[2]", all.filter((level) => level.replication === 1)],
    ["local-cluster[2]", "local-cluster[2,1,3072]", all.filter((level) => level.replication > 1)],
  ] as const;
  for (const [master, sparkMaster, levels] of setups) {
    const theirs = home ? await measureSpark(home, sparkMaster, levels, records) : [];
    for (const ours of await measureKindling(master, levels, records)) {
      const spark = theirs.findLast(({ level }) => level === ours.level);
      if (spark && spark.checksum !== ours.checksum) throw new Error(`The engines disagree at ${ours.level}`);
      const both = (cell: (measure: Measure) => string): string[] => [cell(ours), spark ? cell(spark) : "-"];
      rows.push([
        ours.level,
        ...both(({ write }) => write.toFixed(0)),
        ...both(({ scan }) => scan.toFixed(0)),
        spark ? `${(spark.scan / ours.scan).toFixed(1)}x` : "-",
        ...both(({ bytes }) => (bytes / records).toFixed(1)),
      ]);
    }
  }
  printTable(
    `${records.toLocaleString("en")} [number, string] pairs at each level, best of ${RUNS} runs`,
    ["level", "write ms", "Spark's", "scan ms", "Spark's", "scan speed-up", "bytes a record, all copies", "Spark's"],
    rows,
  );
  if (!home) console.log("Set SPARK_HOME to a Spark 4 installation to fill in Spark's columns.\n");
}
