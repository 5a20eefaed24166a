/**
 * Runs the other side of a benchmark on Apache Spark, which it installs from conda-forge on first use.
 * It needs Java 17 or later, and `micromamba` for the installation.
 * @module
 */
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

/** The version that is installed. */
export const SPARK_VERSION = "4.1.2";

/** Where Spark, compiled jobs and input files are kept between runs. `RACE_CACHE` names another folder. */
export const CACHE: string = resolve(Deno.env.get("RACE_CACHE") ?? join(tmpdir(), "kindling-race"));

const PREFIX = join(CACHE, "spark"), PYTHON = join(PREFIX, "bin/python");
const HOME = join(PREFIX, "lib/python3.12/site-packages/pyspark");

/** The fastest settings found for RDD jobs on one machine. */
const TUNING = {
  "spark.ui.enabled": "false",
  "spark.log.level": "ERROR",
  "spark.driver.memory": "8g",
  "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -Xms8g",
  "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
  "spark.kryo.referenceTracking": "false",
  "spark.shuffle.compress": "false",
};

/** A Scala program for Spark. */
export interface SparkProgram {
  /** The paths of its source files. */
  sources: string[];
  /** The full name of the object that has `main`. */
  main: string;
  args: (string | number)[];
  /** `local[2]` by default. */
  master?: string;
  /** Settings that add to the tuning or replace parts of it, such as `{ "spark.executor.memory": "3g" }`. */
  conf?: Record<string, string>;
}

async function run(command: string, args: string[]): Promise<string> {
  const env = { SPARK_HOME: HOME, SPARK_LOCAL_IP: "127.0.0.1", SPARK_SCALA_VERSION: "2.13", PYSPARK_PYTHON: PYTHON };
  const { success, stdout, stderr } = await new Deno.Command(command, { args, env, cwd: CACHE }).output();
  const [output, errors] = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes));
  if (!success) throw new Error(`${command} failed:\n${(output + errors).slice(-4000)}`);
  return output;
}

/** Installs Spark, unless the cache has it. */
export async function installSpark(): Promise<void> {
  if (existsSync(HOME)) return;
  console.error(`Installing Spark ${SPARK_VERSION} in ${PREFIX}`);
  await Deno.mkdir(CACHE, { recursive: true });
  await run("micromamba", [
    "create",
    "-y",
    "-p",
    PREFIX,
    "-c",
    "conda-forge",
    `pyspark=${SPARK_VERSION}`,
    "python=3.12",
  ]);
}

/** Compiles with the compiler that Spark ships, once for each content of the sources. */
async function compile(sources: string[]): Promise<string> {
  const hash = createHash("sha256").update(sources.map((path) => Deno.readTextFileSync(path)).join("")).digest("hex");
  const jar = join(CACHE, `${hash.slice(0, 16)}.jar`);
  if (!existsSync(jar)) {
    await run("java", ["-cp", join(HOME, "jars/*"), "scala.tools.nsc.Main", "-usejavacp", "-d", jar, ...sources]);
  }
  return jar;
}

/** Runs a Scala program, and gives the JSON objects that it printed, one a line. */
export async function runSpark<T>({ sources, main, args, master = "local[2]", conf }: SparkProgram): Promise<T[]> {
  await installSpark();
  const settings = Object.entries({ ...TUNING, ...conf }).flatMap(([name, value]) => ["--conf", `${name}=${value}`]);
  const program = ["--class", main, await compile(sources), ...args.map(String)];
  const output = await run(join(HOME, "bin/spark-submit"), ["--master", master, ...settings, ...program]);
  return output.split("\n").filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
}

/** Runs Python source that may import `pyspark`, with Spark's default settings, and gives what it printed. */
export async function runPySpark(source: string): Promise<string> {
  await installSpark();
  return run(PYTHON, ["-c", source]);
}
