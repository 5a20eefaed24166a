/**
 * What the rest of the engine asks of the Driver actor. Each call is a message, and each promise awaits its reply.
 * @module
 */
import type { Release } from "./execution.ts";
import type { JobSpec } from "./lineage.ts";

/** Bytes that executors may ask the driver for, in memory or as part of a file. */
export type Payload = Uint8Array | { readonly path: string; readonly offset: number; readonly length: number };

/** How to follow and stop one job. */
export interface JobOptions {
  readonly signal?: AbortSignal;
  /**
   * Gets the `effects` of each result partition, and of each shuffle partition that no other action has computed,
   * before the job settles. A partition that is computed again reports again, in place of what it reported before.
   * A stage that jobs share reports to one of them.
   */
  onEffects(effects: unknown, origin: EffectsOrigin): void;
}

/** Where effects came from. */
export interface EffectsOrigin {
  /** Names the result or shuffle partition. Absent for what a task reports as it runs. */
  readonly partition?: string;
  /** True if the task read input that has since changed. */
  readonly outdated?: boolean;
}

/** A handle on the Driver actor. */
export interface DriverApi {
  /** This application's folder on the driver's machine. It is removed at exit. */
  readonly directory: string;
  /** Gives each task's `value`, in the order of `job.partitions`. Rejects with a failed or cancelled job's error. */
  runJob(job: JobSpec, options: JobOptions): Promise<unknown[]>;
  /** Says that an action will run no more jobs. */
  endAction(actionId: number): void;
  /** Holds a payload until `dropPayloads`. */
  putPayload(id: number, payload: Payload): void;
  /** Forgets payloads on the driver and everywhere else. */
  dropPayloads(ids: readonly number[]): void;
  /** Resolves once the driver and the hosts have let go. A busy executor does so before its next task. */
  release(release: Release): Promise<void>;
  /** Rejects every job that is waiting or running. */
  cancelAllJobs(): void;
  /** Ends an executor, which is then replaced. Resolves with whether it was alive, once the schedulers know. */
  killExecutor(executorId: string): Promise<boolean>;
  /** Resolves once the executors asked for are up and every event so far has reached the listener. */
  settled(): Promise<void>;
  /** The messages waiting for each actor, by its name. */
  mailboxDepths(): Record<string, number>;
  /** Cancels jobs, ends executors and removes their files. */
  stop(): Promise<void>;
}
