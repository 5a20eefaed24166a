import type { Batch } from "../serde/batch.ts";
import { decodeFrames, encodeFrame } from "../serde/frame.ts";
import { appendToFile, readFileRange, removeIfPresent } from "./local_file.ts";
import type { Reservation } from "./memory_budget.ts";
import type { TaskScope } from "./task_scope.ts";

/** Batches in a task's scratch file. */
export class SpillFile<B extends Batch = Batch> implements Iterable<B> {
  readonly #path: string;
  #length = 0;

  constructor(private readonly scope: TaskScope) {
    this.#path = scope.scratchPath();
    scope.metrics.spills++;
  }

  /** Adds a batch at the end. */
  add(batch: B): void {
    const bytes = appendToFile(this.#path, [encodeFrame(batch)]);
    this.#length += bytes;
    this.scope.metrics.spilledBytes += bytes;
    this.scope.tick();
  }

  /** Reads the batches back, in order. */
  [Symbol.iterator](): Iterator<B> {
    return decodeFrames(readFileRange(this.#path, 0, this.#length)) as Iterator<B>;
  }

  /** Frees the disk before the task ends. */
  remove(): void {
    removeIfPresent(this.#path);
  }
}

/** Batches in order: in memory while the budget allows, and the rest on disk. It can be read many times. */
export class SpillableBuffer<B extends Batch = Batch> implements Iterable<B> {
  readonly #memory: Reservation;
  #batches: B[] = [];
  #bytes = 0;
  #overflow: SpillFile<B> | undefined;

  constructor(private readonly scope: TaskScope) {
    this.#memory = scope.reserve();
  }

  /** Adds a batch at the end. */
  add(batch: B): void {
    if (!this.#overflow && this.#memory.resize(this.#bytes + batch.bytes)) {
      this.#bytes += batch.bytes;
      this.#batches.push(batch);
    } else (this.#overflow ??= new SpillFile(this.scope)).add(batch);
  }

  /** Reads the batches back, in order. */
  *[Symbol.iterator](): Generator<B> {
    yield* this.#batches;
    yield* this.#overflow ?? [];
  }

  /** Empties the buffer, and frees its memory and disk. */
  clear(): void {
    this.#batches = [];
    this.#memory.resize(this.#bytes = 0);
    this.#overflow?.remove();
    this.#overflow = undefined;
  }
}
