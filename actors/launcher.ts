/**
 * The seam between the SchedulerBackend and whatever starts hosts: threads, child processes or a cluster manager.
 * @module
 */
import type { Address, FromHost, ToHost } from "./protocol.ts";

/** A host as it introduces itself. */
export interface HostInfo {
  /** Never used twice in an application. */
  readonly hostId: string;
  readonly pid: number;
  /** How many executors it runs. */
  readonly slots: number;
  /** Where it serves other hosts, unless it is the only one. */
  readonly address?: Address;
}

/** The driver's end of its link to one host. */
export interface HostLink {
  send(message: ToHost): void;
  /** Ends the link, upon which the host ends its executors and removes its files. */
  close(): void;
}

/** What a launcher tells the SchedulerBackend. Hosts may join at any time. */
export interface Cluster {
  hostJoined(info: HostInfo, link: HostLink): void;
  received(hostId: string, message: FromHost): void;
  /** A host that joined is gone. Saying so twice does no harm. */
  hostLost(hostId: string, reason: string): void;
  /** A host ended before it joined, or could not be started. */
  launchFailed(reason: string, failed?: FailedLaunch): void;
}

/** What a failed launch costs. */
export interface FailedLaunch {
  /** How many executors it would have brought. 1 by default. */
  readonly slots?: number;
  /** Whether another try is pointless. */
  readonly final?: boolean;
}

/** Starts and ends hosts. */
export interface Launcher {
  /** How many executors the first job waits for. */
  readonly executors: number;
  /** Whether a host ends with its last executor, which also stops a busy loop. Otherwise it starts a new thread. */
  readonly disposableHosts: boolean;
  start(cluster: Cluster): void;
  /** Starts a host in place of one that was lost or never joined. False if this launcher can't. */
  launchHost(): boolean;
  /** Makes sure that a host which the driver has given up on is gone. */
  removeHost(hostId: string): void;
  /** Ends every host. The process may be exiting, so whatever can be done at once is done before the first `await`. */
  stop(): Promise<void>;
}
