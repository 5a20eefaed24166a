/**
 * What differs between clusters: how an invitation reaches hosts, and who starts them.
 * @module
 */
import type { ClusterConfig } from "./options.ts";

/** What a {@link ClusterManager} is given. */
export interface ManagerSetup {
  readonly appName: string;
  /** Unique, and fit for a DNS name. Host ids start with it. */
  readonly appId: string;
  readonly options: ClusterConfig;
  /** The text of the join file. */
  readonly invitation: string;
  /** Tells that a launched host is gone. It may be told twice, or of a host that was removed. */
  ended(hostId: string, reason: string): void;
  /** Tells why a launched host has not started yet. */
  delayed(hostId: string, reason: string): void;
}

/** One application's dealings with a cluster. */
export interface ClusterManager {
  /** What to tell a user whose job waits for executors. */
  readonly advice: string;
  /** Starts a host that joins under this id. Absent where hosts come of their own accord. */
  launch?(hostId: string, slots: number): void | Promise<void>;
  /** Ends a launched host. */
  remove?(hostId: string): void;
  /** Ends every host. Those in `joined` are already leaving. It does what it can before its first `await`. */
  stop(joined: ReadonlySet<string>): void | Promise<void>;
}

/** Deno's arguments to run a module of Kindling's, whatever project the working directory is in. */
export function denoArguments(entry: URL): string[] {
  return ["run", "--allow-all", "--quiet", "--no-config", "--node-modules-dir=none", entry.href];
}

/** The arguments of `cli.ts` for a launched host. */
export function executorArguments(joinFile: string, hostId: string, slots: number): string[] {
  return ["executor", `--join=${joinFile}`, `--cores=${slots}`, `--id=${hostId}`];
}
