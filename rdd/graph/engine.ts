import type { DriverApi, Payload } from "../../core/driver_api.ts";
import { KindlingError } from "../../core/errors.ts";
import type { Release } from "../../core/execution.ts";
import type { ShuffleName } from "../../shuffle/built_in.ts";
import type { ShuffleManager } from "../../shuffle/manager.ts";
import type { RDD } from "../rdd.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { Cleaner } from "./cleaner.ts";
import type { Total } from "./total.ts";

/** What the context's options mean for RDDs. */
export interface EngineSettings {
  /** The option, if it was given: shuffles then default to it, and otherwise to their parents' size. */
  readonly defaultParallelism: number | undefined;
  readonly executors: number;
  readonly batchRows: number;
  readonly shuffle: ShuffleName | ShuffleManager;
  /** What must be done before the first job. */
  readonly ready: () => Promise<unknown>;
}

/** What the RDDs of one context share. */
export class Engine {
  readonly cleaner: Cleaner = new Cleaner();
  /** Merges an update into each live accumulator, by its id. */
  readonly accumulators: Map<number, WeakRef<Total>> = new Map();
  /** Checkpoints that have started to write, and must be discarded if the context stops first. */
  readonly openCheckpoints: Set<Checkpoint> = new Set();
  /** The actions that are under way, by how to cancel each. */
  readonly actions: Set<(reason: string) => void> = new Set();
  checkpointDir: string | undefined;
  #stopped = false;
  #rdds = 0;
  #ids = 0;

  /** `createRdd` makes the public face of a node; its class is built on this layer. */
  constructor(
    readonly driver: DriverApi,
    readonly settings: EngineSettings,
    readonly createRdd: () => RDD<unknown>,
  ) {}

  /** The number of partitions of a source that is given none. */
  get parallelism(): number {
    return this.settings.defaultParallelism ?? this.settings.executors;
  }

  /** The id of a new RDD. */
  nextRddId(): number {
    this.checkRunning();
    return this.#rdds++;
  }

  /** The id of a new action, accumulator or payload. */
  nextId(): number {
    this.checkRunning();
    return ++this.#ids;
  }

  /** Throws once the context has stopped. */
  checkRunning(): void {
    if (!this.#stopped) return;
    throw new KindlingError(
      "This SparkContext has been stopped. Await every action before it ends, or make a new one.",
    );
  }

  /** Gives bytes to the driver for as long as `holder` is reachable, and gives their id. */
  holdPayload(holder: object, payload: Payload): number {
    const id = this.nextId();
    this.driver.putPayload(id, payload);
    this.cleaner.whenUnreachable(holder, payloadDropper(this.driver, id));
    return id;
  }

  /** Releases shuffles or blocks once `holder` is unreachable. */
  releaseWith(holder: object, release: Release): void {
    this.cleaner.whenUnreachable(holder, releaser(this.driver, release));
  }

  /** Frees shuffles, blocks or payloads now, unless the context's end already has. */
  async release(release: Release): Promise<void> {
    if (!this.#stopped) await this.driver.release(release);
  }

  /** Cancels every action that is under way. */
  cancelAll(reason: string): void {
    for (const cancel of this.actions) cancel(reason);
  }

  /** Refuses all further work, ends the executors, and discards unfinished checkpoints. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.cleaner.stop();
    this.cancelAll("the SparkContext was stopped");
    await this.driver.stop();
    await Promise.all(Array.from(this.openCheckpoints, (checkpoint) => checkpoint.discard()));
  }
}

// Made outside the methods above, whose closures would hold `holder`.
function payloadDropper(driver: DriverApi, id: number): () => void {
  return () => driver.dropPayloads([id]);
}

function releaser(driver: DriverApi, release: Release): () => void {
  return () => void driver.release(release);
}
