import { compile } from "./compile.ts";
import { fieldsGuard, quoted } from "./fields.ts";
import { checkKeyDepth, className, Kind, kindOf, sortedItems, sortedNames, typedArrayName } from "./key_order.ts";

/** From this length on, the native encoder beats a loop over the characters. */
const LONG_TEXT = 56;
/** A part starts with a word whose low three bits are one of these, and whose others are a length or a kind. */
const ASCII = 0, WIDE = 1, INT = 2, FLOAT = 3, ITEMS = 4, KIND = 5;

const SEED = 0x2545f491;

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
  /** The hash of the words so far. It is kept up as they are written, which saves a loop. */
  hash = 0;
  /** Keys of one job mostly have the same fields. The latest comes first. */
  readonly #spellers: Speller[] = [];
  #misses = 0;

  /** Spells `key`, and gives a hash of its words. Throws for what has no value to compare. */
  spell(key: unknown): number {
    this.length = 0;
    this.hash = SEED;
    if (typeof key === "string") this.#text(key);
    else if (Array.isArray(key)) this.#items(key, 0);
    else this.#nested(key, 0);
    return this.hash;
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

  #word(word: number): void {
    this.room(1)[this.length++] = word;
    this.hash = stir(this.hash, word);
  }

  #number(key: number): void {
    if ((key | 0) === key) {
      this.#word(INT);
      return this.#word(key | 0);
    }
    float[0] = key;
    this.#word(FLOAT);
    // NaN has many bit patterns.
    this.#word(key === key ? floatWords[0] : -1);
    this.#word(key === key ? floatWords[1] : -1);
  }

  #text(text: string): void {
    const length = text.length, words = this.room((length >> 1) + 2);
    if (length >= LONG_TEXT) return this.#longText(text);
    let at = this.length, hash = stir(this.hash, words[at++] = length << 3 | ASCII), all = 0, i = 0;
    for (; i + 4 <= length; i += 4) {
      const a = text.charCodeAt(i), b = text.charCodeAt(i + 1), c = text.charCodeAt(i + 2), d = text.charCodeAt(i + 3);
      all |= a | b | c | d;
      hash = stir(hash, words[at++] = a << 24 | b << 16 | c << 8 | d);
    }
    // The last one to three characters, some of them twice, so that no branch depends on their number.
    if (i < length) {
      const a = text.charCodeAt(i), b = text.charCodeAt(i + length >> 1), c = text.charCodeAt(length - 1);
      all |= a | b | c;
      hash = stir(hash, words[at++] = a << 16 | b << 8 | c);
    }
    if (all > 127) return this.#wideText(text);
    this.length = at;
    this.hash = hash;
  }

  #longText(text: string): void {
    const length = text.length, words = this.words, start = this.length, end = start + 1 + (length + 3 >> 2);
    words[start] = length << 3 | ASCII;
    words[end - 1] = 0;
    const { read } = encoder.encodeInto(text, new Uint8Array(words.buffer, 4 * (start + 1), length));
    if (read < length) this.#wideText(text);
    else this.#hashUpTo(end);
  }

  #wideText(text: string): void {
    const words = this.words, length = text.length;
    let at = this.length;
    words[at++] = length << 3 | WIDE;
    for (let i = 1; i < length; i += 2) words[at++] = text.charCodeAt(i - 1) << 16 | text.charCodeAt(i);
    if (length & 1) words[at++] = text.charCodeAt(length - 1);
    this.#hashUpTo(at);
  }

  #hashUpTo(end: number): void {
    let hash = this.hash;
    for (let at = this.length, words = this.words; at < end; at++) hash = stir(hash, words[at]);
    this.hash = hash;
    this.length = end;
  }

  #items(items: ArrayLike<unknown>, depth: number): void {
    this.#word(items.length << 3 | ITEMS);
    for (let i = 0; i < items.length; i++) this.part(items[i], depth + 1);
  }

  #other(key: unknown, depth: number): void {
    const kind = kindOf(key);
    if (kind === Kind.object) return this.#fields(key as Record<string, unknown>, depth);
    this.#word(kind << 3 | KIND);
    switch (kind) {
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
    const names = sortedNames(object), { length: start, hash } = this;
    // The class and names are hashed by themselves, so that a speller can hold their hash as a constant.
    this.hash = SEED;
    this.#word(Kind.object << 3 | KIND);
    this.#items([className(object), ...names], depth);
    if (++this.#misses % MISSES_A_SPELLER === 0 && names.length <= MOST_FIELDS) {
      this.#spellers.unshift(spellerFor(object, names, this.words.subarray(start, this.length), this.hash));
      this.#spellers.length = Math.min(this.#spellers.length, MOST_SPELLERS);
    }
    this.hash = stir(hash, this.hash);
    for (const name of names) this.part(object[name], depth + 1);
  }
}

function stir(hash: number, word: number): number {
  hash = Math.imul(hash ^ word, 0x9e3779b1);
  return hash ^ hash >>> 15;
}

/** A speller of objects like `sample`: it writes `head`, and then the fields that `names` lists. */
function spellerFor(sample: object, names: string[], head: Int32Array, headHash: number): Speller {
  return compile(
    "speller",
    { stir, prototype: Object.getPrototypeOf(sample) },
    `return (object, key, depth) => {
    ${fieldsGuard("object", "prototype", Object.keys(sample), "false")}
    const words = key.room(${head.length}), at = key.length;
    ${Array.from(head, (word, n) => `words[at + ${n}] = ${word};`).join(" ")}
    key.length = at + ${head.length};
    key.hash = stir(key.hash, ${headHash});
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
