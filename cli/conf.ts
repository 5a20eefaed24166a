/**
 * Turns flags and Spark's configuration keys into the `KINDLING_*` variables that a script's context reads.
 * @module
 */
import { CLUSTER_CHECKS } from "../context/cluster_options.ts";
import { checkOptionText, OPTION_NAMES, variableOf } from "../context/options.ts";
import { checkText } from "../core/arguments.ts";
import { permittedVariable } from "../core/environment.ts";
import { asUsage, type Command, type Flags, UsageError } from "./arguments.ts";

/** An option, or `option.field`, and how to rewrite Spark's value for it. */
type Target = string | [path: string, convert: (value: string) => string];

const MILLIS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: 86_400_000 };

function duration(defaultUnit: string): (value: string) => string {
  return (value) => {
    const [, amount, unit = defaultUnit] = /^(\d+)(ms|s|m|min|h|d)?$/.exec(value) ?? [];
    return amount === undefined ? value : String(Number(amount) * MILLIS[unit]);
  };
}

function renamed(names: Record<string, string>): (value: string) => string {
  return (value) => Object.hasOwn(names, value) ? names[value] : value;
}

const SPARK_KEYS = new Map<string, Target>(Object.entries({
  "spark.master": "master",
  "spark.app.name": "appName",
  "spark.default.parallelism": "defaultParallelism",
  "spark.shuffle.manager": ["shuffle", renamed({ "tungsten-sort": "sort" })],
  "spark.shuffle.compress": ["shuffleCompression", renamed({ true: "zstd", false: "none" })],
  // Spark reads a bare number here as mebibytes.
  "spark.executor.memory": ["executorMemory", (value) => value.replace(/^\d+$/, "$&m")],
  "spark.memory.offHeap.size": "offHeapMemory",
  "spark.local.dir": "localDir",
  "spark.task.maxFailures": "maxTaskFailures",
  "spark.speculation": "speculation",
  "spark.network.timeout": ["heartbeatTimeout", duration("s")],
  "spark.locality.wait": ["localityWait", duration("ms")],
  "spark.ui.enabled": "ui",
  "spark.ui.port": "ui.port",
  "spark.ui.showConsoleProgress": "progress",
  "spark.executor.instances": "cluster.executors",
  "spark.executor.cores": "cluster.cores",
  "spark.driver.bindAddress": "cluster.bindAddress",
  "spark.driver.host": "cluster.host",
  "spark.driver.port": "cluster.port",
  "spark.kubernetes.container.image": "cluster.image",
  "spark.kubernetes.namespace": "cluster.namespace",
  "spark.kubernetes.context": "cluster.context",
  "spark.kubernetes.driver.pod.name": "cluster.driverPod",
}));

/** Keys about the JVM, or about parts of Spark beyond RDDs. */
const NO_EFFECT =
  /^spark\.(serializer$|kryo|sql\.|submit\.deployMode$|driver\.(memory|cores|maxResultSize)|memory\.offHeap\.enabled$|executor\.memoryOverhead|(driver|executor)\.extra)/;

/** The flags of `spark-submit` that stand for a key. */
const SPARK_FLAGS: Record<string, string> = {
  "name": "spark.app.name",
  "num-executors": "spark.executor.instances",
  "executor-cores": "spark.executor.cores",
  "driver-memory": "spark.driver.memory",
  "deploy-mode": "spark.submit.deployMode",
};

const SWITCHES = ["ui", "progress", "speculation"];
const OPTION_OF_FLAG = new Map(OPTION_NAMES.map((option) => [option.replace(/[A-Z]/g, "-$&").toLowerCase(), option]));

/** The flags that set options. */
export const OPTION_FLAGS: Flags = Object.fromEntries(
  [...OPTION_OF_FLAG.keys(), ...Object.keys(SPARK_FLAGS), "conf", "properties-file"]
    .map((flag) => [flag, SWITCHES.includes(flag) ? "switch" : "value"]),
);

/** A key, its value, and what the user called it. */
type Setting = [key: string, value: string, source: string];

function splitSetting(text: string, separator: RegExp, source: string): Setting {
  const at = separator.exec(text);
  if (!at) throw new UsageError(`${source} needs KEY=VALUE, but has ${JSON.stringify(text)}.`);
  const key = text.slice(0, at.index);
  return [key, text.slice(at.index + at[0].length), key];
}

function readProperties(path: string): Setting[] {
  const lines = asUsage(() => Deno.readTextFileSync(path)).split("\n").map((line) => line.trim());
  return lines.filter((line) => /^[^#!]/.test(line)).map((line) => splitSetting(line, /\s*[=:]\s*|\s+/, path));
}

/** The settings, weakest first, as in Spark: a properties file, then `--conf`, then other flags. */
function settingsOf(flags: Command["flags"]): Setting[] {
  const valuesOf = (name: string): string[] => flags.filter(([flag]) => flag === name).map(([, value]) => value);
  return [
    ...valuesOf("properties-file").flatMap(readProperties),
    ...valuesOf("conf").map((text) => splitSetting(text, /=/, "--conf")),
    ...flags.flatMap(([flag, value]): Setting[] => {
      const key = OPTION_OF_FLAG.get(flag) ?? SPARK_FLAGS[flag];
      return key === undefined ? [] : [[key, value, `--${flag}`]];
    }),
  ];
}

/** Spark counts executors of several cores each. Here an executor is one core. */
function countingCores(settings: Setting[]): Setting[] {
  const cores = Number(settings.findLast(([key]) => key === "spark.executor.cores")?.[1]);
  return settings.map(([key, value, source]) => {
    const total = key === "spark.executor.instances" && Number(value) * cores;
    return [key, total ? String(total) : value, source];
  });
}

/** An option's fields so far. `true` and an absent option have none. */
function fieldsOf(text: string | undefined): object {
  return text?.trimStart().startsWith("{") ? asUsage(() => JSON.parse(text)) : {};
}

/** A field's value. Digits are a number, except in a field that takes text, such as a secret. */
function fieldValue(field: string, value: string): unknown {
  const isText = field === "token" || CLUSTER_CHECKS[field as keyof typeof CLUSTER_CHECKS] === checkText;
  return !isText && /^(\d+|[[{].*)$/s.test(value) ? asUsage(() => JSON.parse(value)) : value;
}

/** The variables that carry the flags' options. A wrong key or value is refused here, before the script starts. */
export function variablesOf(flags: Command["flags"]): Record<string, string> {
  const options = new Map<typeof OPTION_NAMES[number], { text: string; source: string }>();
  for (const [key, given, source] of countingCores(settingsOf(flags))) {
    if (NO_EFFECT.test(key)) {
      console.error(`kindling: ${source} has no effect here.`);
      continue;
    }
    const target = SPARK_KEYS.get(key) ?? key;
    const [path, value] = typeof target === "string" ? [target, given] : [target[0], target[1](given)];
    const [name, field, ...deeper] = path.split("."), option = OPTION_NAMES.find((option) => option === name);
    if (option === undefined || deeper.length > 0) {
      const valid = [...SPARK_KEYS.keys(), ...OPTION_NAMES].join(", ");
      throw new UsageError(`Unknown key ${JSON.stringify(key)}. The keys are ${valid}.`);
    }
    const before = options.get(option)?.text, fields = fieldsOf(before ?? permittedVariable(variableOf(option)));
    // A port doesn't turn on what was turned off, and turning on keeps the port.
    if (field ? before === "false" : value === "true" && Object.keys(fields).length > 0) continue;
    const text = field ? JSON.stringify({ ...fields, [field]: fieldValue(field, value) }) : value;
    options.set(option, { text, source });
  }
  for (const [option, { text, source }] of options) asUsage(() => checkOptionText(option, source, text));
  return Object.fromEntries([...options].map(([option, { text }]) => [variableOf(option), text]));
}
