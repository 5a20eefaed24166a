import type { FrameBuilder, MapTask, ShuffleWriter } from "./manager.ts";

/** About what a builder holds when it is empty. */
const BUILDER_BYTES = 1024;

/** A buffer of frames for each partition, which together stay inside a writer's memory. Most writers start here. */
export class PartitionBuffers {
  readonly #task: MapTask;
  readonly #onFull: () => void;
  readonly #builders: (FrameBuilder | undefined)[];
  readonly #frames: (Uint8Array[] | undefined)[];
  readonly #limit: number;
  #bytes = 0;

  /** `onFull` is called when the memory is used up, and must call {@link PartitionBuffers.drain}. */
  constructor(task: MapTask, onFull: () => void) {
    this.#task = task;
    this.#onFull = onFull;
    this.#builders = new Array(task.numPartitions).fill(undefined);
    this.#frames = new Array(task.numPartitions).fill(undefined);
    this.#limit = task.memoryBytes;
  }

  /** Copies a record into its partition's buffer. */
  write(partition: number, key: unknown, value: unknown): void {
    const builder = this.#builders[partition] ?? this.#open(partition), before = builder.bytes;
    builder.push(key, value);
    this.#bytes += builder.bytes - before;
    if (builder.full) this.#seal(partition, builder);
    if (this.#bytes > this.#limit) this.#task.timed(this.#onFull);
  }

  /** A writer that writes to these buffers, and ends with `commit`. */
  writer<Address>(commit: () => Address): ShuffleWriter<Address> {
    return Object.assign(this, { commit });
  }

  /** Empties the buffers: gives each partition that has records, in order, with its frames. */
  *drain(): Generator<[partition: number, frames: Uint8Array[]]> {
    for (let partition = 0; partition < this.#builders.length; partition++) {
      const builder = this.#builders[partition];
      if (builder === undefined) continue;
      if (builder.length > 0) this.#seal(partition, builder);
      const frames = this.#frames[partition]!;
      this.#builders[partition] = this.#frames[partition] = undefined;
      yield [partition, frames];
    }
    this.#bytes = 0;
  }

  #open(partition: number): FrameBuilder {
    this.#bytes += BUILDER_BYTES;
    this.#frames[partition] = [];
    return this.#builders[partition] = this.#task.createBuilder(partition);
  }

  #seal(partition: number, builder: FrameBuilder): void {
    this.#bytes -= builder.bytes;
    const frame = builder.toFrame();
    this.#bytes += frame.length;
    this.#task.countMemory(this.#bytes);
    this.#frames[partition]!.push(frame);
  }
}
