/** The masters whose executors run on other hosts. */
export type ClusterKind = "standalone" | "k8s" | "slurm";

/** A Kubernetes object, or part of one, as its API takes it. */
// deno-lint-ignore no-explicit-any
export type Manifest = Record<string, any>;

/**
 * Options of the `standalone`, `k8s` and `slurm` masters; a master passes over those that are not its own.
 * Each can also be set as `KINDLING_CLUSTER_` and its name, such as `KINDLING_CLUSTER_JOIN_FILE`.
 */
export interface ClusterOptions {
  /**
   * How many executors the first job waits for, and the default parallelism. An executor is one core.
   * By default 1 under `standalone`, every CPU of a Slurm allocation, and otherwise 2.
   */
  executors?: number;
  /** The name or address at which executors reach the driver. By default they try each address of its machine. */
  host?: string;
  /** The address that the driver listens on, where that is not `host`. */
  bindAddress?: string;
  /** The driver's port. Any free one by default. */
  port?: number;
  /** Environment variables for tasks. They travel inside TLS. */
  env?: Record<string, string>;
  /** Milliseconds after which executors that have not come are given up. 300,000 under `k8s`, otherwise no limit. */
  startTimeout?: number;
  /** `standalone`: where the driver writes the file that executors join with. `kindling-join.json` by default. */
  joinFile?: string;
  /** `k8s`, `slurm`: the executors in each pod or Slurm task. 1 by default, or a node's CPUs in an allocation. */
  cores?: number;
  /** `k8s`, `slurm`: what runs Kindling's `cli.ts` there. By default the image's entry point, or the driver's Deno. */
  command?: string[];
  /** `k8s`: the executors' image, as built from `deploy/Dockerfile`. By default that of the driver's own pod. */
  image?: string;
  /** `k8s`: where pods are made. By default the namespace of the driver's pod or of the kubeconfig's context. */
  namespace?: string;
  /** `k8s`: the path of a kubeconfig. By default `KUBECONFIG`, the pod's service account, then `~/.kube/config`. */
  kubeconfig?: string;
  /** `k8s`: the kubeconfig's context. Its current one by default. */
  context?: string;
  /** `k8s`: the name of the pod that the driver runs in, which owns what it makes. By default its host name. */
  driverPod?: string;
  /** `k8s`: a pod's `metadata` and `spec` to build on. Its first container becomes the executor. */
  podTemplate?: Manifest;
  /** `slurm`: further arguments of `srun`, such as `["--partition=short", "--time=30"]`. */
  srunArgs?: string[];
}

/** The options, with what the context works out from them. */
export interface ClusterConfig extends ClusterOptions {
  readonly cores: number;
  /** The module of the command line, which hosts run. */
  readonly cli: URL;
  /** The bytes of memory to ask for, for a host with this many executors. */
  memoryOf(slots: number): number;
}
