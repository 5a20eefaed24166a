/**
 * Checks the `cluster` option, and fills in what depends on the master.
 * @module
 */
import type { ClusterKind, ClusterOptions } from "../actors/cluster/options.ts";
import {
  checkArgument,
  checkInteger,
  checkOptionNames,
  checkText,
  isRecord,
  MAX_PARTITIONS,
} from "../core/arguments.ts";

/** The most executors that one host may run. */
export const MAX_CORES = 1024;
const K8S_START_MILLIS = 300_000;

type Check = (name: string, value: unknown) => unknown;

function between(least: number, most: number): Check {
  return (name, value) => checkInteger(name, value, least, most);
}

function words(name: string, value: unknown): void {
  checkArgument(Array.isArray(value), name, "an array of strings", value);
  (value as unknown[]).forEach((word, index) => checkText(`${name}[${index}]`, word));
}

/** How each field is checked. */
export const CLUSTER_CHECKS: Record<keyof ClusterOptions, Check> = {
  executors: between(1, MAX_PARTITIONS),
  host: checkText,
  bindAddress: checkText,
  port: between(0, 65_535),
  env(name, value): void {
    const isVariable = ([key, text]: [string, unknown]): boolean =>
      /^[^=\0]+$/.test(key) && typeof text === "string" && !text.includes("\0");
    // The values are not shown, as they may be secrets.
    if (isRecord(value) && Object.entries(value).every(isVariable)) return;
    throw new TypeError(`${name} must be an object of variables' names and their values as strings.`);
  },
  startTimeout: between(1, Number.MAX_SAFE_INTEGER),
  joinFile: checkText,
  cores: between(1, MAX_CORES),
  command: words,
  image: checkText,
  namespace: checkText,
  kubeconfig: checkText,
  context: checkText,
  driverPod: checkText,
  podTemplate(name, value): void {
    checkOptionNames(name, value, ["apiVersion", "kind", "metadata", "spec"]);
  },
  srunArgs: words,
};

/** Checks the `cluster` option, and gives a copy without its undefined fields. */
export function checkCluster(name: string, value: unknown): ClusterOptions {
  // The value is not shown, as it may be broken JSON with a secret in it.
  if (!isRecord(value)) throw new TypeError(`${name} must be an object, such as {"executors": 4}.`);
  checkOptionNames(name, value, Object.keys(CLUSTER_CHECKS));
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  for (const [key, field] of fields) CLUSTER_CHECKS[key as keyof ClusterOptions](`${name}.${key}`, field);
  return structuredClone(Object.fromEntries(fields));
}

/** The options with the master's defaults. */
export function withClusterDefaults(
  kind: ClusterKind,
  given: ClusterOptions,
): ClusterOptions & { executors: number; cores: number } {
  const nodes = kind === "slurm" && given.executors === undefined ? allocatedCpus() : [];
  if (nodes.length === 0) {
    const startTimeout = kind === "k8s" ? K8S_START_MILLIS : undefined;
    return { executors: kind === "standalone" ? 1 : given.cores ?? 2, cores: 1, startTimeout, ...given };
  }
  // Hosts of one size fill every node, wherever Slurm puts each.
  const cores = given.cores ?? nodes.reduce(greatestCommonDivisor);
  const executors = nodes.reduce((total, cpus) => total + cpus - cpus % cores, 0);
  checkArgument(executors > 0, "cluster.cores", `at most the ${Math.max(...nodes)} CPUs of an allocated node`, cores);
  return { ...given, executors, cores };
}

/** The CPUs on each node of the Slurm allocation that this process is in. Slurm writes them as `72(x2),36`. */
function allocatedCpus(): number[] {
  return [...(Deno.env.get("SLURM_JOB_CPUS_PER_NODE") ?? "").matchAll(/(\d+)(?:\(x(\d+)\))?/g)]
    .flatMap(([, cpus, times = 1]) => Array<number>(Number(times)).fill(Number(cpus)));
}

function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestCommonDivisor(b, a % b);
}
