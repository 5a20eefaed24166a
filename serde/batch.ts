import { compile, Recent } from "../core/compile.ts";
import { DamagedDataError } from "../core/errors.ts";
import { instanceMaker, objectLiteral } from "./fields.ts";
import { decodeGraph } from "./graph.ts";
import { type BytesKind, type Leaf, type SequenceKind, type Shape, TYPED_ARRAYS } from "./shape.ts";

/** The most records in a batch. Sorters rely on a row number fitting 12 bits. */
export const MAX_BATCH_ROWS = 4096;

/** Records that are read by position. Each read gives a fresh value, which the caller may change. */
export abstract class Rows<T = unknown> {
  /** The number of records. */
  abstract readonly length: number;
  /** The record at `row`. */
  abstract get(row: number): T;
}

/** Immutable records held in columns. */
export abstract class Batch<T = unknown> extends Rows<T> {
  /** About the memory that the batch holds. */
  readonly bytes: number;

  /** `shape` is a {@link Shape} as JSON. */
  constructor(readonly length: number, readonly shape: string, readonly leaves: readonly Leaf[]) {
    super();
    let bytes = 0;
    for (const leaf of leaves) {
      bytes += 128 + (typeof leaf === "string" ? leaf.length * (isLatin1(leaf) ? 1 : 2) : leaf.byteLength);
    }
    this.bytes = 128 + bytes;
  }

  /** Loads row `rows[i]` of `batches[i]` into the cache, from `start` while they have this shape. Gives the last i + 1. */
  abstract prefetch(batches: readonly Batch[], rows: readonly number[], start: number, end: number): number;
}

/** A batch of `[key, value]` records, whose halves can be read alone. */
export interface PairBatch<K = unknown, V = unknown> extends Batch<[K, V]> {
  /** The key at `row`. */
  key(row: number): K;
  /** The value at `row`. */
  value(row: number): V;
}

/** Whether every record of `batch` is a pair. */
export function isPairBatch(batch: Batch): batch is PairBatch {
  return "key" in batch;
}

/** Whether every character fits a byte. V8 answers at once for strings that it holds that way. */
function isLatin1(text: string): boolean {
  return !/[\u0100-\uffff]/.test(text);
}

type BatchClass = new (length: number, shape: string, leaves: readonly Leaf[]) => Batch;

const classes = new Recent<BatchClass>();

/** The batch whose columns are `leaves`, laid out as `shape`, which is JSON. */
export function createBatch(length: number, shape: string, leaves: readonly Leaf[]): Batch {
  const Reader = classes.get(shape, () => new ReaderSource().compile(JSON.parse(shape)));
  return new Reader(length, shape, leaves);
}

const SEQUENCES: Record<SequenceKind, (items: string[]) => [start: string, add: string]> = {
  list: ([item]) => ["new Array(end - start)", `out[i - start] = ${item}`],
  set: ([item]) => ["new Set()", `out.add(${item})`],
  map: ([key, value]) => ["new Map()", `out.set(${key}, ${value})`],
  dict: ([key, value]) => ["{}", `setOwn(out, ${key}, ${value})`],
};

/** Assigns a property, even one named `__proto__`. */
export function setOwn(target: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== "__proto__") target[key] = value;
  else Object.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true });
}

function bytesReader(kind: BytesKind): (bytes: Uint8Array, start: number, end: number) => unknown {
  if (kind === "graph") return (bytes, start, end) => decodeGraph(bytes.subarray(start, end));
  const Type: new (buffer: ArrayBuffer) => unknown = TYPED_ARRAYS[kind];
  return (bytes, start, end) => new Type(bytes.slice(start, end).buffer);
}

/** Writes a class for one shape. With its own literals, records come back packed and unboxed, or are never built. */
class ReaderSource {
  readonly #scope: Record<string, unknown> = { Batch, setOwn, loaded: new Int32Array(1) };
  /** Integer expressions that read each place where row `i` lies. Their sum is stored, or V8 would drop them. */
  readonly #probes: string[] = [];
  /** Above 0 inside a collection or a union, where `i` is no longer the row. */
  #nesting = 0;
  readonly #methods: string[] = [];
  #leaves = 0;
  #constants = 0;

  compile(shape: Shape): BatchClass {
    let accessors: string;
    if (shape[0] === "tuple" && shape[1].length === 2) {
      const [key, value] = shape[1].map((half) => this.#read(half));
      accessors = `key(i) { return ${key}; } value(i) { return ${value}; } get(i) { return [${key}, ${value}]; }`;
    } else accessors = `get(i) { return ${this.#read(shape)}; }`;
    const fields = Array.from({ length: this.#leaves }, (_, n) => `this.l${n} = leaves[${n}];`).join(" ");
    return compile(
      "batch",
      this.#scope,
      `return class extends Batch {
        constructor(length, shape, leaves) { super(length, shape, leaves); ${fields} }
        ${accessors}
        prefetch(batches, rows, at, end) {
          let sum = 0;
          for (let batch; at < end && (batch = batches[at]).constructor === this.constructor; at++) {
            const i = rows[at];
            ${this.#probes.map((probe) => `sum ^= ${probe.replaceAll("this.", "batch.")};`).join(" ")}
          }
          loaded[0] = sum;
          return at;
        }
        ${this.#methods.join("\n")}
      }`,
    );
  }

  /** An expression for the value at row `i`. */
  #read(shape: Shape): string {
    switch (shape[0]) {
      case "null":
        return "null";
      case "undefined":
        return "undefined";
      case "int32":
      case "float64":
        return this.#item();
      case "boolean":
        return `${this.#item()} === 1`;
      case "date":
        return `new Date(${this.#item()})`;
      case "string":
        return this.#text();
      case "bigint":
        return `BigInt(${this.#text()})`;
      case "bytes": {
        const offsets = this.#leaf();
        return `${this.#constant(bytesReader(shape[1]))}(${this.#leaf()}, ${offsets}[i], ${offsets}[i + 1])`;
      }
      case "tuple":
        return `[${shape[1].map((item) => this.#read(item)).join(", ")}]`;
      case "fixed": {
        const length = Number(shape[1]);
        const item = this.#method(`return ${this.#nested(shape[2])};`);
        return `[${Array.from({ length }, (_, n) => `${item}(i * ${length} + ${n})`).join(", ")}]`;
      }
      case "sequence": {
        const offsets = this.#leaf();
        const [start, add] = SEQUENCES[shape[1]](shape[2].map((column) => this.#nested(column)));
        return this.#method(`const start = ${offsets}[i], end = ${offsets}[i + 1], out = ${start};
          for (i = start; i < end; i++) ${add};
          return out;`) + "(i)";
      }
      case "object":
        return this.#object(shape[1], shape[2], shape[3]);
      case "union": {
        const [tags, slots] = [this.#leaf(), this.#leaf()];
        const cases = shape[1].map((variant, tag) => `case ${tag}: return ${this.#nested(variant)};`);
        return this.#method(`const tag = ${tags}[i]; i = ${slots}[i]; switch (tag) { ${cases.join(" ")} }`) + "(i)";
      }
      default:
        throw new DamagedDataError(`A batch has a column of the unknown kind ${JSON.stringify(shape[0])}`);
    }
  }

  #object(classId: string | null, keys: string[], columns: Shape[]): string {
    const values = columns.map((column) => this.#read(column));
    if (classId === null) return objectLiteral(keys, values);
    return `new (${this.#constant(instanceMaker(classId, keys))}())(${values})`;
  }

  #item(): string {
    return this.#probe(`${this.#leaf()}[i]`);
  }

  #text(): string {
    const offsets = this.#leaf(), text = this.#leaf();
    this.#probe(`${offsets}[i] < ${text}.length ? ${text}.charCodeAt(${offsets}[i]) : 0`);
    return `${text}.substring(${offsets}[i], ${offsets}[i + 1])`;
  }

  #probe(code: string): string {
    if (this.#nesting === 0) this.#probes.push(code);
    return code;
  }

  #nested(shape: Shape): string {
    this.#nesting++;
    const code = this.#read(shape);
    this.#nesting--;
    return code;
  }

  #leaf(): string {
    return `this.l${this.#leaves++}`;
  }

  #constant(value: unknown): string {
    const name = `c${this.#constants++}`;
    this.#scope[name] = value;
    return name;
  }

  #method(body: string): string {
    const name = `m${this.#methods.length}`;
    this.#methods.push(`${name}(i) { ${body} }`);
    return `this.${name}`;
  }
}
