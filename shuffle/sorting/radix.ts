const INSERTION_ROWS = 40;
const counts = new Int32Array(1 << 12);
/** The memory of the last index, until it is collected. Fresh pages cost as much as a pass over them. */
let spare: WeakRef<Int32Array> | undefined;

/** Items, each with an unsigned 32-bit word to be sorted by. */
export class WordIndex {
  readonly words: Int32Array;
  readonly items: Int32Array;
  readonly #all: Int32Array;
  readonly #spareWords: Int32Array;
  readonly #spareItems: Int32Array;

  constructor(length: number) {
    const reused = spare?.deref();
    const all = this.#all = reused && reused.length >= 4 * length
      ? reused
      : new Int32Array(4 * (length + (length >> 4)));
    spare = undefined;
    [this.words, this.items, this.#spareWords, this.#spareItems] = [0, 1, 2, 3].map((n) =>
      all.subarray(n * length, (n + 1) * length)
    );
  }

  /** Lets the next index have this one's memory. */
  release(): void {
    spare = new WeakRef(this.#all);
  }

  /** Sorts a range by its words. Stable. */
  sort(start: number, end: number): void {
    if (end - start <= INSERTION_ROWS) return insertionSort(this.words, this.items, start, end);
    const varying = varyingBits(this.words, start, end);
    if (varying === 0) return;
    const lowest = 31 - Math.clz32(varying & -varying), span = 32 - Math.clz32(varying) - lowest;
    const passes = Math.ceil(span / (end - start < 4096 ? 8 : 11)), bits = Math.ceil(span / passes);
    let words = this.words, items = this.items, toWords = this.#spareWords, toItems = this.#spareItems;
    for (let pass = 0; pass < passes; pass++) {
      scatter(words, items, toWords, toItems, start, end, lowest + pass * bits, bits);
      [words, items, toWords, toItems] = [toWords, toItems, words, items];
    }
    if (words !== this.words) {
      this.words.set(words.subarray(start, end), start);
      this.items.set(items.subarray(start, end), start);
    }
  }

  /** Where the run of equal words that begins at `start` ends. */
  tieEnd(start: number, end: number): number {
    const words = this.words, word = words[start];
    while (++start < end && words[start] === word);
    return start;
  }
}

function varyingBits(words: Int32Array, start: number, end: number): number {
  let varying = 0;
  for (let i = start, first = words[start]; i < end; i++) varying |= words[i] ^ first;
  return varying;
}

function scatter(
  words: Int32Array,
  items: Int32Array,
  toWords: Int32Array,
  toItems: Int32Array,
  start: number,
  end: number,
  shift: number,
  bits: number,
): void {
  const mask = (1 << bits) - 1;
  counts.fill(0, 0, mask + 1);
  for (let i = start; i < end; i++) counts[words[i] >>> shift & mask]++;
  for (let digit = 0, at = start; digit <= mask; digit++) {
    const count = counts[digit];
    counts[digit] = at;
    at += count;
  }
  for (let i = start; i < end; i++) {
    const word = words[i], at = counts[word >>> shift & mask]++;
    toWords[at] = word;
    toItems[at] = items[i];
  }
}

function insertionSort(words: Int32Array, items: Int32Array, start: number, end: number): void {
  for (let i = start + 1; i < end; i++) {
    const word = words[i], item = items[i];
    let at = i;
    for (; at > start && words[at - 1] >>> 0 > word >>> 0; at--) {
      words[at] = words[at - 1];
      items[at] = items[at - 1];
    }
    words[at] = word;
    items[at] = item;
  }
}
