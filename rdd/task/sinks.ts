/**
 * The ends of generated loops.
 * @module
 */
import type { Partitioner } from "../../core/partitioner.ts";
import { type Batch, isPairBatch } from "../../serde/batch.ts";
import { BatchBuilder } from "../../serde/batch_builder.ts";
import type { Combiner } from "../../shuffle/combiner.ts";
import type { ShuffleWriter } from "../../shuffle/manager.ts";
import type { Sorter } from "../../shuffle/sorting/sorter.ts";
import type { Callable, Sink, SinkCode } from "./loop.ts";

const ADD: SinkCode = { name: "add", each: "sink.add(x);" };

/** Gives each record to `target.add`, and batches to `target.addBatch` if it has one. */
export function recordSink(label: string, target: { add(record: unknown): void; addBatch?(batch: Batch): void }): Sink {
  return {
    code: ADD,
    label,
    state: target,
    takeBatch: target.addBatch && ((batch) => (target.addBatch!(batch), true)),
  };
}

const BUILD: SinkCode = {
  name: "build",
  before: "const builder = sink.builder;",
  each: "builder.push(x); if (builder.full) sink.flush();",
};
const BUILD_SOME: SinkCode = { ...BUILD, name: "build some", each: `${BUILD.each} if (--sink.wanted === 0) return;` };

/** Smaller batches are rebuilt into larger ones. */
const WORTH_KEEPING_ROWS = 256;

/** Copies records into batches. Call `flush` at the end. */
export class BatchSink implements Sink {
  readonly code: SinkCode;
  readonly state: object = this;
  readonly builder: BatchBuilder;
  wanted: number;

  /** With a `limit`, it stops the loop at that many records. */
  constructor(readonly label: string, rows: number, private readonly emit: (batch: Batch) => void, limit?: number) {
    this.code = limit === undefined ? BUILD : BUILD_SOME;
    this.builder = new BatchBuilder(rows);
    this.wanted = limit ?? -1;
  }

  isDone(): boolean {
    return this.wanted === 0;
  }

  takeBatch(batch: Batch): boolean {
    if (this.wanted >= 0 || batch.length < WORTH_KEEPING_ROWS) return false;
    this.flush();
    this.emit(batch);
    return true;
  }

  /** Emits the records that have not been yet. */
  flush(): void {
    if (this.builder.length > 0) this.emit(this.builder.finish());
  }
}

const COUNT: SinkCode = { name: "count", before: "let count = 0;", each: "count++;", after: "sink.count += count;" };

/** Counts records. */
export function countSink(label: string, state: { count: number }): Sink {
  return { code: COUNT, label, state, takeBatch: (batch) => (state.count += batch.length, true) };
}

const KEEP_NEXT = `cell[0] = typeof next === "object" && next === x ? retain(next) : next;`;

/** While the running value is a number it stays in `total`, which V8 can keep in a register. */
const FOLD: SinkCode = {
  name: "fold",
  before: `let cell = sink.cell; if (cell === undefined && sink.zero) cell = sink.cell = [sink.zero[0]];
    let numeric = typeof cell?.[0] === "number", total = numeric ? +cell[0] : 0;`,
  each: `if (cell === undefined) cell = sink.cell = [retain(x)]; else { const next = g0(cell[0], x); ${KEEP_NEXT} }`,
  usual: {
    when: "numeric",
    each: `const next = g0(numeric ? total : cell[0], x);
      if (numeric && typeof next === "number") total = next; else { numeric = false; ${KEEP_NEXT} }`,
  },
  after: "if (numeric) cell[0] = total;",
};

/** Folds records with `fn`, from `zero` or else the first record. `cell` is left unset if no chunk came. */
export function foldSink(label: string, fn: Callable, state: { zero?: [unknown]; cell?: [unknown] }): Sink {
  return { code: FOLD, label, fns: [fn], state };
}

const SORT: SinkCode = { name: "sort", pairs: true, each: "sink.add(key, value);" };

/** Gives pairs to a sorter. */
export function sorterSink(label: string, sorter: Sorter): Sink {
  return {
    code: SORT,
    label,
    state: sorter,
    takeBatch: (batch) => isPairBatch(batch) && (sorter.addBatch(batch), true),
  };
}

/** Where a map task's pairs go. */
export interface ShuffleOutput {
  readonly writer: ShuffleWriter;
  readonly partitioner: Pick<Partitioner, "getPartition">;
}

const WRITE: SinkCode = {
  name: "write",
  pairs: true,
  before: "const { writer, partitioner } = sink;",
  each: "writer.write(partitioner.getPartition(key), key, value);",
};

/** Writes pairs to a shuffle. */
export function shuffleSink(label: string, output: ShuffleOutput): Sink {
  return { code: WRITE, label, state: output };
}

function combineCode(name: string, first: string): SinkCode {
  return {
    name,
    pairs: true,
    before: "const table = sink.table, values = sink.values ??= [];",
    each: `let slot = -1;
      if (sink.passing) sink.pass(key, value);
      else if ((slot = table.intern(key)) < 0) { const first = ${first}; values.push(first); sink.keep(key, first); }
      else values[slot] = g0(values[slot], retain(value));
      if (--sink.untilCheck === 0) sink.check(slot);`,
  };
}

// A merge function may keep any part of a value, and the function upstream may reuse it, so each is copied.
const COMBINE = combineCode("combine", "retain(value)");
const COMBINE_CREATING = combineCode("combine creating", "retainCombined(g1(value))");

/** Combines pairs in a table. Without `create`, a key's first value is its combined value. */
export function combineSink(label: string, combiner: Combiner, merge: Callable, create?: Callable): Sink {
  return { code: create ? COMBINE_CREATING : COMBINE, label, fns: [merge, create], state: combiner };
}
