import { getHeapStatistics } from "node:v8";
import { describe } from "../core/describe.ts";
import { KindlingError } from "../core/errors.ts";
import { estimateSize } from "../serde/size.ts";
import { FIRST, type RowList, SECOND } from "./sorting/row_list.ts";

/** V8 can't grow an array much further. */
const MAX_GROUP_LENGTH = 100_000_000;
/** The rest of the heap is for growing the group's array, and for the user's function. */
const GROUP_HEAP_SHARE = 0.4;

type Group = [key: unknown, values: unknown[]];

/** Gathers sorted rows into groups. A group must fit the heap, so one that won't is refused by its key. */
class Grouper {
  #group: Group | undefined;
  #first: unknown[] = [];
  #second: unknown[] = [];
  #bytes = 0;

  constructor(private readonly twoInputs: boolean) {}

  /** The groups that end in `list`. */
  take(list: RowList): Group[] {
    const finished: Group[] = [], { marks, length } = list;
    for (let start = 0, end; start < length; start = end) {
      const side = marks[start] & SECOND;
      for (end = start + 1; end < length && marks[end] === side;) end++;
      if (marks[start] & FIRST) {
        if (this.#group) finished.push(this.#group);
        this.#open(list.key(start));
      } else if (start === 0) this.#check(list, end);
      const values = side ? this.#second : this.#first;
      for (let at = start; at < end; at++) values.push(list.value(at));
    }
    return finished;
  }

  /** The last group, if there is one. */
  end(): Group[] {
    return this.#group ? [this.#group] : [];
  }

  #open(key: unknown): void {
    this.#first = [];
    this.#group = [key, this.twoInputs ? [this.#first, this.#second = []] : this.#first];
    this.#bytes = 0;
  }

  #check(list: RowList, rows: number): void {
    this.#bytes += rows * estimateSize(list.value(0));
    const length = this.#first.length + this.#second.length;
    if (
      length < MAX_GROUP_LENGTH && this.#bytes < (heapLimit ??= getHeapStatistics().heap_size_limit) * GROUP_HEAP_SHARE
    ) {
      return;
    }
    throw new KindlingError(
      `The group of the key ${describe(this.#group![0])} is too large for an executor's heap: it has over ${length} ` +
        "values. Use reduceByKey, aggregateByKey or join, which never hold a whole group, or raise executorMemory.",
    );
  }
}

let heapLimit: number | undefined;

/** `[key, values]` for each key of sorted rows; with two inputs, `[key, [firstValues, secondValues]]`. */
export function* groupSorted(lists: Iterable<RowList>, twoInputs: boolean): Generator<unknown[]> {
  const grouper = new Grouper(twoInputs);
  for (const list of lists) yield grouper.take(list);
  yield grouper.end();
}
