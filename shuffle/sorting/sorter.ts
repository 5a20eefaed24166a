import type { PairBatch } from "../../serde/batch.ts";
import { PairBuilder } from "../../serde/batch_builder.ts";
import type { Reservation } from "../../storage/memory_budget.ts";
import { SpillFile } from "../../storage/spill.ts";
import type { TaskScope } from "../../storage/task_scope.ts";
import { MAX_BATCHES, sortBatches } from "./batch_sort.ts";
import { type KeyOrder, SORT_BYTES } from "./key_sort.ts";
import { mergeRuns, type Run } from "./merge.ts";
import { type RowList, SECOND } from "./row_list.ts";

/** A larger table of keys misses the cache as often as what it spares. */
const MOST_TABLE_BYTES = 16 * 1024 * 1024;
/** About what reading one run holds. */
const RUN_BYTES = 1024 * 1024;
const [LEAST_FAN_IN, MOST_FAN_IN] = [8, 128];

interface SpilledRun extends Run {
  readonly batches: SpillFile<PairBatch>;
}

/**
 * Sorts pairs by key inside the memory budget, spilling sorted runs and merging them. It is stable, and gives the
 * same order wherever it spilled. Sorting, grouping, joining and spilled aggregation all stand on it.
 */
export class Sorter {
  readonly #builder: PairBuilder;
  readonly #memory: Reservation;
  #runs: SpilledRun[] = [];
  #batches: PairBatch[] = [];
  #bytes = 0;
  #runBytes = RUN_BYTES;
  /** The first batch in memory that belongs to the second input. */
  #secondFrom = Infinity;

  constructor(private readonly scope: TaskScope, private readonly order: KeyOrder) {
    this.#builder = new PairBuilder(scope.batchRows);
    this.#memory = scope.reserve();
  }

  /** Copies a pair in. */
  add(key: unknown, value: unknown): void {
    this.#builder.push(key, value);
    if (this.#builder.full) this.#seal();
  }

  /** Takes a whole batch, with no copying. */
  addBatch(batch: PairBatch): void {
    this.#seal();
    this.#batches.push(batch);
    this.#bytes += batch.bytes + SORT_BYTES * batch.length;
    // A large record is held as it is read, as a frame and as a batch.
    this.#runBytes = Math.max(this.#runBytes, 3 * batch.bytes);
    if (!this.#memory.resize(this.#bytes) || this.#batches.length === MAX_BATCHES) this.spill();
  }

  /** Marks what is added from now on as {@link SECOND}. Within a key, those rows come after the others. */
  startSecondInput(): void {
    this.#seal();
    this.#secondFrom = this.#batches.length;
  }

  /** Writes what is in memory as a run. */
  spill(): void {
    this.#seal();
    if (this.#batches.length > 0) this.#runs.push(...this.#write(this.#takeSorted()));
  }

  /** Every pair in order. Each list is valid until the next is asked for. `grouping` is a hint for {@link sortBatches}. */
  *sorted(grouping = false): Generator<RowList> {
    this.#seal();
    if (this.#runs.length === 0) return yield* this.#takeSorted(grouping);
    this.spill();
    const room = this.scope.budget.limit / 4;
    const fanIn = Math.min(MOST_FAN_IN, Math.max(LEAST_FAN_IN, Math.floor(room / this.#runBytes)));
    this.#memory.resize(Math.min(room, this.#runs.length * this.#runBytes));
    while (this.#runs.length > fanIn) this.#mergePass(fanIn);
    yield* mergeRuns(this.#runs, this.order);
    for (const run of this.#runs.splice(0)) run.batches.remove();
    this.#memory.resize(0);
  }

  #seal(): void {
    if (this.#builder.length > 0) this.addBatch(this.#builder.finish());
  }

  *#takeSorted(grouping = false): Generator<RowList> {
    const batches = this.#batches, secondFrom = this.#secondFrom;
    this.#batches = [];
    this.#bytes = 0;
    if (secondFrom !== Infinity) this.#secondFrom = 0;

    const tableBytes = Math.min(MOST_TABLE_BYTES, this.scope.budget.guaranteed);
    yield* sortBatches(batches, this.order, { secondFrom, tableBytes, grouping });
    this.#memory.resize(0);
  }

  /** Merges neighbours, which keeps equal keys in their order, until few enough runs are left or all were merged. */
  #mergePass(fanIn: number): void {
    const waiting = this.#runs, merged: SpilledRun[] = [];
    while (waiting.length > 0 && merged.length + waiting.length > fanIn) {
      const group = waiting.splice(0, fanIn);
      merged.push(...this.#write(mergeRuns(group, this.order)));
      for (const run of group) run.batches.remove();
    }
    this.#runs = [...merged, ...waiting];
  }

  /** Writes sorted rows as a run for each input that they came from. */
  #write(lists: Iterable<RowList>): SpilledRun[] {
    const outputs = [0, SECOND].map((marks) => ({
      marks,
      builder: new PairBuilder(this.scope.batchRows),
      batches: undefined as SpillFile<PairBatch> | undefined,
    }));
    const flush = (output: typeof outputs[0]): void =>
      (output.batches ??= new SpillFile(this.scope)).add(output.builder.finish());
    for (const list of lists) {
      for (let at = 0; at < list.length; at++) {
        const output = outputs[list.marks[at] & SECOND ? 1 : 0];
        output.builder.push(list.key(at), list.value(at));
        if (output.builder.full) flush(output);
      }
    }
    for (const output of outputs) if (output.builder.length > 0) flush(output);
    return outputs.flatMap(({ marks, batches }) => batches ? [{ marks, batches }] : []);
  }
}
