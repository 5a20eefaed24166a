import { Buffer } from "node:buffer";
import { DamagedDataError } from "../core/errors.ts";
import { prototypeOf } from "./classes.ts";
import { BUILT_INS, Flag, Integrity, Tag, VIEWS } from "./graph_format.ts";

interface Shape {
  prototype: object | null;
  keys: string[];
  /** Whether plain assignment is safe and keeps objects fast. Undefined until the first object is filled. */
  isAssignable?: boolean;
}

const TEXT_STRETCH = 1024;

// A slice of one of these is packed, of the right kind and has no spare room. Growing by `push` leaves 16 spare slots.
const TEMPLATE_LENGTH = 256;
const [INTEGERS, DOUBLES, VALUES] = [0, 0.5, null].map((item) =>
  JSON.parse(JSON.stringify(new Array(TEMPLATE_LENGTH).fill(item)))
) as [number[], number[], unknown[]];

/** Reads what a `GraphWriter` wrote, a value for each of its `write` calls. */
export class GraphReader {
  readonly #bytes: Buffer;
  readonly #view: DataView;
  #at = 0;
  #text = "";
  #textStart = 0;
  readonly #objects: unknown[] = [];
  readonly #shapes: Shape[] = [];
  /** Containers whose contents are due, three entries each: a tag, the container and its size or shape. */
  #pending: unknown[] = [];
  readonly #links: readonly unknown[];

  /** `links` holds what the writer's linker numbered. */
  constructor(bytes: Uint8Array, links: readonly unknown[] = []) {
    this.#bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#links = links;
  }

  /** The next value. */
  read(): unknown {
    const value = this.#value();
    while (this.#pending.length > 0) {
      const level = this.#pending;
      this.#pending = [];
      for (let i = 0; i < level.length; i += 3) this.#contents(level[i] as Tag, level[i + 1] as object, level[i + 2]);
    }
    return value;
  }

  /** Passes over `size` bytes and gives their start. */
  #take(size: number): number {
    const start = this.#at;
    if ((this.#at += size) > this.#bytes.length) throw new DamagedDataError("Encoded data is cut short");
    return start;
  }

  #count(): number {
    let byte = this.#bytes[this.#take(1)], count = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = this.#bytes[this.#take(1)];
      count += (byte & 127) * scale;
    }
    return count;
  }

  #value(): unknown {
    const tag: Tag = this.#bytes[this.#take(1)];
    switch (tag) {
      case Tag.Undefined:
        return undefined;
      case Tag.Null:
        return null;
      case Tag.False:
      case Tag.True:
        return tag === Tag.True;
      case Tag.Natural:
        return this.#count() | 0;
      case Tag.Double:
        return this.#view.getFloat64(this.#take(8), true);
      case Tag.BigInt: {
        const digits = this.#value() as string;
        return digits[0] === "-" ? -BigInt(`0x${digits.slice(1)}`) : BigInt(`0x${digits}`);
      }
      case Tag.Latin1:
        return this.#latin1(this.#take(this.#count()), this.#at);
      case Tag.Utf16:
        return this.#bytes.toString("utf16le", this.#take(this.#count() * 2), this.#at);
      case Tag.Reference:
        return this.#objects[this.#count()];
      case Tag.Link:
        return this.#links[this.#count()];
      case Tag.Class:
        return prototypeOf(this.#value() as string);
      case Tag.BuiltIn:
        return BUILT_INS.get(this.#value() as string);
      case Tag.Detailed: {
        const value = this.#value();
        this.#pending.push(tag, value, undefined);
        return value;
      }
      default: {
        const id = this.#objects.push(undefined) - 1;
        return this.#objects[id] = this.#object(tag);
      }
    }
  }

  /** A native call for each short string would cost five times as much as slicing it from a decoded stretch. */
  #latin1(start: number, end: number): string {
    if (end > this.#textStart + this.#text.length) {
      this.#textStart = start;
      this.#text = this.#bytes.toString("latin1", start, Math.max(end, start + TEXT_STRETCH));
    }
    return this.#text.slice(start - this.#textStart, end - this.#textStart);
  }

  #due(tag: Tag, container: object, detail: unknown): object {
    this.#pending.push(tag, container, detail);
    return container;
  }

  #object(tag: Tag): object {
    switch (tag) {
      case Tag.Object: {
        const shape = this.#shape();
        return this.#due(tag, shape.prototype === Object.prototype ? {} : Object.create(shape.prototype), shape);
      }
      case Tag.Array: {
        const length = this.#count();
        return this.#due(tag, VALUES.slice(0, length), length);
      }
      case Tag.Integers: {
        const length = this.#count(), start = this.#take(length * 4), array = INTEGERS.slice(0, length);
        for (let i = 0; i < length; i++) array[i] = this.#view.getInt32(start + i * 4, true);
        return array;
      }
      case Tag.Doubles: {
        const length = this.#count(), start = this.#take(length * 8), array = DOUBLES.slice(0, length);
        for (let i = 0; i < length; i++) array[i] = this.#view.getFloat64(start + i * 8, true);
        return array;
      }
      case Tag.Sparse:
        return Object.assign([], { length: this.#count() });
      case Tag.Map:
        return this.#due(tag, new Map(), this.#count());
      case Tag.Set:
        return this.#due(tag, new Set(), this.#count());
      case Tag.Date:
        return new Date(this.#value() as number);
      case Tag.RegExp:
        return Object.assign(new RegExp(this.#value() as string, this.#value() as string), {
          lastIndex: this.#value(),
        });
      case Tag.ArrayBuffer:
        return this.#buffer();
      case Tag.View:
        return Reflect.construct(VIEWS[this.#count()], [this.#buffer()]);
      case Tag.SharedView:
        return Reflect.construct(VIEWS[this.#count()], [this.#value(), this.#value(), this.#value()]);
      case Tag.Boxed:
        return Object(this.#value());
      case Tag.Error: {
        const error = new Error();
        delete error.stack;
        return error;
      }
      case Tag.Blank:
        return {};
      default:
        throw new DamagedDataError(`Encoded data holds the unknown tag ${tag}`);
    }
  }

  #buffer(): ArrayBuffer {
    return new Uint8Array(this.#bytes.subarray(this.#take(this.#count()), this.#at)).buffer;
  }

  #shape(): Shape {
    const id = this.#count();
    if (this.#shapes[id]) return this.#shapes[id];
    const shape: Shape = { prototype: this.#value() as object | null, keys: [], isAssignable: undefined };
    for (let left = this.#count(); left > 0; left--) shape.keys.push(this.#value() as string);
    return this.#shapes[id] = shape;
  }

  #contents(tag: Tag, container: object, detail: unknown): void {
    if (tag === Tag.Object) return this.#fields(container as Record<string, unknown>, detail as Shape);
    if (tag === Tag.Detailed) return this.#details(container);
    for (let i = 0; i < (detail as number); i++) {
      if (tag === Tag.Array) (container as unknown[])[i] = this.#value();
      else if (tag === Tag.Set) (container as Set<unknown>).add(this.#value());
      else (container as Map<unknown, unknown>).set(this.#value(), this.#value());
    }
  }

  #fields(object: Record<string, unknown>, shape: Shape): void {
    const { keys, prototype } = shape;
    if (shape.isAssignable) {
      for (let i = 0; i < keys.length; i++) object[keys[i]] = this.#value();
      return;
    }
    // Defining passes by inherited setters such as `__proto__`, and lays the hidden classes that assignments follow.
    for (const key of keys) {
      Object.defineProperty(object, key, {
        value: this.#value(),
        writable: true,
        enumerable: true,
        configurable: true,
      });
    }
    shape.isAssignable ??= !prototype || !keys.some((key) => key in prototype);
  }

  #details(object: object): void {
    Object.setPrototypeOf(object, this.#value() as object | null);
    const integrity: Integrity = this.#count();
    for (let left = this.#count(); left > 0; left--) {
      const key = this.#value() as PropertyKey, flags = this.#count();
      Object.defineProperty(object, key, {
        enumerable: (flags & Flag.Enumerable) !== 0,
        configurable: (flags & Flag.Configurable) !== 0,
        ...flags & Flag.Accessor
          ? { get: this.#value() as () => unknown, set: this.#value() as () => void }
          : { value: this.#value(), writable: (flags & Flag.Writable) !== 0 },
      });
    }
    if (integrity === Integrity.Frozen) Object.freeze(object);
    else if (integrity === Integrity.Closed) Object.preventExtensions(object);
  }
}
