import { OrderBytes } from "../../core/order_bytes.ts";
import { KeySort } from "./key_sort.ts";

const COMPARE_ROWS = 4;
const MAX_ROUNDS = 8;
const MAX_WINDOW_WORDS = 4;
const MAX_PREFIX_BYTES = 1024;
const SAMPLED_KEYS = 4;

const spelled = new OrderBytes(), sample = new OrderBytes();

/**
 * Orders keys naturally. A round spells each key of a range as bytes, skips the start that all of them share, and sorts
 * by a window of the bytes after it. Keys that tie, and go on past the window, get another round.
 */
export class NaturalSort extends KeySort {
  /** Each item's window, and the item, by its place when the round began. */
  #windows = new Int32Array(0);
  readonly #placed: Int32Array;
  /** The words in a window of this round. */
  #width = 0;
  /** Whether a key of this round goes on past its window. */
  #cut = false;

  /** `direction` is 1 or -1. */
  constructor(length: number, keyOf: (item: number) => unknown, private readonly direction: number) {
    super(length, keyOf);
    this.#placed = new Int32Array(length);
  }

  sortAll(): void {
    if (this.length > 0) this.firsts[0] = 1;
    this.#refine(0, this.length, 0, 0);
  }

  /** Sorts a range whose keys have their first `known` bytes in common. */
  #refine(start: number, end: number, known: number, round: number): void {
    if (end - start <= COMPARE_ROWS || round === MAX_ROUNDS) return this.compare(start, end, this.direction);
    let offset = this.#plan(start, end, known);
    for (let tries = 0, shared; (shared = this.#fill(start, end, known, offset)) < offset;) {
      offset = ++tries < 3 ? shared : known;
    }
    const { items, firsts } = this, placed = this.#placed, cut = this.#cut, next = offset + 4 * this.#width;
    for (let i = start; i < end; i++) {
      placed[i] = items[i];
      items[i] = i;
    }
    this.#sortWindows(start, end, 0);
    for (let i = start; i < end; i++) items[i] = placed[items[i]];
    for (let from = start, to; cut && from < end; from = to) {
      for (to = from + 1; to < end && firsts[to] === 0;) to++;
      if (to - from > 1) this.#refine(from, to, next, round + 1);
    }
  }

  /** Judges from a few keys how wide a window must be, and gives how many bytes all keys seem to share. */
  #plan(start: number, end: number, known: number): number {
    const wanted = known + MAX_PREFIX_BYTES;
    sample.spell(this.keyOf(this.items[start]), wanted);
    let shared = Math.max(known, Math.min(sample.length, wanted)), longest = sample.length;
    for (let n = 1; n < SAMPLED_KEYS; n++) {
      const at = start + Math.floor((end - start - 1) * n / (SAMPLED_KEYS - 1));
      spelled.spell(this.keyOf(this.items[at]), shared + 4 * MAX_WINDOW_WORDS);
      shared = sharedWithSample(known, shared);
      longest = Math.max(longest, spelled.length);
    }
    // One word is spare for keys that are longer than those seen, or share less.
    this.#width = Math.min(MAX_WINDOW_WORDS, Math.max(0, longest - shared >> 2) + 2);
    if (this.#windows.length < end * this.#width) this.#windows = new Int32Array(this.length * this.#width);
    return shared;
  }

  /** Fills the windows from `offset`, and gives that; or stops at a key that shares fewer bytes, and gives how many. */
  #fill(start: number, end: number, known: number, offset: number): number {
    const windows = this.#windows, width = this.#width, wanted = offset + 4 * width, flip = this.direction >> 1;
    this.#cut = false;
    for (let i = start; i < end; i++) {
      spelled.spell(this.keyOf(this.items[i]), wanted);
      const shared = sharedWithSample(known, offset);
      if (shared < offset) return shared;
      spelled.pad();
      for (let word = 0; word < width; word++) {
        windows[i * width + word] = spelled.view.getInt32(offset + 4 * word) ^ flip;
      }
      if (spelled.length > wanted) this.#cut = true;
    }
    return offset;
  }

  /** Sorts a range that ties before `word`, and marks where its windows change. */
  #sortWindows(start: number, end: number, word: number): void {
    const { words, items, firsts } = this, windows = this.#windows, width = this.#width;
    for (let i = start; i < end; i++) words[i] = windows[items[i] * width + word];
    this.sort(start, end);
    for (let from = start, to; from < end; from = to) {
      to = this.tieEnd(from, end);
      firsts[from] = 1;
      if (to - from > 1 && word + 1 < width) this.#sortWindows(from, to, word + 1);
    }
  }
}

/** Where between `from` and `to` the key just spelled first differs from the sample, or else `to`. */
function sharedWithSample(from: number, to: number): number {
  const ours = spelled.bytes, theirs = sample.bytes;
  while (from < to && ours[from] === theirs[from]) from++;
  return from;
}
