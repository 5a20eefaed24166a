/**
 * The bookkeeping of the off-heap pool, in shared memory.
 *
 * There is no lock, so a thread that dies at any point holds nobody up. An allocation has a serial number, and owns
 * the slabs whose claim is that number, chained in order from its first slab, the head. The head's record says who
 * owns it and which threads have it pinned. Freeing only dooms it; whoever then finds it unpinned clears the claims,
 * which is safe to do twice. Each step is recorded before it is taken, so that {@link SlabTable.forget} can undo it.
 * @module
 */
import { KindlingError } from "../../core/errors.ts";

/** An allocation's head fits below this. */
export const MAX_SLABS = 2 ** 20;
const SMALLEST_SLAB = 16 * 1024;
const MAX_THREADS = 512;
const PAGE = 4096;

const [SLABS, SLAB_BYTES, LAST_SERIAL, LAST_THREAD, LOWEST_FREE, HEADS_END, HEADER_WORDS] = [0, 1, 2, 3, 4, 5, 8];
/** A record's words: bounds on where its slabs are, three tags that describe its owner, and a pin bit a thread. */
const [LOW, HIGH, TAGS, PINS, RECORD_WORDS] = [0, 1, 2, 5, 5 + MAX_THREADS / 32];

function tableBytes(slabs: number): number {
  return Math.ceil((4 * (HEADER_WORDS + 2 * MAX_THREADS) + slabs * (8 + 4 * (3 + RECORD_WORDS))) / PAGE) * PAGE;
}

/** One thread's view of the table. */
export class SlabTable {
  /** The number of slabs. */
  readonly slabs: number;
  /** The size of each. */
  readonly slabBytes: number;
  /** All the slabs, end to end. */
  readonly data: Uint8Array;
  /** By head, the bytes written. */
  readonly lengths: Float64Array;
  readonly #header: Int32Array;
  /** By thread, its nonzero name. */
  readonly #names: Int32Array;
  /** By thread, the serial of an allocation whose head it may have claimed but not yet described. */
  readonly #intents: Int32Array;
  /** By slab, the serial of the allocation that has it, or 0. */
  readonly #claims: Int32Array;
  /** By head, the serial while the allocation lives, and its negative once it is doomed. */
  readonly #states: Int32Array;
  /** By slab, the next of its allocation. */
  readonly #next: Int32Array;
  readonly #records: Int32Array;

  /** An empty table with its slabs. The system commits a page only when it is first written. */
  static allocate(limitBytes: number): SharedArrayBuffer {
    let slabBytes = SMALLEST_SLAB;
    while (limitBytes / slabBytes > MAX_SLABS) slabBytes *= 2;
    const slabs = Math.floor(limitBytes / slabBytes);
    const bytes = tableBytes(slabs) + slabs * slabBytes;
    // Growable, though it never grows: Linux counts a plain one in full, and with a few refuses to fork.
    const buffer = new SharedArrayBuffer(bytes, { maxByteLength: bytes });
    new Int32Array(buffer, 0, HEADER_WORDS).set([slabs, slabBytes]);
    return buffer;
  }

  constructor(buffer: SharedArrayBuffer) {
    let at = 0;
    const words = (count: number): Int32Array => new Int32Array(buffer, (at += 4 * count) - 4 * count, count);
    this.#header = words(HEADER_WORDS);
    this.slabs = this.#header[SLABS];
    this.slabBytes = this.#header[SLAB_BYTES];
    this.#names = words(MAX_THREADS);
    this.#intents = words(MAX_THREADS);
    this.#claims = words(this.slabs);
    this.#states = words(this.slabs);
    this.#next = words(this.slabs);
    this.#records = words(this.slabs * RECORD_WORDS);
    this.lengths = new Float64Array(buffer, at, this.slabs);
    this.data = new Uint8Array(buffer, tableBytes(this.slabs), this.slabs * this.slabBytes);
  }

  /** The bytes in claimed slabs. */
  get usedBytes(): number {
    return this.#claims.reduce((sum, claim) => claim === 0 ? sum : sum + this.slabBytes, 0);
  }

  /** Gives a thread its number. Numbers go round, as a thread that was given up for dead may run on for a while. */
  enroll(name: number): number {
    for (let tries = 0; tries < MAX_THREADS; tries++) {
      const thread = Atomics.add(this.#header, LAST_THREAD, 1) & (MAX_THREADS - 1);
      if (Atomics.compareExchange(this.#names, thread, 0, name) === 0) return thread;
    }
    throw new KindlingError(`At most ${MAX_THREADS} threads of a process can use off-heap memory`);
  }

  /** Whether a thread has not been forgotten. */
  isEnrolled(thread: number, name: number): boolean {
    return Atomics.load(this.#names, thread) === name;
  }

  /** Starts an allocation of one slab, pinned by `thread`, if there is one. */
  start(thread: number, tags: readonly number[]): { head: number; serial: number } | undefined {
    const serial = (Atomics.add(this.#header, LAST_SERIAL, 1) >>> 0) % 0x7fffffff + 1;
    Atomics.store(this.#intents, thread, serial);
    for (let head; (head = this.#findFree()) >= 0;) {
      for (let end; (end = this.#headsEnd) <= head;) Atomics.compareExchange(this.#header, HEADS_END, end, head + 1);
      if (Atomics.compareExchange(this.#claims, head, 0, serial) !== 0) continue;
      this.#records.set([head, head, ...tags], head * RECORD_WORDS);
      this.lengths[head] = 0;
      this.pin(thread, head);
      Atomics.store(this.#states, head, serial);
      Atomics.store(this.#intents, thread, 0);
      return { head, serial };
    }
  }

  /** Claims a slab to follow `last` in an allocation, if there is one. */
  extend(head: number, serial: number, last: number): number | undefined {
    const records = this.#records, at = head * RECORD_WORDS;
    for (let slab; (slab = this.#findFree()) >= 0;) {
      if (slab < records[at + LOW]) Atomics.store(records, at + LOW, slab);
      if (slab > records[at + HIGH]) Atomics.store(records, at + HIGH, slab);
      if (Atomics.compareExchange(this.#claims, slab, 0, serial) === 0) return this.#next[last] = slab;
    }
  }

  /** An allocation's bytes, a run of neighbouring slabs at a time. */
  *runs(head: number): Generator<Uint8Array> {
    for (let left = this.lengths[head], first = head; left > 0;) {
      let last = first;
      while ((last + 1 - first) * this.slabBytes < left && this.#next[last] === last + 1) last++;
      const length = Math.min(left, (last + 1 - first) * this.slabBytes);
      yield this.data.subarray(first * this.slabBytes, first * this.slabBytes + length);
      left -= length;
      first = this.#next[last];
    }
  }

  /** Whether an allocation has not been freed. Once that is seen under a pin, its slabs stay until the pin goes. */
  isLive(head: number, serial: number): boolean {
    return serial > 0 && head < this.slabs && Atomics.load(this.#states, head) === serial;
  }

  /** Marks a head as in use by `thread`. */
  pin(thread: number, head: number): void {
    Atomics.or(this.#records, head * RECORD_WORDS + PINS + (thread >> 5), 1 << thread);
  }

  /** Takes that mark away, and reclaims a doomed allocation if it was the last. */
  unpin(thread: number, head: number): void {
    Atomics.and(this.#records, head * RECORD_WORDS + PINS + (thread >> 5), ~(1 << thread));
    this.#reclaim(head);
  }

  /** Whether any thread has a head pinned. */
  isPinned(head: number): boolean {
    for (let word = PINS; word < RECORD_WORDS; word++) {
      if (Atomics.load(this.#records, head * RECORD_WORDS + word) !== 0) return true;
    }
    return false;
  }

  /** Frees an allocation, now or when its last pin goes. */
  doom(head: number, serial: number): void {
    Atomics.compareExchange(this.#states, head, serial, -serial);
    this.#reclaim(head);
  }

  /** Frees the allocations that have all the given tags. */
  doomWhere(tags: readonly (number | undefined)[]): void {
    for (let head = this.#headsEnd - 1; head >= 0; head--) {
      if (this.#states[head] <= 0) continue;
      const serial = Atomics.load(this.#states, head), at = head * RECORD_WORDS + TAGS;
      if (serial > 0 && tags.every((tag, n) => tag === undefined || tag === this.#records[at + n])) {
        this.doom(head, serial);
      }
    }
  }

  /** Lets go of the pins of the dead threads called `name`, and finishes or undoes what they were doing. */
  forget(name: number): void {
    for (let thread = 0; thread < MAX_THREADS; thread++) {
      if (!this.isEnrolled(thread, name)) continue;
      const intent = Atomics.exchange(this.#intents, thread, 0);
      for (let slab = this.#headsEnd - 1; slab >= 0; slab--) {
        if (this.#claims[slab] === 0 && this.#states[slab] === 0) continue;
        if (intent !== 0 && this.#claims[slab] === intent) Atomics.store(this.#states, slab, -intent);
        this.unpin(thread, slab);
      }
      Atomics.store(this.#names, thread, 0);
    }
  }

  /** No slab from here on was ever a head, so searches cost nothing in a pool that is not used. */
  get #headsEnd(): number {
    return Atomics.load(this.#header, HEADS_END);
  }

  #reclaim(head: number): void {
    const serial = -Atomics.load(this.#states, head);
    if (serial <= 0 || Atomics.load(this.#claims, head) !== serial || this.isPinned(head)) return;
    const [low, high] = [LOW, HIGH].map((bound) => Atomics.load(this.#records, head * RECORD_WORDS + bound));
    for (let slab = low; slab <= high; slab++) {
      if (slab !== head && this.#claims[slab] === serial) Atomics.compareExchange(this.#claims, slab, serial, 0);
    }
    // The head goes last, so that its record lasts as long as there is anything left to reclaim.
    Atomics.compareExchange(this.#claims, head, serial, 0);
    if (low < Atomics.load(this.#header, LOWEST_FREE)) Atomics.store(this.#header, LOWEST_FREE, low);
  }

  /** A free slab, or -1. Low slabs go first, since they are already committed. Where to start is only a hint. */
  #findFree(): number {
    const hint = Atomics.load(this.#header, LOWEST_FREE);
    let slab = this.#claims.indexOf(0, hint);
    if (slab < 0) slab = this.#claims.indexOf(0);
    if (slab >= 0) Atomics.compareExchange(this.#header, LOWEST_FREE, hint, slab);
    return slab;
  }
}
