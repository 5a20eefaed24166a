import { availableParallelism } from "node:os";
import { basename } from "node:path";
import type { ClusterKind, ClusterOptions } from "../actors/cluster/options.ts";
import type { DriverConfig } from "../actors/config.ts";
import {
  checkArgument,
  checkFlag,
  checkInteger,
  checkOptionNames,
  checkPartitions,
  checkText,
} from "../core/arguments.ts";
import { permittedVariable } from "../core/environment.ts";
import { MAX_BATCH_ROWS } from "../serde/batch.ts";
import { SHUFFLE_NAMES, type ShuffleName } from "../shuffle/built_in.ts";
import type { ShuffleManager } from "../shuffle/manager.ts";
import { checkUiOptions, type UiOptions } from "../status/monitor.ts";
import { checkCluster, CLUSTER_CHECKS, withClusterDefaults } from "./cluster_options.ts";
import { type Memory, REQUESTED_MEMORY, sharesOfRam } from "./memory.ts";

/** Options of a `SparkContext`. Each can also be set as `KINDLING_` and its name, such as `KINDLING_LOCAL_DIR`. */
export interface SparkContextOptions {
  /**
   * `local`, `local[N]` or `local[*]` (the default) for threads; `local-cluster[N]` for processes;
   * `standalone`, `k8s` or `slurm` for other hosts.
   */
  master?: string;
  /** How `standalone`, `k8s` and `slurm` get their executors. The other masters pass over it. */
  cluster?: ClusterOptions;
  /** Shown on the status pages. The script's name by default. */
  appName?: string;
  /** The partitions of a source, and of a shuffle, that is given no number. By default, sources have one an executor. */
  defaultParallelism?: number;
  /** The shuffle manager: a built-in one's name, or a plugin. `auto` by default. */
  shuffle?: ShuffleName | ShuffleManager;
  /** `zstd` compresses shuffle blocks. `none` by default. */
  shuffleCompression?: "none" | "zstd";
  /** Bytes, or a size such as `"2g"`, past which an executor spills or evicts. By default they share 30% of RAM. */
  executorMemory?: number | string;
  /** The limit of each process's `OFF_HEAP` blocks. By default a quarter of RAM, at most 8 GB. */
  offHeapMemory?: number | string;
  /** Where shuffles, spills and disk blocks go. The system's temporary folder by default. */
  localDir?: string;
  /** The attempts that a task gets before its job fails. 4 by default. */
  maxTaskFailures?: number;
  /** Whether a straggling task gets a second copy on another executor. Off by default. */
  speculation?: boolean;
  /** Milliseconds of silence after which an executor's process counts as lost. 30,000 by default. */
  heartbeatTimeout?: number;
  /** Milliseconds that a task waits for the executor that has its cached block. 3,000 by default. */
  localityWait?: number;
  /** The most records in a batch, up to the default of 4,096. It never changes a result. */
  batchSize?: number;
  /** Serves the status pages, on loopback unless `hostname` says otherwise. Off by default. */
  ui?: boolean | UiOptions;
  /** A path at which to save the status pages as one HTML file when the context ends. */
  report?: string;
  /** Whether long jobs show a progress bar. On by default where stderr is a terminal. */
  progress?: boolean;
}

const LEAST_MEMORY = 1024;
const MAX_LOCAL_EXECUTORS = 1024;
const CLUSTER_KINDS: readonly ClusterKind[] = ["standalone", "k8s", "slurm"];

function oneOf<T>(name: string, value: unknown, valid: readonly T[], more = ""): T {
  checkArgument(valid.includes(value as T), name, `one of ${valid.join(", ")}${more}`, value);
  return value as T;
}

function size(name: string, value: unknown, least: number): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?$/i.exec(String(value)) ?? [];
  const bytes = Math.floor(Number(amount) * 1024 ** (unit ? 1 + "kmgt".indexOf(unit.toLowerCase()) : 0));
  checkArgument(bytes >= least, name, `at least ${least} bytes, or a size such as "256m" or "2g"`, value);
  return bytes;
}

function master(name: string, value: unknown): DriverConfig["master"] | ClusterKind {
  if (CLUSTER_KINDS.includes(value as ClusterKind)) return value as ClusterKind;
  const [, kind, count = "1"] = /^(local|local-cluster)(?:\[(\d+|\*)\])?$/.exec(String(value)) ?? [];
  const executors = count === "*" ? availableParallelism() : Number(count);
  const ok = kind !== undefined && executors >= 1 && executors <= MAX_LOCAL_EXECUTORS;
  checkArgument(
    ok,
    name,
    `local, local[N], local[*] or local-cluster[N], with N from 1 to ${MAX_LOCAL_EXECUTORS}; or ${
      CLUSTER_KINDS.join(", ")
    }`,
    value,
  );
  return { kind: kind as "local" | "local-cluster", executors };
}

function shuffle(name: string, value: unknown): ShuffleName | ShuffleManager {
  const plugin = value as Partial<ShuffleManager> | null;
  const isPlugin = typeof plugin?.name === "string" &&
    [plugin.createWriter, plugin.read].every((m) => m instanceof Function);
  return isPlugin ? plugin as ShuffleManager : oneOf(name, value, SHUFFLE_NAMES, ", or a ShuffleManager");
}

/** How each option is checked. `name` says where its value came from. */
const CHECKS = {
  master,
  cluster: checkCluster,
  appName: checkText,
  defaultParallelism: checkPartitions,
  shuffle,
  shuffleCompression: (name: string, value: unknown) => oneOf(name, value, ["none", "zstd"]),
  executorMemory: (name: string, value: unknown) => size(name, value, LEAST_MEMORY),
  offHeapMemory: (name: string, value: unknown) => size(name, value, 0),
  localDir: checkText,
  maxTaskFailures: (name: string, value: unknown) => checkInteger(name, value, 1),
  speculation: checkFlag,
  heartbeatTimeout: (name: string, value: unknown) => checkInteger(name, value, 100),
  localityWait: (name: string, value: unknown) => checkInteger(name, value, 0),
  batchSize: (name: string, value: unknown) => checkInteger(name, value, 1, MAX_BATCH_ROWS),
  ui: (_: string, value: unknown) => checkUiOptions(value),
  report: checkText,
  progress: checkFlag,
} satisfies Record<keyof SparkContextOptions, (name: string, value: unknown) => unknown>;

type Checked = { [Name in keyof typeof CHECKS]?: ReturnType<typeof CHECKS[Name]> };

/** The name of every option. */
export const OPTION_NAMES = Object.keys(CHECKS) as (keyof SparkContextOptions)[];

/** The environment variable that sets an option. */
export function variableOf(option: string): string {
  return `KINDLING_${option.replace(/[A-Z]/g, "_$&").toUpperCase()}`;
}

/** An option's value from text: JSON for numbers, flags and objects, and otherwise the text itself. */
function parse(check: unknown, value: string): unknown {
  try {
    return check === checkText ? value : JSON.parse(value);
  } catch {
    return value;
  }
}

/** Throws unless `value` would do as the option's variable. `name` says where it came from. */
export function checkOptionText(option: keyof SparkContextOptions, name: string, value: string): void {
  CHECKS[option](name, parse(CHECKS[option], value));
}

function fromEnvironment(variable: string, check: unknown): unknown {
  const value = permittedVariable(variable);
  return value ? parse(check, value) : undefined;
}

/** Each field of `cluster` comes from code, else from `KINDLING_CLUSTER`, else from a variable of its own. */
function clusterFields(inCode: ClusterOptions | undefined): ClusterOptions {
  const whole = variableOf("cluster");
  const single = Object.entries(CLUSTER_CHECKS).flatMap(([field, check]) => {
    const variable = variableOf(`cluster_${field}`), value = fromEnvironment(variable, check);
    if (value === undefined) return [];
    check(variable, value);
    return [[field, value]];
  });
  return {
    ...Object.fromEntries(single),
    ...checkCluster(whole, fromEnvironment(whole, checkCluster) ?? {}),
    ...inCode,
  };
}

/** Where executors run, and the memory that they get unless told otherwise. */
function placement(given: Checked): Placement & Memory {
  const where = given.master ?? master("master", "local[*]");
  if (typeof where !== "string") {
    const masterName = `${where.kind}[${where.executors}]`;
    return { master: where, masterName, cluster: undefined, settledMemory: {}, ...sharesOfRam(where.executors) };
  }
  const cluster = withClusterDefaults(where, clusterFields(given.cluster));
  const sizes = Object.entries(given).filter(([option]) => option in REQUESTED_MEMORY);
  const settledMemory = { ...where !== "standalone" && REQUESTED_MEMORY, ...Object.fromEntries(sizes) };
  const { executors } = cluster;
  return { master: { kind: where, executors }, masterName: where, cluster, settledMemory, ...REQUESTED_MEMORY };
}

interface Placement {
  master: DriverConfig["master"];
  masterName: string;
  cluster: ReturnType<typeof withClusterDefaults> | undefined;
  /** The sizes that other hosts are not to work out for themselves. */
  settledMemory: Partial<Memory>;
}

/** Options with their defaults filled in. */
export type ResolvedOptions =
  & Required<Omit<Checked, keyof Placement | "defaultParallelism" | "localDir" | "ui" | "report">>
  & Omit<Checked, keyof Placement>
  & Placement;

/** Checks options, and adds those of the environment and the defaults. Those in code win. */
export function resolveOptions(options: SparkContextOptions): ResolvedOptions {
  checkOptionNames("SparkContext", options, OPTION_NAMES);
  const given: Checked = {};
  for (const option of OPTION_NAMES) {
    const inCode = options[option] !== undefined;
    const value = inCode ? options[option] : fromEnvironment(variableOf(option), CHECKS[option]);
    if (value !== undefined) {
      Object.assign(given, { [option]: CHECKS[option](inCode ? option : variableOf(option), value) });
    }
  }
  const { executorMemory, offHeapMemory, ...placed } = placement(given);
  return {
    appName: decodeURIComponent(basename(new URL(Deno.mainModule).pathname)),
    shuffle: "auto",
    shuffleCompression: "none",
    executorMemory,
    offHeapMemory,
    maxTaskFailures: 4,
    speculation: false,
    heartbeatTimeout: 30_000,
    localityWait: 3000,
    batchSize: MAX_BATCH_ROWS,
    progress: true,
    ...given,
    ...placed,
  };
}
