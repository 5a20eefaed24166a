/**
 * The plugin interface for shuffles. A manager decides how a map task's records are laid out, and finds them again.
 * The engine does the rest: partitioning, combining, checksums, moving bytes between hosts, and cleaning up.
 * @module
 */

/** A way of writing and reading shuffles. `Address` is a little plain data that locates one map task's output. */
export interface ShuffleManager<Address = unknown> {
  /** Shown as a stage's `shuffleWriter`, and in comparisons. */
  readonly name: string;
  /** Set to false to get every record, uncombined; the reducers then combine. True by default. */
  readonly mapSideCombine?: boolean;
  /** Starts one attempt's output. Attempts must not disturb each other's bytes. */
  createWriter(task: MapTask): ShuffleWriter<Address>;
  /**
   * Gives the frames written for one partition, in order, in pieces of any size. It is called in the process that
   * wrote them, on any thread, and only for partitions that have frames. A throw makes the map task run again.
   */
  read(address: Address, partition: number, store: ShuffleStore): Iterable<Uint8Array>;
}

/** Takes one map attempt's records. */
export interface ShuffleWriter<Address = unknown> {
  /** Takes a record. The caller may change it afterwards, so push it to a {@link FrameBuilder} at once. */
  write(partition: number, key: unknown, value: unknown): void;
  /** Finishes the output. An attempt that fails never gets here, and nobody reads what it wrote. */
  commit(): Address;
}

/** Where a shuffle's bytes can be kept in one process. The engine frees both places when the shuffle is released. */
export interface ShuffleStore {
  /** A folder for this shuffle, shared by the process's executors. */
  readonly directory: string;
  /** Reads, in place, what {@link MapTask.putShared} stored. */
  readShared(handle: number): Iterable<Uint8Array>;
}

/** Gathers one partition's records, and turns them into frames. Frames must be read back in the order made. */
export interface FrameBuilder {
  /** Copies a record in. */
  push(key: unknown, value: unknown): void;
  /** The records since the last frame. */
  readonly length: number;
  /** About the memory that they hold. */
  readonly bytes: number;
  /** Whether a frame must be made before the next record. */
  readonly full: boolean;
  /** Gives those records as one checksummed frame. */
  toFrame(): Uint8Array;
}

/** What a writer knows and may use. */
export interface MapTask extends ShuffleStore {
  /** Unique to this attempt in the application: put it in file names. */
  readonly attemptId: number;
  /** The executor, which runs one attempt at a time. */
  readonly executorId: string;
  /** The number of reduce partitions. */
  readonly numPartitions: number;
  /** The memory that the writer may hold. */
  readonly memoryBytes: number;
  /** A builder of frames for one partition. */
  createBuilder(partition: number): FrameBuilder;
  /** Copies bytes to the process's off-heap memory, and gives a handle, or undefined if that is full. */
  putShared(bytes: Uint8Array): number | undefined;
  /** A path for a temporary file, which is removed when the attempt ends. */
  scratchPath(): string;
  /** Runs `cleanup` if the attempt ends without a commit, to free the space of what it wrote. */
  onFailure(cleanup: () => void): void;
  /** Counts files that are left for reducers. */
  countFiles(files: number): void;
  /** Says how much memory the writer holds now, so that cached blocks make room for it. */
  countMemory(bytes: number): void;
  /** Counts one spill to temporary files. */
  countSpill(bytes: number): void;
  /** Runs `work`, and counts its time as the shuffle's write time. `commit` is always counted. */
  timed<T>(work: () => T): T;
}
