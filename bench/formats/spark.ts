import { execFileSync } from "node:child_process";
import { join, resolve } from "node:path";
import { type Format, type Measure, RUNS } from "./workload.ts";

/** Compiles Formats.scala with the compiler that Spark ships, and runs it on two cores. */
export function measureSpark(home: string, folder: string, counts: Map<Format, number>): Record<Format, Measure> {
  const env = { ...Deno.env.toObject(), SPARK_HOME: resolve(home), SPARK_LOCAL_IP: "127.0.0.1" };
  const run = (...[command, ...args]: string[]): string =>
    execFileSync(command, args, { cwd: folder, env, encoding: "utf8", stdio: "pipe" });
  const source = join(import.meta.dirname!, "Formats.scala");
  run("java", "-cp", resolve(home, "jars/*"), "scala.tools.nsc.Main", "-usejavacp", "-d", "formats.jar", source);
  const output = run(
    resolve(home, "bin/spark-submit"),
    ...[
      "--class=Formats",
      "--master=local[2]",
      "--driver-memory=4g",
      "--driver-java-options=-XX:+UseParallelGC -Xms4g",
    ],
    ...["--conf=spark.ui.enabled=false", "--conf=spark.log.level=ERROR", "formats.jar", folder, String(RUNS)],
    ...[...counts].map(([format, count]) => `${format}=${count}`),
  );
  return JSON.parse(output.trim().split("\n").at(-1)!);
}
