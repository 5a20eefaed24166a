import { type PairBatch, Rows } from "../serde/batch.ts";
import { PairBuilder } from "../serde/batch_builder.ts";
import { SpillableBuffer } from "../storage/spill.ts";
import type { TaskScope } from "../storage/task_scope.ts";
import { FIRST, LIST_ROWS, RowList, SECOND } from "./sorting/row_list.ts";

/** Which records a join gives. */
export interface JoinKind {
  /** Every pairing of a key's left and right values. */
  readonly matched: boolean;
  /** Left records whose key the right lacks. */
  readonly leftOnly: boolean;
  /** Right records whose key the left lacks. */
  readonly rightOnly: boolean;
}

/** Joined records as references to their two rows. Each is built when read, so a repeated value is always fresh. */
class JoinedRows extends Rows {
  length = 0;
  readonly #lefts: (PairBatch | null)[] = [];
  readonly #rights: (PairBatch | null)[] = [];
  readonly #leftRows: number[] = [];
  readonly #rightRows: number[] = [];

  push(left: PairBatch | null, leftRow: number, right: PairBatch | null, rightRow: number): void {
    const at = this.length++;
    this.#lefts[at] = left;
    this.#leftRows[at] = leftRow;
    this.#rights[at] = right;
    this.#rightRows[at] = rightRow;
  }

  get(at: number): unknown {
    const left = this.#lefts[at], leftRow = this.#leftRows[at];
    const right = this.#rights[at], rightRow = this.#rightRows[at];
    const key = left !== null ? left.key(leftRow) : right!.key(rightRow);
    return [key, [left !== null ? left.value(leftRow) : null, right !== null ? right.value(rightRow) : null]];
  }
}

/** One key's right rows: as references while they are few, and past that in a buffer that can spill. */
class RightRows {
  readonly few = new RowList();
  #many: SpillableBuffer<PairBatch> | undefined;
  #bytes = 0;

  constructor(private readonly scope: TaskScope) {}

  get isMany(): boolean {
    return this.#many !== undefined;
  }

  add(batch: PairBatch, row: number): void {
    const few = this.few;
    // A reference keeps its whole batch alive.
    if (few.length === 0 || few.batches[few.length - 1] !== batch) this.#bytes += batch.bytes;
    few.push(batch, row, 0);
    if (few.length === LIST_ROWS || (few.length > 16 && this.#bytes > this.scope.budget.guaranteed)) this.#store();
  }

  /** Every row, once {@link isMany}. */
  batches(): Iterable<PairBatch> {
    this.#store();
    return this.#many!;
  }

  clear(): void {
    this.few.length = this.#bytes = 0;
    this.#many?.clear();
    this.#many = undefined;
  }

  #store(): void {
    const few = this.few, many = this.#many ??= new SpillableBuffer(this.scope);
    if (few.length === 0) return;
    const builder = new PairBuilder(this.scope.batchRows);
    for (let at = 0; at < few.length; at++) {
      builder.push(few.key(at), few.value(at));
      if (builder.full || at === few.length - 1) many.add(builder.finish());
    }
    few.length = this.#bytes = 0;
  }
}

/** Joins rows sorted by key, in which a key's right rows come first and its left rows are marked `SECOND`. */
class MergeJoin {
  readonly #out = new JoinedRows();
  readonly #rights: RightRows;
  #hasLeft = false;

  constructor(private readonly kind: JoinKind, scope: TaskScope) {
    this.#rights = new RightRows(scope);
  }

  *run(lists: Iterable<RowList>): Generator<Rows> {
    const out = this.#out;
    for (const list of lists) {
      for (let at = 0; at < list.length;) {
        at = this.#scan(list, at);
        if (out.length > 0) yield out;
        out.length = 0;
        if (at < list.length && this.#rights.isMany) {
          if (list.marks[at] & FIRST) yield* this.#endHotKey();
          else if (list.marks[at] & SECOND) yield* this.#pairWithMany(list.batches[at], list.rows[at++]);
        }
      }
    }
    if (this.#rights.isMany) yield* this.#endHotKey();
    this.#endKey();
    yield out;
  }

  /** Joins rows until the output is full or a hot key needs streaming, and gives where it stopped. */
  #scan(list: RowList, at: number): number {
    const out = this.#out, rights = this.#rights, { matched, leftOnly } = this.kind;
    for (; at < list.length && out.length < LIST_ROWS; at++) {
      const marks = list.marks[at], batch = list.batches[at], row = list.rows[at];
      if (marks !== 0 && rights.isMany) break;
      if (marks & FIRST) this.#endKey();
      if (!(marks & SECOND)) rights.add(batch, row);
      else {
        this.#hasLeft = true;
        if (rights.few.length === 0) {
          if (leftOnly) out.push(batch, row, null, 0);
        } else if (matched) this.#pairWithFew(batch, row);
      }
    }
    return at;
  }

  #endKey(): void {
    if (!this.#hasLeft && this.kind.rightOnly) this.#pairWithFew(null, 0);
    this.#rights.clear();
    this.#hasLeft = false;
  }

  *#endHotKey(): Generator<Rows> {
    if (!this.#hasLeft && this.kind.rightOnly) yield* this.#pairWithMany(null, 0);
    this.#rights.clear();
  }

  #pairWithFew(left: PairBatch | null, row: number): void {
    const few = this.#rights.few;
    for (let at = 0; at < few.length; at++) this.#out.push(left, row, few.batches[at], few.rows[at]);
  }

  *#pairWithMany(left: PairBatch | null, leftRow: number): Generator<Rows> {
    this.#hasLeft = true;
    if (!this.kind.matched) return;
    for (const batch of this.#rights.batches()) {
      for (let row = 0; row < batch.length; row++) this.#out.push(left, leftRow, batch, row);
      yield this.#out;
      this.#out.length = 0;
    }
  }
}

/**
 * `[key, [left, right]]` from a sorter whose first input was the right side. Neither side of a key is held whole:
 * left rows stream past the right ones, which are read again from a spillable buffer if they are many.
 */
export function joinSorted(lists: Iterable<RowList>, kind: JoinKind, scope: TaskScope): Iterable<Rows> {
  return new MergeJoin(kind, scope).run(lists);
}
