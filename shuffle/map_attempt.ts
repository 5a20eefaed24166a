import type { MapOutput } from "../core/execution.ts";
import { mixHash } from "../core/key_hash.ts";
import { PairBuilder } from "../serde/batch_builder.ts";
import type { Batch } from "../serde/batch.ts";
import { encodeFrame, frameChecksum, stampFrame } from "../serde/frame.ts";
import type { Reservation } from "../storage/memory_budget.ts";
import type { TaskScope } from "../storage/task_scope.ts";
import { packCounts } from "./frame_counts.ts";
import { frameStamp } from "./frame_stamp.ts";
import type { FrameBuilder, MapTask, ShuffleWriter } from "./manager.ts";
import type { ShuffleStores } from "./store.ts";

/** The `address` of a {@link MapOutput}. */
export interface OutputAddress {
  /** The frames written for each partition, packed. */
  readonly frames: Uint8Array;
  readonly attemptId: number;
  /** What the manager's writer gave. */
  readonly location: unknown;
}

/** The shuffle that a map attempt writes. */
export interface ShuffleTarget {
  readonly shuffleId: number;
  readonly numPartitions: number;
  readonly executorId: string;
  readonly compress: boolean;
}

/**
 * The share of the budget for a map task's writer, and as much for its combiner. It is fixed, not what happens to
 * be free, so that a second attempt cuts the same frames and gets the same checksum.
 */
export const MAP_SIDE_SHARE = 1 / 8;

class PartitionBuilder extends PairBuilder implements FrameBuilder {
  constructor(private readonly attempt: MapAttempt, private readonly partition: number, rows: number) {
    super(rows);
  }

  toFrame(): Uint8Array {
    return this.attempt.timed(() => this.attempt.encode(this.partition, this.finish()));
  }
}

/** The engine's side of one map attempt: it serves the manager's writer, and accounts for each frame. */
export class MapAttempt implements MapTask {
  readonly attemptId: number;
  readonly executorId: string;
  readonly numPartitions: number;
  readonly memoryBytes: number;
  readonly directory: string;
  readonly readShared: (handle: number) => Iterable<Uint8Array>;
  readonly #frames: Int32Array;
  readonly #checksums: Int32Array;
  readonly #memory: Reservation;
  #timing = false;
  #committed = false;

  constructor(
    private readonly target: ShuffleTarget,
    private readonly stores: ShuffleStores,
    private readonly scope: TaskScope,
  ) {
    this.attemptId = scope.taskId;
    this.executorId = target.executorId;
    this.numPartitions = target.numPartitions;
    this.memoryBytes = scope.budget.limit * MAP_SIDE_SHARE;
    ({ directory: this.directory, readShared: this.readShared } = stores.of(target.shuffleId));
    this.#frames = new Int32Array(target.numPartitions);
    this.#checksums = new Int32Array(target.numPartitions);
    this.#memory = scope.reserve();
    Deno.mkdirSync(this.directory, { recursive: true });
  }

  createBuilder(partition: number): FrameBuilder {
    return new PartitionBuilder(this, partition, this.scope.batchRows);
  }

  putShared(bytes: Uint8Array): number | undefined {
    return this.stores.pool.put(bytes, { executorId: this.executorId, shuffleId: this.target.shuffleId });
  }

  scratchPath(): string {
    return this.scope.scratchPath();
  }

  onFailure(cleanup: () => void): void {
    this.scope.defer(() => this.#committed || cleanup());
  }

  countFiles(files: number): void {
    this.scope.metrics.shuffleFiles += files;
  }

  countMemory(bytes: number): void {
    this.#memory.resize(bytes);
  }

  countSpill(bytes: number): void {
    this.scope.metrics.spills++;
    this.scope.metrics.spilledBytes += bytes;
  }

  timed<T>(work: () => T): T {
    if (this.#timing) return work();
    const start = performance.now();
    this.#timing = true;
    try {
      return work();
    } finally {
      this.#timing = false;
      this.scope.metrics.shuffleWriteMillis += performance.now() - start;
    }
  }

  /** Makes the next frame of a partition. */
  encode(partition: number, batch: Batch): Uint8Array {
    this.scope.tick();
    const frame = encodeFrame(batch, this.target.compress);
    this.#checksums[partition] = mixHash(this.#checksums[partition]) ^ frameChecksum(frame);
    stampFrame(frame, frameStamp(this.attemptId, partition, this.#frames[partition]++));
    this.scope.metrics.shuffleWriteRecords += batch.length;
    this.scope.metrics.shuffleWriteBytes += frame.length;
    return frame;
  }

  /** Commits the writer, and describes what it wrote. */
  commit(writer: ShuffleWriter): Pick<MapOutput, "checksum" | "address"> {
    const location = this.timed(() => writer.commit());
    this.#committed = true;
    const address: OutputAddress = { frames: packCounts(this.#frames), attemptId: this.attemptId, location };
    return { checksum: this.#checksums.reduce((sum, next) => mixHash(sum + 1) ^ next, 0), address };
  }
}
