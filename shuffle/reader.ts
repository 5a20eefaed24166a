import { DamagedDataError, FetchFailedError, RemoteReadError } from "../core/errors.ts";
import type { ExecutorEnvironment, MapOutput } from "../core/execution.ts";
import type { PairBatch } from "../serde/batch.ts";
import { decodeFrame, FrameSplitter } from "../serde/frame.ts";
import type { TaskScope } from "../storage/task_scope.ts";
import { countAt } from "./frame_counts.ts";
import { frameStamp } from "./frame_stamp.ts";
import type { ShuffleManager, ShuffleStore } from "./manager.ts";
import type { OutputAddress } from "./map_attempt.ts";

/** What a reducer asks of another host. */
export interface ShuffleBlockRequest {
  readonly kind: "shuffle";
  readonly shuffleId: number;
  readonly partition: number;
  readonly writer: string;
  readonly location: unknown;
}

/** One reduce partition of a shuffle. */
export interface ShuffleSource {
  readonly shuffleId: number;
  readonly partition: number;
  readonly outputs: readonly MapOutput[];
  readonly manager: ShuffleManager;
  readonly store: ShuffleStore;
  /** Called before the first batch of each map task. */
  readonly onMap?: () => void;
}

/** What one map task wrote for the partition. */
interface Block {
  readonly mapId: number;
  readonly attemptId: number;
  readonly hostId: string;
  readonly location: unknown;
  readonly frames: number;
}

/** Reads a partition in map order, so that every attempt sees the same records in the same order. */
export class ShuffleReader {
  readonly #blocks: Block[] = [];
  readonly #splitter = new FrameSplitter();
  /** The frames of the current block that are still to come. */
  #missing = 0;

  constructor(
    private readonly source: ShuffleSource,
    private readonly network: Pick<ExecutorEnvironment, "hostId" | "fetch">,
    private readonly scope: TaskScope,
  ) {
    source.outputs.forEach(({ hostId, address }, mapId) => {
      const { frames: counts, attemptId, location } = address as OutputAddress,
        frames = countAt(counts, source.partition);
      if (frames > 0) this.#blocks.push({ mapId, attemptId, hostId, location, frames });
    });
  }

  /** The batches; asynchronous only if some are on other hosts. Any failure is a `FetchFailedError`. */
  batches(): Iterable<PairBatch> | AsyncIterable<PairBatch> {
    const remote = this.#blocks.filter((block) => block.hostId !== this.network.hostId);
    return remote.length === 0 ? this.#allLocal() : this.#withRemote(remote);
  }

  *#allLocal(): Generator<PairBatch> {
    for (const block of this.#blocks) yield* this.#local(block);
  }

  *#local(block: Block): Generator<PairBatch> {
    const { manager, partition, store } = this.source;
    this.#begin(block);
    let start = performance.now();
    try {
      for (const piece of manager.read(block.location, partition, store)) {
        this.scope.metrics.shuffleFetchMillis += performance.now() - start;
        yield* this.#decode(block, piece);
        start = performance.now();
      }
      this.#end();
    } catch (error) {
      throw new FetchFailedError(this.source.shuffleId, block.mapId, error);
    }
  }

  async *#withRemote(remote: Block[]): AsyncGenerator<PairBatch> {
    const { shuffleId, partition, manager: { name: writer } } = this.source;
    const pieces = this.network.fetch(remote.map(({ hostId, location }) => {
      const request: ShuffleBlockRequest = { kind: "shuffle", shuffleId, partition, writer, location };
      return { hostId, request };
    }))[Symbol.asyncIterator]();
    try {
      for (const block of this.#blocks) {
        if (block.hostId === this.network.hostId) yield* this.#local(block);
        else yield* this.#remote(block, remote, pieces);
      }
    } finally {
      await pieces.return?.();
    }
  }

  async *#remote(
    block: Block,
    remote: Block[],
    pieces: AsyncIterator<{ index: number; bytes: Uint8Array }>,
  ): AsyncGenerator<PairBatch> {
    this.#begin(block);
    try {
      while (this.#missing > 0) {
        const start = performance.now(), next = await pieces.next();
        this.scope.metrics.shuffleFetchMillis += performance.now() - start;
        if (next.done || remote[next.value.index].mapId > block.mapId) break;
        // Bytes after an earlier block's last frame belong to no record.
        if (remote[next.value.index] === block) yield* this.#decode(block, next.value.bytes);
      }
      this.#end();
    } catch (error) {
      this.scope.tick(); // A cancelled fetch is no fault of the map output.
      const failed = error instanceof RemoteReadError ? remote[error.index] : block;
      throw new FetchFailedError(this.source.shuffleId, failed.mapId, error);
    }
  }

  #begin(block: Block): void {
    this.#missing = block.frames;
    this.source.onMap?.();
  }

  *#decode(block: Block, piece: Uint8Array): Generator<PairBatch> {
    const metrics = this.scope.metrics;
    metrics.shuffleReadBytes += piece.length;
    for (const frame of this.#splitter.push(piece)) {
      const stamp = frameStamp(block.attemptId, this.source.partition, block.frames - this.#missing);
      if (this.#missing-- === 0) throw new DamagedDataError("The block has more frames than were written");
      const batch = decodeFrame(frame, stamp) as PairBatch;
      metrics.shuffleReadRecords += batch.length;
      yield batch;
    }
  }

  #end(): void {
    this.#splitter.end();
    if (this.#missing > 0) throw new DamagedDataError(`The block lacks ${this.#missing} of its frames`);
  }
}
