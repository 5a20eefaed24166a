import { checkKeyDepth, className, Kind, kindOf, sortedItems, typedArrayName } from "./key_order.ts";

/** From this length on, the native encoder beats a loop over the characters. */
const LONG_TEXT = 56;
/** A part starts with a word whose low three bits are one of these, and whose others are a length or a kind. */
const ASCII = 0, WIDE = 1, INT = 2, FLOAT = 3, ITEMS = 4, KIND = 5;

const encoder = new TextEncoder();
const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);

/** What plain objects, or instances of one class, with the same fields have in common. */
interface Layout {
  readonly prototype: object | null;
  readonly names: readonly string[];
  readonly sorted: readonly string[];
  /** The class and the sorted names, spelled out. */
  readonly words: Int32Array;
}

/** Spells a key as 32-bit words. Two keys are equal by value exactly when their words are, in any process. */
export class KeyWords {
  /** The words of the last key, up to `length`. */
  words: Int32Array = new Int32Array(64);
  length = 0;
  /** Keys of one job mostly have the same fields, so the last layout at each depth is kept. */
  readonly #layouts: Layout[] = [];

  /** Spells `key`, and gives a hash of its words. Throws for what has no value to compare. */
  spell(key: unknown): number {
    this.length = 0;
    if (typeof key === "string") this.#text(key);
    else this.#part(key, 0);
    const words = this.words;
    let hash = 0x2545f491;
    for (let i = 0, length = this.length; i < length; i++) {
      hash = Math.imul(hash ^ words[i], 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    return hash;
  }

  #part(key: unknown, depth: number): void {
    if (typeof key === "string") this.#text(key);
    else if (typeof key === "number") this.#number(key);
    else if (Array.isArray(key)) this.#items(key, depth);
    else this.#other(key, depth);
  }

  #number(key: number): void {
    const words = this.#room(3), at = this.length;
    if ((key | 0) === key) {
      words[at] = INT;
      words[at + 1] = key;
      this.length += 2;
    } else {
      float[0] = key;
      // NaN has many bit patterns.
      words[at] = FLOAT;
      words[at + 1] = key === key ? floatWords[0] : -1;
      words[at + 2] = key === key ? floatWords[1] : -1;
      this.length += 3;
    }
  }

  #text(text: string): void {
    const length = text.length, words = this.#room((length >> 1) + 2);
    let at = this.length + 1;
    words[at - 1] = length << 3 | ASCII;
    if (length < LONG_TEXT) {
      let word = 0, all = 0;
      for (let i = 0; i < length; i++) {
        const code = text.charCodeAt(i);
        all |= code;
        word = word << 8 | code;
        words[at + (i >> 2)] = word;
      }
      if (all > 127) return this.#wideText(text);
    } else {
      words[at + (length >> 2)] = 0;
      if (encoder.encodeInto(text, new Uint8Array(words.buffer, 4 * at, length)).read < length) {
        return this.#wideText(text);
      }
    }
    at += length + 3 >> 2;
    this.length = at;
  }

  #wideText(text: string): void {
    const words = this.words, length = text.length;
    let at = this.length;
    words[at++] = length << 3 | WIDE;
    for (let i = 1; i < length; i += 2) words[at++] = text.charCodeAt(i - 1) << 16 | text.charCodeAt(i);
    if (length & 1) words[at++] = text.charCodeAt(length - 1);
    this.length = at;
  }

  #items(items: ArrayLike<unknown>, depth: number): void {
    checkKeyDepth(depth);
    this.#room(1)[this.length++] = items.length << 3 | ITEMS;
    for (let i = 0; i < items.length; i++) {
      const item = items[i];
      if (typeof item === "number") this.#number(item);
      else this.#part(item, depth + 1);
    }
  }

  #other(key: unknown, depth: number): void {
    checkKeyDepth(depth);
    const kind = kindOf(key);
    this.#room(1)[this.length++] = kind << 3 | KIND;
    switch (kind) {
      case Kind.object:
        return this.#fields(key as Record<string, unknown>, depth);
      case Kind.date:
        return this.#number((key as Date).getTime());
      case Kind.typedArray:
        this.#text(typedArrayName(key));
        return this.#items(key as Uint8Array, depth);
      case Kind.map:
      case Kind.set:
        return this.#items(sortedItems(key as Iterable<unknown>), depth);
      default:
        return this.#text(String(key));
    }
  }

  #fields(object: Record<string, unknown>, depth: number): void {
    const prototype = Object.getPrototypeOf(object);
    let layout = this.#layouts[depth];
    if (layout === undefined || layout.prototype !== prototype || !hasFields(object, layout.names)) {
      const names = Object.keys(object), sorted = names.toSorted(), start = this.length;
      this.#items([className(object), ...sorted], depth);
      layout = this.#layouts[depth] = { prototype, names, sorted, words: this.words.slice(start, this.length) };
    } else {
      const spelled = layout.words, words = this.#room(spelled.length);
      for (let i = 0; i < spelled.length; i++) words[this.length + i] = spelled[i];
      this.length += spelled.length;
    }
    for (const name of layout.sorted) this.#part(object[name], depth + 1);
  }

  #room(count: number): Int32Array {
    if (this.length + count > this.words.length) this.words = grown(this.words, 2 * (this.length + count));
    return this.words;
  }
}

/** A longer copy of `words`. */
export function grown(words: Int32Array, length: number): Int32Array {
  const longer = new Int32Array(length);
  longer.set(words);
  return longer;
}

/** Whether the object's own enumerable keys are `names`, in that order. It allocates nothing, unlike `Object.keys`. */
function hasFields(object: object, names: readonly string[]): boolean {
  let count = 0;
  for (const name in object) {
    if (Object.prototype.hasOwnProperty.call(object, name) && name !== names[count++]) return false;
  }
  return count === names.length;
}
