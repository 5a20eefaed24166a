import { Buffer } from "node:buffer";
import { classIdOf, refuse } from "./classes.ts";
import { BUILT_INS, Flag, Integrity, Tag, VIEWS } from "./graph_format.ts";

/** Gives the number under which a value travels apart from the data, or undefined to have it copied. */
export type Linker = (value: object | symbol) => number | undefined;

/** A node of the tree that finds a shape's number from its prototype and keys. */
interface ShapeNode {
  id?: number;
  next?: Map<unknown, ShapeNode>;
}

const BUILT_IN_NAMES = new Map(Array.from(BUILT_INS, ([name, prototype]) => [prototype, name]));
const MAX_MAP_SIZE = 2 ** 24 - 1;
/** An object with more keys is a dictionary, whose shape will not come again. */
const MAX_SHARED_SHAPE = 64;

/** Whether an array or typed array has enumerable properties besides its elements, or holes. */
function isIrregular(list: ArrayLike<unknown>): boolean {
  if (list.length <= 64) return Object.keys(list).length !== list.length;
  // Listing the keys would make a string of every index. Inspection lists only the others.
  return !/more items\s*\]$/.test(Deno.inspect(list, { iterableLimit: 0, depth: 1 }));
}

/** Writes values in the format of `graph.ts`. Objects are shared among all the values of one writer. */
export class GraphWriter {
  #bytes = Buffer.allocUnsafeSlow(256);
  #view = new DataView(this.#bytes.buffer);
  #at = 0;
  #seen = new Map<object, number>();
  readonly #seenEarlier: Map<object, number>[] = [];
  #objects = 0;
  readonly #shapes: ShapeNode = {};
  #shapeCount = 0;
  #lastShape = { prototype: undefined as unknown, keys: [] as string[], id: 0 };
  /** Containers whose contents are due, three entries each: a tag, the container and its keys. */
  #pending: unknown[] = [];
  readonly #link: Linker | undefined;

  /** With a linker the copy is exact: it keeps accessors, hidden properties, frozenness and views of one buffer. */
  constructor(link?: Linker) {
    this.#link = link;
  }

  /** Appends a value and everything that it reaches. */
  write(value: unknown): void {
    this.#value(value);
    while (this.#pending.length > 0) {
      const level = this.#pending;
      this.#pending = [];
      for (let i = 0; i < level.length; i += 3) {
        this.#contents(level[i] as Tag, level[i + 1] as object, level[i + 2] as string[]);
      }
    }
  }

  /** How many bytes have been written. */
  get size(): number {
    return this.#at;
  }

  /** Whether an object has been copied. */
  has(value: object): boolean {
    return [this.#seen, ...this.#seenEarlier].some((seen) => seen.has(value));
  }

  /** The bytes written so far. */
  finish(): Uint8Array {
    return new Uint8Array(this.#bytes.buffer.slice(0, this.#at));
  }

  #reserve(size: number): void {
    if (this.#at + size <= this.#bytes.length) return;
    const grown = Buffer.allocUnsafeSlow(Math.max(this.#bytes.length * 2, this.#at + size + 256));
    grown.set(this.#bytes.subarray(0, this.#at));
    this.#bytes = grown;
    this.#view = new DataView(grown.buffer);
  }

  #tag(tag: Tag): void {
    this.#reserve(9);
    this.#bytes[this.#at++] = tag;
  }

  #count(count: number): void {
    this.#reserve(8);
    for (; count > 127; count = Math.floor(count / 128)) this.#bytes[this.#at++] = count & 127 | 128;
    this.#bytes[this.#at++] = count;
  }

  #counted(tag: Tag, count: number): void {
    this.#tag(tag);
    this.#count(count);
  }

  #value(value: unknown): void {
    if (typeof value === "string") this.#string(value);
    else if (typeof value === "number") this.#number(value);
    else if (value === null) this.#tag(Tag.Null);
    else if (value === undefined) this.#tag(Tag.Undefined);
    else if (typeof value === "boolean") this.#tag(value ? Tag.True : Tag.False);
    else if (typeof value === "bigint") {
      this.#tag(Tag.BigInt);
      this.#string(value.toString(16));
    } else this.#reference(value);
  }

  #number(value: number): void {
    if (Object.is(value & 0x7fffffff, value)) return this.#counted(Tag.Natural, value);
    this.#tag(Tag.Double);
    this.#view.setFloat64(this.#at, value, true);
    this.#at += 8;
  }

  #string(text: string): void {
    const start = this.#at;
    if (text.length <= 48) {
      // A native call costs more than copying a short string by hand.
      this.#reserve(text.length + 2);
      const bytes = this.#bytes;
      let at = start, union = 0;
      bytes[at++] = Tag.Latin1;
      bytes[at++] = text.length;
      for (let i = 0; i < text.length; i++) union |= bytes[at++] = text.charCodeAt(i);
      if (union < 256) return void (this.#at = at);
    }
    const isWide = /[\u0100-\uffff]/.test(text);
    this.#counted(isWide ? Tag.Utf16 : Tag.Latin1, text.length);
    const size = text.length * (isWide ? 2 : 1);
    this.#reserve(size);
    this.#at += this.#bytes.write(text, this.#at, size, isWide ? "utf16le" : "latin1");
  }

  #raw(buffer: ArrayBufferLike, offset: number, size: number): void {
    this.#count(size);
    this.#reserve(size);
    this.#bytes.set(new Uint8Array(buffer, offset, size), this.#at);
    this.#at += size;
  }

  #reference(value: object | symbol): void {
    let id = this.#seen.get(value as object);
    for (let i = 0; id === undefined && i < this.#seenEarlier.length; i++) {
      id = this.#seenEarlier[i].get(value as object);
    }
    if (id !== undefined) return this.#counted(Tag.Reference, id);
    const link = this.#link?.(value);
    if (link !== undefined) return this.#counted(Tag.Link, link);
    if (typeof value !== "object") refuse(value);
    if (this.#seen.size === MAX_MAP_SIZE) {
      this.#seenEarlier.push(this.#seen);
      this.#seen = new Map();
    }
    this.#seen.set(value, this.#objects++);
    const prototype = Object.getPrototypeOf(value);
    if (Array.isArray(value)) this.#array(value, prototype);
    else if (prototype === Object.prototype || !this.#builtIn(value, prototype)) this.#object(value, prototype);
  }

  #prototype(prototype: object | null, instance: object): void {
    const name = prototype && BUILT_IN_NAMES.get(prototype);
    if (!name && (this.#link || !prototype)) return this.#value(prototype);
    this.#tag(name ? Tag.BuiltIn : Tag.Class);
    this.#string(name ?? classIdOf(prototype!) ?? refuse(instance));
  }

  /** The keys of the properties that a copy must have. */
  #keysOf(value: object): PropertyKey[] {
    if (this.#link || value instanceof Error) return Reflect.ownKeys(value);
    return Reflect.ownKeys(value).filter((key) => Object.prototype.propertyIsEnumerable.call(value, key));
  }

  /** Whether assigning the enumerable string keys to a new object gives a good enough copy. */
  #isSimple(value: object, keys: string[]): boolean {
    if (Object.getOwnPropertySymbols(value).length > 0) return false;
    if (!this.#link) return true;
    return Object.isExtensible(value) && Object.getOwnPropertyNames(value).length === keys.length &&
      keys.every((key) => Object.getOwnPropertyDescriptor(value, key)!.writable);
  }

  #detailed(value: object, keys: PropertyKey[]): void {
    this.#tag(Tag.Detailed);
    this.#pending.push(Tag.Detailed, value, keys);
  }

  #object(value: object, prototype: object | null): void {
    const keys = Object.keys(value);
    if (!this.#isSimple(value, keys)) {
      this.#detailed(value, this.#keysOf(value));
      return this.#tag(Tag.Blank);
    }
    let last = this.#lastShape;
    let isLast = last.prototype === prototype && last.keys.length === keys.length;
    for (let i = 0; isLast && i < keys.length; i++) isLast = last.keys[i] === keys[i];
    if (isLast) this.#counted(Tag.Object, last.id);
    else last = this.#lastShape = { prototype, keys, id: this.#shape(value, prototype, keys) };
    this.#pending.push(Tag.Object, value, last.keys);
  }

  #shape(value: object, prototype: object | null, keys: string[]): number {
    let node: ShapeNode = {};
    if (keys.length <= MAX_SHARED_SHAPE) {
      node = this.#shapes;
      for (const step of [prototype, ...keys]) {
        const next = node.next ??= new Map();
        node = next.get(step) ?? next.set(step, {}).get(step);
      }
    }
    const isNew = node.id === undefined;
    const id = node.id ??= this.#shapeCount++;
    this.#counted(Tag.Object, id);
    if (isNew) {
      this.#prototype(prototype, value);
      this.#count(keys.length);
      for (const key of keys) this.#string(key);
    }
    return id;
  }

  #array(array: unknown[], prototype: object | null): void {
    const { length } = array;
    let tag = length > 0 ? Tag.Integers : Tag.Array;
    let isOdd = prototype !== Array.prototype || isIrregular(array) || (!!this.#link && !Object.isExtensible(array));
    for (let i = 0; i < length && !isOdd; i++) {
      const item = array[i];
      if (typeof item !== "number") {
        tag = Tag.Array;
        isOdd = item === undefined && !(i in array);
      } else if (tag === Tag.Integers && !Object.is(item | 0, item)) tag = Tag.Doubles;
    }
    if (isOdd) {
      const keys = this.#keysOf(array);
      if (length > 0 && keys[length - 1] !== String(length - 1)) {
        this.#detailed(array, keys);
        return this.#counted(Tag.Sparse, length);
      }
      // The elements are due first, since the details may freeze the array.
      this.#pending.push(Tag.Array, array, undefined);
      this.#detailed(array, keys.slice(length).filter((key) => key !== "length"));
      return this.#counted(Tag.Array, length);
    }
    this.#counted(tag, length);
    if (tag === Tag.Array) return void this.#pending.push(tag, array, undefined);
    this.#reserve(length * (tag === Tag.Integers ? 4 : 8));
    const view = this.#view;
    let at = this.#at;
    if (tag === Tag.Integers) { for (let i = 0; i < length; i++, at += 4) view.setInt32(at, array[i] as number, true); }
    else for (let i = 0; i < length; i++, at += 8) view.setFloat64(at, array[i] as number, true);
    this.#at = at;
  }

  /** Writes an instance of a built-in class or of its subclass. False for any other object. */
  #builtIn(value: object, prototype: object | null): boolean {
    const begin = (tag: Tag, base: { prototype: unknown }, ownKeys = 0): void => {
      const keys = ownKeys === Infinity ? [] : Reflect.ownKeys(value).length > ownKeys ? this.#keysOf(value) : [];
      const added = tag === Tag.View || tag === Tag.SharedView || tag === Tag.Boxed
        ? keys.filter((key) => typeof key !== "string" || !/^(\d+|length)$/.test(key))
        : keys;
      if (tag === Tag.Map || tag === Tag.Set) this.#pending.push(tag, value, undefined);
      if (prototype !== base.prototype || added.length > 0 || tag === Tag.Error) this.#detailed(value, added);
      this.#tag(tag);
    };
    if (value instanceof Map || value instanceof Set) {
      const [tag, base] = value instanceof Map ? [Tag.Map, Map] : [Tag.Set, Set];
      begin(tag, base);
      this.#count(Reflect.get(base.prototype, "size", value));
    } else if (value instanceof Date) {
      begin(Tag.Date, Date);
      this.#number(Date.prototype.getTime.call(value));
    } else if (ArrayBuffer.isView(value)) {
      const kind = VIEWS.findIndex((type) => value instanceof type);
      const length = value instanceof DataView ? value.byteLength : (value as Uint8Array).length;
      // A Buffer's memory may be a pool that holds others' data.
      const keepsBuffer = this.#link && !Buffer.isBuffer(value);
      const mayHaveMore = value instanceof DataView || (prototype !== Buffer.prototype && isIrregular(value as never));
      begin(keepsBuffer ? Tag.SharedView : Tag.View, VIEWS[kind], mayHaveMore ? 0 : Infinity);
      this.#count(kind);
      if (keepsBuffer) { for (const field of [value.buffer, value.byteOffset, length]) this.#value(field); }
      else this.#raw(value.buffer, value.byteOffset, value.byteLength);
    } else if (value instanceof ArrayBuffer) {
      begin(Tag.ArrayBuffer, ArrayBuffer);
      this.#raw(value, 0, value.byteLength);
    } else if (value instanceof RegExp) {
      begin(Tag.RegExp, RegExp, 1);
      for (const field of [value.source, value.flags, Number(value.lastIndex)]) this.#value(field);
    } else if (value instanceof Error && Error.isError(value)) begin(Tag.Error, Error);
    else {
      const box = [Number, String, Boolean, BigInt].find((type) => value instanceof type);
      if (!box) return false;
      begin(Tag.Boxed, box);
      this.#value(value.valueOf());
    }
    return true;
  }

  #contents(tag: Tag, container: object, keys: string[]): void {
    if (tag === Tag.Object) {
      for (let i = 0; i < keys.length; i++) this.#value((container as Record<string, unknown>)[keys[i]]);
    } else if (tag === Tag.Array) {
      const array = container as unknown[];
      for (let i = 0; i < array.length; i++) this.#value(array[i]);
    } else if (tag === Tag.Map) {
      Map.prototype.forEach.call(container, (value, key) => {
        this.#value(key);
        this.#value(value);
      });
    } else if (tag === Tag.Set) Set.prototype.forEach.call(container, (member) => this.#value(member));
    else this.#details(container, keys);
  }

  #details(value: object, keys: PropertyKey[]): void {
    this.#prototype(Object.getPrototypeOf(value), value);
    const isOpen = !this.#link || Object.isExtensible(value);
    this.#count(isOpen ? Integrity.Open : Object.isFrozen(value) ? Integrity.Frozen : Integrity.Closed);
    this.#count(keys.length);
    for (const key of keys) {
      const { enumerable, writable, configurable, get, set } = Object.getOwnPropertyDescriptor(value, key)!;
      const isExact = this.#link && !(key === "stack" && value instanceof Error);
      const isAccessor = isExact && writable === undefined;
      this.#value(key);
      this.#count(
        (enumerable ? Flag.Enumerable : 0) | (writable || !isExact ? Flag.Writable : 0) |
          (configurable || !isExact ? Flag.Configurable : 0) | (isAccessor ? Flag.Accessor : 0),
      );
      for (const part of isAccessor ? [get, set] : [Reflect.get(value, key)]) this.#value(part);
    }
  }
}
