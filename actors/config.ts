import type { EngineEvent } from "../core/events.ts";
import type { HostEnvironment, HostServices } from "../core/execution.ts";
import type { ClusterConfig, ClusterKind } from "./cluster/options.ts";
import type { HeapLimits } from "./protocol.ts";

/** What the actors are started with. */
export interface DriverConfig {
  readonly appName: string;
  /** Where executors run, and how many. */
  readonly master: { readonly kind: "local" | "local-cluster" | ClusterKind; readonly executors: number };
  /** Present when executors run on other hosts. */
  readonly cluster?: ClusterConfig;
  /** The parent of the application's folder; the system's temporary folder if undefined. */
  readonly localDir: string | undefined;
  readonly heapLimits: HeapLimits;
  readonly maxTaskFailures: number;
  readonly speculation: boolean;
  /** How long a host may be silent before it counts as lost. */
  readonly heartbeatTimeoutMillis: number;
  /** How long a task waits for the executor that has its block. */
  readonly localityWaitMillis: number;
  /** Given to hosts and executors as {@link HostEnvironment.settings}. */
  readonly settings: unknown;
  /** The modules that an executor's thread and a host's process run. */
  readonly entries: { readonly thread: URL; readonly process: URL };
  /** Makes the services of the driver's own process, under `local[N]`. */
  createHost(environment: HostEnvironment): HostServices;
  /** Points a task's stack at the user's source. */
  mapStack(stack: string): string;
  onEvent(event: EngineEvent): void;
}
