import { compile } from "./compile.ts";
import { fieldsGuard, quoted } from "./fields.ts";
import { checkKeyDepth, className, Kind, kindOf, sortedItems, sortedNames, typedArrayName } from "./key_order.ts";

/** From this length on, the native encoder beats a loop over the characters. */
const LONG_TEXT = 56;
/** A part starts with a word whose low three bits are one of these, and whose others are a length or a kind. */
const ASCII = 0, WIDE = 1, INT = 2, FLOAT = 3, ITEMS = 4, KIND = 5;

const encoder = new TextEncoder();
const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);

/** Spells an object if it has one certain class and list of fields, and else gives false. */
type Speller = (object: object, words: KeyWords, depth: number) => boolean;

const [MOST_SPELLERS, MOST_FIELDS] = [6, 64];
/** Generating a speller costs about as much as spelling this many objects without one. */
const MISSES_A_SPELLER = 256;

/** Spells a key as 32-bit words. Two keys are equal by value exactly when their words are, in any process. */
export class KeyWords {
  /** The words of the last key, up to `length`. */
  words: Int32Array = new Int32Array(64);
  length = 0;
  /** Keys of one job mostly have the same fields. The latest comes first. */
  readonly #spellers: Speller[] = [];
  #misses = 0;

  /** Spells `key`, and gives a hash of its words. Throws for what has no value to compare. */
  spell(key: unknown): number {
    this.length = 0;
    if (typeof key === "string") this.#text(key);
    else if (Array.isArray(key)) this.#items(key, 0);
    else this.#nested(key, 0);
    const words = this.words;
    let hash = 0x2545f491;
    for (let i = 0, length = this.length; i < length; i++) {
      hash = Math.imul(hash ^ words[i], 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    return hash;
  }

  /** Adds a part of a key. */
  part(key: unknown, depth: number): void {
    if (typeof key === "string") this.#text(key);
    else if (typeof key === "number") this.#number(key);
    else this.#nested(key, depth);
  }

  /** Makes room for `count` more words. */
  room(count: number): Int32Array {
    if (this.length + count > this.words.length) this.words = grown(this.words, 2 * (this.length + count));
    return this.words;
  }

  #nested(key: unknown, depth: number): void {
    checkKeyDepth(depth);
    if (typeof key === "number") return this.#number(key);
    if (Array.isArray(key)) return this.#items(key, depth);
    if (typeof key === "object" && key !== null) {
      const spellers = this.#spellers;
      for (let i = 0; i < spellers.length; i++) if (spellers[i](key, this, depth + 1)) return;
    }
    this.#other(key, depth);
  }

  #number(key: number): void {
    const words = this.room(3), at = this.length;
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
    const length = text.length, words = this.room((length >> 1) + 2);
    let at = this.length + 1;
    words[at - 1] = length << 3 | ASCII;
    if (length < LONG_TEXT) {
      let all = 0, i = 0, to = at;
      for (; i + 4 <= length; i += 4) {
        const a = text.charCodeAt(i),
          b = text.charCodeAt(i + 1),
          c = text.charCodeAt(i + 2),
          d = text.charCodeAt(i + 3);
        all |= a | b | c | d;
        words[to++] = a << 24 | b << 16 | c << 8 | d;
      }
      // The last one to three characters, some of them twice, so that no branch depends on their number.
      if (i < length) {
        const a = text.charCodeAt(i), b = text.charCodeAt(i + length >> 1), c = text.charCodeAt(length - 1);
        all |= a | b | c;
        words[to] = a << 16 | b << 8 | c;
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
    this.room(1)[this.length++] = items.length << 3 | ITEMS;
    for (let i = 0; i < items.length; i++) this.part(items[i], depth + 1);
  }

  #other(key: unknown, depth: number): void {
    const kind = kindOf(key);
    this.room(1)[this.length++] = kind << 3 | KIND;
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
    const names = sortedNames(object), start = this.length - 1;
    this.#items([className(object), ...names], depth);
    if (++this.#misses % MISSES_A_SPELLER === 0 && names.length <= MOST_FIELDS) {
      this.#spellers.unshift(spellerFor(object, names, this.words.subarray(start, this.length)));
      this.#spellers.length = Math.min(this.#spellers.length, MOST_SPELLERS);
    }
    for (const name of names) this.part(object[name], depth + 1);
  }
}

/** A speller of objects like `sample`: it writes `head`, and then the fields that `names` lists. */
function spellerFor(sample: object, names: string[], head: Int32Array): Speller {
  return compile(
    "speller",
    { prototype: Object.getPrototypeOf(sample) },
    `return (object, key, depth) => {
    ${fieldsGuard("object", "prototype", Object.keys(sample), "false")}
    const words = key.room(${head.length}), at = key.length;
    ${Array.from(head, (word, n) => `words[at + ${n}] = ${word};`).join(" ")}
    key.length = at + ${head.length};
    ${names.map((name) => `key.part(object[${quoted(name)}], depth);`).join(" ")}
    return true;
  };`,
  );
}

/** A longer copy of `words`. */
export function grown(words: Int32Array, length: number): Int32Array {
  const longer = new Int32Array(length);
  longer.set(words);
  return longer;
}
