import { checkArgument, checkPartitions } from "../core/arguments.ts";
import { KindlingError } from "../core/errors.ts";
import type { EngineEvent } from "../core/events.ts";
import { insideTask } from "../core/task_context.ts";
import { type Accumulator, DriverAccumulator } from "../rdd/accumulator.ts";
import { rddOf } from "../rdd/api/lineage.ts";
import type { Value } from "../rdd/api/types.ts";
import { type Broadcast, DriverBroadcast } from "../rdd/broadcast.ts";
import { argumentNode, union } from "../rdd/graph/derive.ts";
import type { Engine } from "../rdd/graph/engine.ts";
import { findNode } from "../rdd/graph/node.ts";
import { collectionSource, fileSource, rangeSource, streamSource } from "../rdd/graph/sources.ts";
import type { RDD } from "../rdd/rdd.ts";
import { SHIP } from "../serde/closure/hooks.ts";
import { copyValue } from "../serde/copy.ts";
import { Monitor, type Status } from "../status/monitor.ts";
import { absolutePath } from "../storage/files/paths.ts";
import type {
  CsvOptions,
  InputFormat,
  JsonLinesOptions,
  ParquetOptions,
  Paths,
  TextOptions,
} from "../storage/input.ts";
import { comparisonHook } from "./compare_hook.ts";
import { resolveOptions, type SparkContextOptions } from "./options.ts";
import { startEngine } from "./start_engine.ts";

/** A source's least number of partitions, or its options, which may include that number. */
export type SourceOptions<Options> = number | (Options & { readonly partitions?: number });

/** The way in: it starts the executors, makes RDDs and runs their jobs. */
export class SparkContext implements AsyncDisposable {
  /** The application's name. */
  readonly appName: string;
  /** Where executors run, such as `local[8]`. */
  readonly master: string;
  readonly #engine: Engine;
  readonly #monitor: Monitor;
  readonly #listeners = new Set<(event: EngineEvent) => void>();
  #stopped: Promise<void> | undefined;

  /** Starts the executors. A script that never calls {@link SparkContext.stop} still exits and cleans up. */
  constructor(options: SparkContextOptions = {}) {
    if (insideTask()) throw new KindlingError("A SparkContext can't be made inside a task. Make one on the driver.");
    const resolved = resolveOptions(options), { appName, masterName, progress, ui, report } = resolved;
    comparisonHook()?.(resolved, this.#listeners);
    [this.appName, this.master] = [appName, masterName];
    const mailboxDepths = (): Record<string, number> => this.#engine.driver.mailboxDepths();
    this.#monitor = new Monitor({ appName, master: masterName, progress, ui, report, mailboxDepths });
    try {
      this.#engine = startEngine(resolved, this.#monitor.ready, (event) => this.#publish(event));
    } catch (error) {
      this.#monitor.stop();
      throw error;
    }
  }

  /** The number of partitions of a source that is given none. */
  get defaultParallelism(): number {
    return this.#engine.parallelism;
  }

  /** Whether {@link SparkContext.stop} has been called. */
  get isStopped(): boolean {
    return this.#stopped !== undefined;
  }

  /** An RDD of a copy of `records`, in `n` slices. */
  parallelize<T extends Value>(records: Iterable<T>, n?: number): RDD<T> {
    const ok = typeof records?.[Symbol.iterator] === "function";
    checkArgument(
      ok,
      "parallelize: the records",
      "an array or other iterable (for an async one, use fromStream)",
      records,
    );
    // An iterator may give one object again and again.
    const items = Array.isArray(records) ? records : Array.from(records, copyValue);
    return rddOf(collectionSource(this.#engine, "parallelize", items, this.#partitions("parallelize", n)));
  }

  /** The integers from `start` up to, but not including, `end`; or with one argument, from 0 up to that. */
  range(start: number, end?: number, step = 1, n?: number): RDD<number> {
    if (end === undefined) [start, end] = [0, start];
    for (const [name, value] of Object.entries({ start, end, step })) {
      checkArgument(Number.isSafeInteger(value), `range: ${name}`, "an integer", value);
    }
    checkArgument(step !== 0, "range: step", "other than 0", step);
    return rddOf(rangeSource(this.#engine, start, end, step, this.#partitions("range", n)));
  }

  /** An RDD with no partitions. */
  emptyRDD<T = never>(): RDD<T> {
    return rddOf(collectionSource(this.#engine, "emptyRDD", [], 0));
  }

  /** The records of all `rdds`, one after the other. */
  union<T>(rdds: readonly RDD<T>[]): RDD<T> {
    checkArgument(Array.isArray(rdds), "union: the argument", "an array of RDDs", rdds);
    return rddOf(union(this.#engine, rdds.map((rdd) => argumentNode(this.#engine, "union", rdd))));
  }

  /** The items of a stream, in order. The first action reads it to its end, into a file, with back-pressure. */
  fromStream<T extends Value>(stream: ReadableStream<T> | AsyncIterable<T>, n?: number): RDD<T> {
    const ok = typeof stream?.[Symbol.asyncIterator] === "function";
    checkArgument(ok, "fromStream: the argument", "a ReadableStream or an async iterable", stream);
    return rddOf(streamSource(this.#engine, stream, n === undefined ? n : checkPartitions("fromStream", n)));
  }

  /** The lines of text files. A path is a file, a folder, a glob, a URL or an array of those. */
  textFile(path: Paths, options?: SourceOptions<TextOptions>): RDD<string> {
    return this.#files("textFile", "text", path, options);
  }

  /** `[path, text]` for each file. */
  wholeTextFiles(path: Paths, options?: SourceOptions<TextOptions>): RDD<[string, string]> {
    return this.#files("wholeTextFiles", "wholeText", path, options);
  }

  /** `[path, bytes]` for each file. */
  binaryFiles(path: Paths, options?: SourceOptions<object>): RDD<[string, Uint8Array]> {
    return this.#files("binaryFiles", "binary", path, options);
  }

  /** The value on each line of JSON Lines files. */
  // deno-lint-ignore no-explicit-any
  jsonLines<T = any>(path: Paths, options?: SourceOptions<JsonLinesOptions>): RDD<T> {
    return this.#files("jsonLines", "jsonLines", path, options);
  }

  /** The rows of CSV files, as objects keyed by the header. Cells are strings unless `options.types` says otherwise. */
  // deno-lint-ignore no-explicit-any
  csv<T = Record<string, any>>(path: Paths, options?: SourceOptions<CsvOptions>): RDD<T> {
    return this.#files("csv", "csv", path, options);
  }

  /** The rows of Parquet files, as objects. */
  // deno-lint-ignore no-explicit-any
  parquet<T = Record<string, any>>(path: Paths, options?: SourceOptions<ParquetOptions>): RDD<T> {
    return this.#files("parquet", "parquet", path, options);
  }

  /** The records that `saveAsObjectFile` or a checkpoint wrote. */
  // deno-lint-ignore no-explicit-any
  objectFile<T = any>(path: Paths, options?: SourceOptions<object>): RDD<T> {
    return this.#files("objectFile", "object", path, options);
  }

  /** Sends a copy of `value` to each executor once, for tasks to read. */
  broadcast<T>(value: T): Broadcast<T> {
    const isData = !(value instanceof Promise) && !findNode(value) && typeof value !== "function";
    checkArgument(isData, "broadcast: the value", "data, such as what `await rdd.collect()` gives", value);
    return new DriverBroadcast(this.#engine, value);
  }

  /** A number that tasks add to. */
  accumulator(zero: number): Accumulator<number>;
  /** A total that tasks update. `merge` must be associative, and takes updates and partial totals alike. */
  accumulator<T>(zero: T, merge?: (total: T, update: T) => T): Accumulator<T>;
  accumulator<T>(zero: T, merge?: (total: T, update: T) => T): Accumulator<T> {
    return new DriverAccumulator(this.#engine, zero, merge);
  }

  /** Sets where `checkpoint()` writes: a new folder inside `path`, which every executor must be able to reach. */
  setCheckpointDir(path: string | URL): void {
    this.#engine.checkpointDir = `${absolutePath(path).replace(/\/$/, "")}/${crypto.randomUUID()}`;
  }

  /** Rejects every action that is under way with an `AbortError`. The context stays usable. */
  cancelAllJobs(): void {
    this.#engine.cancelAll("cancelAllJobs() was called");
  }

  /** Calls `listener` with every later event of jobs, stages, tasks, executors and blocks. Gives a way to stop. */
  addListener(listener: (event: EngineEvent) => void): () => void {
    checkArgument(typeof listener === "function", "addListener: the argument", "a function", listener);
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Ends an executor as if it had failed; it is replaced. Resolves with whether it was alive. */
  async killExecutor(id: string | number): Promise<boolean> {
    this.#engine.checkRunning();
    return await this.#engine.driver.killExecutor(String(id));
  }

  /** The jobs, stages, executors and cached blocks, as the status pages' JSON has them. */
  async status(): Promise<Status> {
    if (!this.#stopped) await this.#engine.driver.settled();
    return this.#monitor.snapshot();
  }

  /** The address of the status pages, if the `ui` option is on. */
  get uiUrl(): Promise<string | undefined> {
    return this.#monitor.url;
  }

  /** Serves the status pages from your own server: in Hono, `app.all("/kindling/*", mount(sc.statusHandler))`. */
  readonly statusHandler = (request: Request): Promise<Response> => this.#monitor.fetch(request);

  /** Cancels what is running, ends the executors and removes temporary files. */
  stop(): Promise<void> {
    return this.#stopped ??= this.#engine.stop().finally(() => this.#monitor.stop());
  }

  /** Stops the context at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  #partitions(source: string, given: number | undefined): number {
    return checkPartitions(source, given ?? this.#engine.parallelism);
  }

  #files<T>(name: string, format: InputFormat, path: Paths, given: SourceOptions<object> = {}): RDD<T> {
    const { partitions, ...options } = typeof given === "object" && given ? given : { partitions: given };
    if (partitions !== undefined) checkPartitions(name, partitions);
    return rddOf(fileSource(this.#engine, name, format, path, options, partitions));
  }

  #publish(event: EngineEvent): void {
    this.#monitor.record(event);
    for (const listener of this.#listeners) {
      try {
        listener(event);
      } catch (error) {
        console.error("A Kindling listener threw:", error);
      }
    }
  }
}

Object.defineProperty(SparkContext.prototype, SHIP, {
  value(): never {
    throw new KindlingError("a SparkContext can't be used inside a task. Make RDDs and broadcasts on the driver");
  },
});
