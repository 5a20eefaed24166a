import { compile, Recent } from "../core/compile.ts";
import { fieldsGuard, quoted } from "../core/fields.ts";
import { classIdOf } from "./classes.ts";
import { encodeGraph } from "./graph.ts";
import { BytesLane, ConstantLane, type Lane, type Meter, NumberLane, StringLane } from "./lanes.ts";
import { type BytesKind, type Leaf, type SequenceKind, type Shape, TYPED_ARRAYS } from "./shape.ts";

/** Thrown for a value that columns don't suit: a cycle, a deep tree or a sparse array. */
export const UNFIT: unique symbol = Symbol("unfit for columns");

const MAX_DEPTH = 16;
const MAX_COLUMNS = 2048;
const MAX_TUPLE_LENGTH = 16;
const MAX_FIELDS = 256;
const MAX_OBJECT_SHAPES = 8;

const TYPED_ARRAY_KINDS = new Map<object, BytesKind>(
  Object.entries(TYPED_ARRAYS).map(([name, type]) => [type.prototype, name as BytesKind]),
);

/** Takes values of any kind, copies them into a lane for each kind, and remembers their order. */
export class Column {
  #numbers: NumberLane | undefined;
  #booleans: NumberLane | undefined;
  #strings: StringLane | undefined;
  #tuples: TupleLane | undefined;
  #lists: SequenceLane | undefined;
  #objects: ObjectLane[] = [];
  #others: Map<string, Lane> | undefined;
  #current: Lane | undefined;
  /** Each finished run of one kind: its lane, and that lane's length at the run's end. */
  #runLanes: Lane[] = [];
  #runEnds: number[] = [];

  constructor(protected readonly meter: Meter, private readonly depth: number) {
    if (depth > MAX_DEPTH || ++meter.columns > MAX_COLUMNS) throw UNFIT;
  }

  /** Adds a copy of `value`. Kept small, so that generated loops inline it. */
  push(value: unknown): void {
    if (typeof value === "number" && this.#numbers !== undefined && this.#current === this.#numbers) {
      this.#numbers.push(value);
    } else if (typeof value === "string" && this.#strings !== undefined && this.#current === this.#strings) {
      this.#strings.push(value);
    } else this.pushAny(value);
  }

  /** Appends the column's data to `leaves`, empties the column, and gives its layout. */
  freeze(leaves: Leaf[]): Shape {
    this.#enter(undefined);
    const runLanes = this.#runLanes, runEnds = this.#runEnds;
    this.#runLanes = [];
    this.#runEnds = [];
    if (this.#objects.length > 1) this.#objects = this.#objects.filter((lane) => lane.length > 0);
    if (runLanes.length <= 1) return runLanes[0]?.freeze(leaves) ?? ["undefined"];

    const lanes = [...new Set(runLanes)].sort((a, b) => a.kind < b.kind ? -1 : 1);
    const length = lanes.reduce((sum, lane) => sum + lane.length, 0);
    const tags = new Uint8Array(length), slots = new Int32Array(length), next = lanes.map(() => 0);
    for (let run = 0, row = 0; run < runLanes.length; run++) {
      const tag = lanes.indexOf(runLanes[run]);
      for (; next[tag] < runEnds[run]; row++) {
        tags[row] = tag;
        slots[row] = next[tag]++;
      }
    }
    leaves.push(tags, slots);
    return ["union", lanes.map((lane) => lane.freeze(leaves))];
  }

  protected pushAny(value: unknown): void {
    if (typeof value === "object") {
      if (value === null) this.#other("null", constants).length++;
      else if (isPlainArray(value)) this.#pushArray(value);
      else this.#pushObject(value);
    } else if (typeof value === "boolean") {
      this.#enter(this.#booleans ??= new NumberLane("boolean")).push(value ? 1 : 0);
    } else if (typeof value === "number") this.#enter(this.#numbers ??= new NumberLane("number")).push(value);
    else if (typeof value === "string") this.#enter(this.#strings ??= new StringLane("string", this.meter)).push(value);
    else if (typeof value === "undefined") this.#other("undefined", constants).length++;
    else if (typeof value === "bigint") this.#other("bigint", strings).push(String(value));
    else this.pushGraph(value);
  }

  /** Adds a value whole, in the encoding that keeps anything or refuses it by name. */
  protected pushGraph(value: unknown): void {
    this.#other("graph", bytes).push(encodeGraph(value));
  }

  /** Forgets every lane, as they may hold part of a value. */
  protected clear(): void {
    this.#numbers = this.#booleans = undefined;
    this.#strings = this.#others = undefined;
    this.#tuples = this.#lists = undefined;
    this.#objects = [];
  }

  #pushArray(array: unknown[]): void {
    if (this.#tuples === undefined && this.#lists === undefined && looksLikeTuple(array)) {
      this.#tuples = new TupleLane(this.#columns(array.length), this.meter);
    }
    if (this.#tuples !== undefined && this.#tuples.columns.length === array.length) {
      this.#enter(this.#tuples).push(array);
    } else this.#enter(this.#lists ??= new SequenceLane("list", this.#columns(1), this.meter)).pushArray(array);
  }

  #pushObject(object: object): void {
    const lanes = this.#objects;
    for (let i = 0; i < lanes.length; i++) if (lanes[i].pushIfFits(object)) return void this.#enter(lanes[i]);
    const prototype = Object.getPrototypeOf(object);
    if (prototype === Date.prototype) return this.#other("date", numbers).push((object as Date).getTime());
    if (prototype === Map.prototype) return this.#sequence("map", 2).pushEntries(object as Map<unknown, unknown>);
    if (prototype === Set.prototype) return this.#sequence("set", 1).pushArray([...object as Set<unknown>]);
    const typedArray = TYPED_ARRAY_KINDS.get(prototype);
    if (typedArray) {
      const { buffer, byteOffset, byteLength } = object as Uint8Array;
      return this.#other(typedArray, bytes).push(new Uint8Array(buffer, byteOffset, byteLength));
    }

    const keys = Object.keys(object), plain = prototype === Object.prototype;
    const classId = plain ? null : fieldsAreAll(object, prototype, keys) ? classIdOf(prototype) : undefined;
    if (classId !== undefined && lanes.length < MAX_OBJECT_SHAPES && keys.length <= MAX_FIELDS) {
      const lane = new ObjectLane(prototype, classId, keys, this.#columns(keys.length), this.meter);
      lanes.push(lane);
      this.#enter(lane).pushIfFits(object);
    } else if (plain) this.#sequence("dict", 2).pushEntries(Object.entries(object));
    else if (this.depth > 0) throw UNFIT; // It may refer back to the record, so the two are encoded together.
    else this.pushGraph(object);
  }

  #columns(count: number): Column[] {
    return Array.from({ length: count }, () => new Column(this.meter, this.depth + 1));
  }

  #sequence(kind: SequenceKind, width: number): SequenceLane {
    return this.#other(kind, () => new SequenceLane(kind, this.#columns(width), this.meter));
  }

  #other<K extends string, L extends Lane>(kind: K, create: (kind: K, meter: Meter) => L): L {
    if (this.#current?.kind === kind) return this.#current as L;
    let lane = (this.#others ??= new Map()).get(kind);
    if (!lane) this.#others.set(kind, lane = create(kind, this.meter));
    return this.#enter(lane as L);
  }

  #enter<L extends Lane | undefined>(lane: L): L {
    const current = this.#current;
    if (current !== lane) {
      if (current !== undefined) {
        this.#runLanes.push(current);
        this.#runEnds.push(current.length);
      }
      this.#current = lane;
    }
    return lane;
  }
}

const constants = (kind: "null" | "undefined"): ConstantLane => new ConstantLane(kind);
const numbers = (kind: "date"): NumberLane => new NumberLane(kind);
const strings = (kind: "bigint", meter: Meter): StringLane => new StringLane(kind, meter);
const bytes = (kind: BytesKind, meter: Meter): BytesLane => new BytesLane(kind, meter);

/** Pairs, and short arrays of mixed types, get a column for each position. Other arrays are lists. */
function looksLikeTuple(array: unknown[]): boolean {
  return array.length === 2 ||
    (array.length <= MAX_TUPLE_LENGTH && array.some((item) => typeof item !== typeof array[0]));
}

/** Whether assigning `keys` to a new object of this prototype rebuilds `object`. */
export function fieldsAreAll(object: object, prototype: object | null, keys: string[]): boolean {
  if (prototype === null || Object.prototype.toString.call(object) !== "[object Object]") return false;
  return !keys.some((key) => key in prototype);
}

/** Whether `value` is an array whose items are all there is to it. A regular expression's match has more. */
export function isPlainArray(value: object): value is unknown[] {
  return Array.isArray(value) && value.constructor === Array && (value as RegExpMatchArray).input === undefined;
}

/** Reads an item, and tells a hole from `undefined`. */
function itemAt(array: unknown[], index: number): unknown {
  const item = array[index];
  if (item === undefined && !(index in array)) throw UNFIT;
  return item;
}

/** A loop of its own, since V8 boxes the numbers of any array that is read where arrays of objects have been. */
function pushNumbers(array: unknown[], items: Column): void {
  for (let i = 0; i < array.length; i++) {
    const item = array[i];
    if (typeof item === "number") items.push(item);
    else items.push(itemAt(array, i));
  }
}

/** Arrays of one length, a column for each position. */
class TupleLane implements Lane {
  readonly kind = "tuple";
  length = 0;

  constructor(readonly columns: Column[], private readonly meter: Meter) {}

  push(array: unknown[]): void {
    const columns = this.columns;
    for (let i = 0; i < columns.length; i++) columns[i].push(itemAt(array, i));
    this.meter.bytes += 8 * columns.length;
    this.length++;
  }

  freeze(leaves: Leaf[]): Shape {
    this.length = 0;
    return ["tuple", this.columns.map((column) => column.freeze(leaves))];
  }
}

/** Collections of any length, whose items, or keys and values, share columns. */
class SequenceLane implements Lane {
  #offsets = [0];

  constructor(readonly kind: SequenceKind, private readonly columns: Column[], private readonly meter: Meter) {}

  get length(): number {
    return this.#offsets.length - 1;
  }

  pushArray(array: unknown[]): void {
    const items = this.columns[0];
    if (typeof array.at(0) === "number") pushNumbers(array, items);
    else for (let i = 0; i < array.length; i++) items.push(itemAt(array, i));
    this.#close(array.length);
  }

  pushEntries(entries: Iterable<[unknown, unknown]>): void {
    let count = 0;
    for (const entry of entries) {
      this.columns[0].push(entry[0]);
      this.columns[1].push(entry[1]);
      count++;
    }
    this.#close(count);
  }

  freeze(leaves: Leaf[]): Shape {
    const offsets = this.#offsets, size = offsets[1];
    this.#offsets = [0];
    // A lone row says nothing of the next batch's length, and every new shape costs a compile.
    const fixed = this.kind === "list" && offsets.length > 8 && size <= MAX_TUPLE_LENGTH &&
      offsets.every((offset, row) => offset === row * size);
    if (fixed) return ["fixed", size, this.columns[0].freeze(leaves)];
    leaves.push(new Int32Array(offsets));
    return ["sequence", this.kind, this.columns.map((column) => column.freeze(leaves))];
  }

  #close(count: number): void {
    this.#offsets.push(this.#offsets[this.length] + count);
    this.meter.bytes += 8 * count * this.columns.length;
  }
}

type PushFields = (object: object, prototype: object, columns: Column[]) => boolean;

/** For each prototype and list of keys, a function that pushes the fields of an object that has just those. */
const pushers = new WeakMap<object, Recent<PushFields>>();

function pusherFor(prototype: object, keys: string[]): PushFields {
  if (!pushers.has(prototype)) pushers.set(prototype, new Recent());
  return pushers.get(prototype)!.get(
    JSON.stringify(keys),
    () =>
      compile(
        "fields",
        {},
        `return (object, prototype, columns) => {
      ${fieldsGuard("object", "prototype", keys, "false")}
      ${keys.map((key, n) => `columns[${n}].push(object[${quoted(key)}]);`).join(" ")}
      return true;
    };`,
      ),
  );
}

/** Objects of one prototype with the same keys in the same order, a column for each key. */
class ObjectLane implements Lane {
  readonly kind: string;
  length = 0;
  readonly #pushFields: PushFields;

  constructor(
    private readonly prototype: object,
    private readonly classId: string | null,
    private readonly keys: string[],
    private readonly columns: Column[],
    private readonly meter: Meter,
  ) {
    this.kind = `object ${classId} ${keys}`;
    this.#pushFields = pusherFor(prototype, keys);
  }

  pushIfFits(object: object): boolean {
    if (!this.#pushFields(object, this.prototype, this.columns)) return false;
    this.meter.bytes += 8 * this.columns.length;
    this.length++;
    return true;
  }

  freeze(leaves: Leaf[]): Shape {
    this.length = 0;
    return ["object", this.classId, this.keys, this.columns.map((column) => column.freeze(leaves))];
  }
}
