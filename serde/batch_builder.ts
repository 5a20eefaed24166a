import { Batch, MAX_BATCH_ROWS, type PairBatch } from "./batch.ts";
import { Column, UNFIT } from "./column.ts";
import type { Meter } from "./lanes.ts";
import type { Leaf, Shape } from "./shape.ts";

/** A batch is full at about this size, however few its records. V8 maps fresh pages for a string past 128 KiB. */
const FULL_BYTES = 112 * 1024;

/** A top-level column. From a record that columns don't suit to the end of the batch, it stores objects whole. */
class RootColumn extends Column {
  #whole = false;

  constructor(private readonly builder: { readonly length: number }, meter: Meter) {
    super(meter, 0);
  }

  override freeze(leaves: Leaf[]): Shape {
    this.#whole = false;
    return super.freeze(leaves);
  }

  protected override pushAny(value: unknown): void {
    if (this.#whole && typeof value === "object") return this.pushGraph(value);
    try {
      super.pushAny(value);
    } catch (error) {
      if (error !== UNFIT) throw error;
      this.#restart();
      this.pushGraph(value);
    }
  }

  /** Drops the part of a record that was pushed, by reading the whole ones back into new lanes. */
  #restart(): void {
    const leaves: Leaf[] = [];
    const kept = new Batch(this.builder.length, JSON.stringify(this.freeze(leaves)), leaves);
    this.clear();
    this.meter.columns = 0;
    for (let row = 0; row < kept.length; row++) this.push(kept.get(row));
    this.#whole = true;
  }
}

/** What both builders share: the count, and the rule for when a batch is full. */
abstract class Builder {
  /** The records pushed since the last batch. */
  length = 0;
  protected readonly meter: Meter = { bytes: 0, columns: 0 };

  /** `rows` is the most records in a batch. */
  constructor(private readonly rows: number = MAX_BATCH_ROWS) {}

  /** Whether it is time to call `finish`. */
  get full(): boolean {
    return this.length >= this.rows || this.meter.bytes >= FULL_BYTES;
  }

  /** About the size of the records pushed since the last batch. */
  get bytes(): number {
    return this.meter.bytes + 32 * this.length;
  }

  protected take(shape: Shape, leaves: Leaf[]): Batch {
    const batch = new Batch(this.length, JSON.stringify(shape), leaves);
    this.length = this.meter.bytes = 0;
    return batch;
  }
}

/** Turns records into batches. It copies each record as it is pushed, so the caller may go on to change it. */
export class BatchBuilder extends Builder {
  readonly #records = new RootColumn(this, this.meter);

  /** Adds a record, or refuses by name one that is not data. */
  push(record: unknown): void {
    this.#records.push(record);
    this.length++;
  }

  /** Gives the records pushed so far, and starts a new batch. */
  finish(): Batch {
    const leaves: Leaf[] = [];
    return this.take(this.#records.freeze(leaves), leaves);
  }
}

/** A {@link BatchBuilder} for pairs, which takes the halves apart so that no pair need be allocated. */
export class PairBuilder extends Builder {
  readonly #keys = new RootColumn(this, this.meter);
  readonly #values = new RootColumn(this, this.meter);

  /** Adds a pair, or refuses by name one that is not data. */
  push(key: unknown, value: unknown): void {
    this.#keys.push(key);
    this.#values.push(value);
    this.length++;
  }

  /** Gives the pairs pushed so far, and starts a new batch. */
  finish(): PairBatch {
    const leaves: Leaf[] = [];
    return this.take(["tuple", [this.#keys.freeze(leaves), this.#values.freeze(leaves)]], leaves) as PairBatch;
  }
}

/** Copies `records` into batches of at most `rows`. */
export function* toBatches(records: Iterable<unknown>, rows?: number): Generator<Batch> {
  const builder = new BatchBuilder(rows);
  for (const record of records) {
    builder.push(record);
    if (builder.full) yield builder.finish();
  }
  if (builder.length > 0) yield builder.finish();
}
