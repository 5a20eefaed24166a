import { compile, Recent } from "../core/compile.ts";
import { DamagedDataError } from "../core/errors.ts";
import { objectLiteral, setOwn } from "../core/fields.ts";
import type { Batch } from "./batch.ts";
import { decodeGraph } from "./graph.ts";
import { instanceMaker } from "./instances.ts";
import { type BytesKind, type SequenceKind, type Shape, TYPED_ARRAYS } from "./shape.ts";

/** The methods of the batches of one shape. Only batches of pairs have `key` and `value`. */
export type Reader = Pick<Batch, "get" | "key" | "value" | "prefetch">;

/** The leaves that a batch holds in fields of their own, `l0` and so on, which saves a load. */
const INLINE_LEAVES = 4;
const readers = new Recent<Reader>();

/** The reader for a {@link Shape}, given as JSON. */
export function readerFor(shape: string): Reader {
  return readers.get(shape, () => new ReaderSource().compile(JSON.parse(shape)));
}

const SEQUENCES: Record<SequenceKind, (items: string[]) => [start: string, add: string]> = {
  list: ([item]) => ["new Array(end - start)", `out[i - start] = ${item}`],
  set: ([item]) => ["new Set()", `out.add(${item})`],
  map: ([key, value]) => ["new Map()", `out.set(${key}, ${value})`],
  dict: ([key, value]) => ["{}", `setOwn(out, ${key}, ${value})`],
};

function bytesReader(kind: BytesKind): (bytes: Uint8Array, start: number, end: number) => unknown {
  if (kind === "graph") return (bytes, start, end) => decodeGraph(bytes.subarray(start, end));
  const Type: new (buffer: ArrayBuffer) => unknown = TYPED_ARRAYS[kind];
  return (bytes, start, end) => new Type(bytes.slice(start, end).buffer);
}

/** Writes the functions for one shape. With their own literals, records come back packed and unboxed, or are never built. */
class ReaderSource {
  readonly #scope: Record<string, unknown> = { setOwn, loaded: new Int32Array(1) };
  /** Integer expressions that read each place where row `i` lies. Their sum is stored, or V8 would drop them. */
  readonly #probes: string[] = [];
  /** Above 0 inside a collection or a union, where `i` is no longer the row. */
  #nesting = 0;
  readonly #functions: string[] = [];
  #leaves = 0;
  #constants = 0;

  compile(shape: Shape): Reader {
    const isPair = shape[0] === "tuple" && shape[1].length === 2;
    const key = isPair && this.#read(shape[1][0]), keyProbes = this.#takeProbes();
    const value = this.#read(isPair ? shape[1][1] : shape);
    const reads = isPair ? { key, value, get: `[${key}, ${value}]` } : { get: value };
    return compile(
      "batch",
      this.#scope,
      `${this.#functions.join("\n")}
      return {
        ${Object.entries(reads).map(([name, code]) => `${name}(i) { const batch = this; return ${code}; }`)},
        prefetch({ batches, rows, length }, at, keys) {
          let sum = 0;
          for (let batch; at < length && (batch = batches[at]).get === this.get; at++) {
            const i = rows[at];
            if (keys) { ${keyProbes} }
            ${this.#takeProbes()}
          }
          loaded[0] = sum;
          return at;
        },
      };`,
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
        const item = this.#function(`return ${this.#nested(shape[2])};`);
        return `[${Array.from({ length }, (_, n) => `${item}(batch, i * ${length} + ${n})`).join(", ")}]`;
      }
      case "sequence": {
        const offsets = this.#leaf();
        this.#probe(`${offsets}[i]`);
        const [start, add] = SEQUENCES[shape[1]](shape[2].map((column) => this.#nested(column)));
        return this.#function(`const start = ${offsets}[i], end = ${offsets}[i + 1], out = ${start};
          for (i = start; i < end; i++) ${add};
          return out;`) + "(batch, i)";
      }
      case "object":
        return this.#object(shape[1], shape[2], shape[3]);
      case "union": {
        const [tags, slots] = [this.#leaf(), this.#leaf()];
        const cases = shape[1].map((variant, tag) => `case ${tag}: return ${this.#nested(variant)};`);
        return this.#function(`const tag = ${tags}[i]; i = ${slots}[i]; switch (tag) { ${cases.join(" ")} }`) +
          "(batch, i)";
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

  #takeProbes(): string {
    return this.#probes.splice(0).map((probe) => `sum ^= ${probe};`).join(" ");
  }

  #nested(shape: Shape): string {
    this.#nesting++;
    const code = this.#read(shape);
    this.#nesting--;
    return code;
  }

  #leaf(): string {
    const n = this.#leaves++;
    return n < INLINE_LEAVES ? `batch.l${n}` : `batch.leaves[${n}]`;
  }

  #constant(value: unknown): string {
    const name = `c${this.#constants++}`;
    this.#scope[name] = value;
    return name;
  }

  #function(body: string): string {
    const name = `m${this.#functions.length}`;
    this.#functions.push(`const ${name} = (batch, i) => { ${body} };`);
    return name;
  }
}
