import type { PairBatch } from "../../serde/batch.ts";
import { PairBuilder } from "../../serde/batch_builder.ts";
import { readFileRange } from "../../storage/local_file.ts";
import type { MapTask, ShuffleManager, ShuffleWriter } from "../manager.ts";
import { ROW_BITS, ROW_MASK } from "../sorting/row_list.ts";
import { readIndexed, writeIndexed, writePartitions } from "./indexed_file.ts";

/** A record's partition, and its place in the order. */
const INDEX_BYTES = 8;

/** One buffer, whatever the number of partitions: it is ordered by partition, and spilled as a run when full. */
class SortWriter implements ShuffleWriter<number> {
  readonly #builder = new PairBuilder();
  readonly #runs: { path: string; offsets: Float64Array }[] = [];
  readonly #pending = new Int32Array(ROW_MASK + 1);
  #batches: PairBatch[] = [];
  #partitions: Int32Array[] = [];
  #bytes = 0;

  constructor(private readonly task: MapTask) {}

  write(partition: number, key: unknown, value: unknown): void {
    this.#pending[this.#builder.length] = partition;
    this.#builder.push(key, value);
    if (this.#builder.full) this.#nextBatch();
  }

  commit(): number {
    if (this.#builder.length > 0) this.#seal();
    const runs = this.#runs, held = this.#takeOrdered();
    // Runs are in partition order already, so merging them moves bytes and decodes nothing.
    return writeIndexed(this.task, function* (partition) {
      for (const { path, offsets } of runs) {
        yield* readFileRange(path, offsets[partition], offsets[partition + 1] - offsets[partition]);
      }
      yield* held(partition);
    });
  }

  #nextBatch(): void {
    this.#seal();
    if (this.#bytes > this.task.memoryBytes) this.task.timed(() => this.#spill());
  }

  #seal(): void {
    const batch = this.#builder.finish();
    this.#batches.push(batch);
    this.#partitions.push(this.#pending.slice(0, batch.length));
    this.#bytes += batch.bytes + INDEX_BYTES * batch.length;
    this.task.countMemory(this.#bytes);
  }

  #spill(): void {
    const { numPartitions } = this.task, path = this.task.scratchPath();
    const offsets = writePartitions(path, numPartitions, this.#takeOrdered());
    this.#runs.push({ path, offsets });
    this.task.countSpill(offsets[numPartitions]);
  }

  /** Empties the buffer, and gives a function for each partition's frames. */
  #takeOrdered(): (partition: number) => Iterable<Uint8Array> {
    const task = this.task, batches = this.#batches;
    const { order, starts } = orderByPartition(this.#partitions, task.numPartitions);
    this.#batches = [];
    this.#partitions = [];
    this.#bytes = 0;
    return function* (partition) {
      const end = starts[partition + 1];
      if (starts[partition] === end) return;
      const builder = task.createBuilder(partition);
      for (let i = starts[partition]; i < end; i++) {
        const batch = batches[order[i] >>> ROW_BITS], row = order[i] & ROW_MASK;
        builder.push(batch.key(row), batch.value(row));
        if (builder.full || i === end - 1) yield builder.toFrame();
      }
    };
  }
}

/** A stable counting sort of the rows of batches by their partitions. */
function orderByPartition(partitions: Int32Array[], count: number): { order: Int32Array; starts: Int32Array } {
  const starts = new Int32Array(count + 1);
  for (const batch of partitions) for (let row = 0; row < batch.length; row++) starts[batch[row] + 1]++;
  for (let partition = 0; partition < count; partition++) starts[partition + 1] += starts[partition];
  const order = new Int32Array(starts[count]), next = starts.slice();
  partitions.forEach((batch, index) => {
    for (let row = 0; row < batch.length; row++) order[next[batch[row]]++] = index << ROW_BITS | row;
  });
  return { order, starts };
}

/** Buffers, orders by partition, spills runs, and merges them into one indexed file. */
export const sortShuffle: ShuffleManager<number> = {
  name: "sort",
  createWriter: (task) => new SortWriter(task),
  read: readIndexed,
};
