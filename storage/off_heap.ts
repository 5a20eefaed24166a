import { crc32 } from "node:zlib";
import { DamagedDataError, KindlingError } from "../core/errors.ts";
import { MAX_SLABS, SlabTable } from "./blocks/slab_table.ts";

/** Whose off-heap bytes these are, so that they can be freed together. */
export interface Owner {
  readonly executorId: string;
  readonly shuffleId?: number;
  readonly rddId?: number;
}

/** Off-heap bytes that stay where they are until this is disposed of, even if they are freed meanwhile. */
export interface Pinned extends Disposable {
  /** The bytes, in place. */
  pieces(): Iterable<Uint8Array>;
}

/** Off-heap bytes that are being written. */
export interface Growing extends Pinned {
  /** What reads or frees them. */
  readonly handle: number;
  /** Adds all of `bytes`, or is false and adds nothing more, ever: the pool is full. */
  append(bytes: Uint8Array): boolean;
}

function nameOf(executorId: string): number {
  return crc32(executorId) | 0 || 1;
}

function split(handle: number): [head: number, serial: number] {
  return Number.isSafeInteger(handle) && handle > 0 ? [handle % MAX_SLABS, Math.floor(handle / MAX_SLABS)] : [0, 0];
}

/** One thread's view of the process's off-heap memory. Any thread writes, reads in place and frees, with no message. */
export class OffHeapPool {
  readonly #table: SlabTable;
  /** By head, this thread's pins. */
  readonly #pins = new Map<number, Set<Pinned>>();
  #name = nameOf("");
  #enrolled: number | undefined;

  /** The memory for a pool of `limitBytes`, to share among threads. It takes up only what has been written. */
  static allocate(limitBytes: number): SharedArrayBuffer {
    try {
      return SlabTable.allocate(limitBytes);
    } catch (cause) {
      throw new KindlingError(`Could not set aside ${limitBytes} bytes of off-heap memory. Lower offHeapMemory.`, {
        cause,
      });
    }
  }

  /** `buffer` is from {@link allocate}. */
  constructor(buffer: SharedArrayBuffer) {
    this.#table = new SlabTable(buffer);
  }

  /** The bytes in slabs that are in use. */
  get usedBytes(): number {
    return this.#table.usedBytes;
  }

  /** Says, before any other use, which executor this thread is, so that its pins go when it is lost. */
  actFor(executorId: string): void {
    this.#name = nameOf(executorId);
  }

  /** Copies `bytes` into the pool, and gives their handle, or `undefined` if there is no room. */
  put(bytes: Uint8Array, owner: Owner): number | undefined {
    using growing = this.begin(owner);
    if (growing?.append(bytes)) return growing.handle;
    if (growing) this.free(growing.handle);
  }

  /** Starts on bytes of unknown length, unless there is no room. `makeRoom` frees something, or is false. */
  begin(owner: Owner, makeRoom: () => boolean = () => false): Growing | undefined {
    const table = this.#table, thread = this.#thread;
    const claim = <T>(attempt: () => T | undefined): T | undefined => {
      while (table.isEnrolled(thread, this.#name)) {
        const claimed = attempt();
        if (claimed !== undefined || !makeRoom()) return claimed;
      }
    };
    const started = claim(() =>
      table.start(thread, [nameOf(owner.executorId), owner.shuffleId ?? -1, owner.rddId ?? -1])
    );
    if (!started) return undefined;
    const { head, serial } = started;
    let slab: number | undefined = head, filled = 0;
    const append = (bytes: Uint8Array): boolean => {
      for (let at = 0; at < bytes.length;) {
        if (filled === table.slabBytes) [slab, filled] = [claim(() => table.extend(head, serial, slab!)), 0];
        if (slab === undefined || !table.isEnrolled(thread, this.#name)) return false;
        const piece = bytes.subarray(at, at += table.slabBytes - filled);
        table.data.set(piece, slab * table.slabBytes + filled);
        filled += piece.length;
      }
      table.lengths[head] += bytes.length;
      return true;
    };
    return Object.assign(this.#hold(head, serial), { handle: serial * MAX_SLABS + head, append });
  }

  /** The bytes of `handle` in place, pinned while they are iterated. Throws `DamagedDataError` if they were freed. */
  read(handle: number): Iterable<Uint8Array> {
    if (!this.#table.isLive(...split(handle))) throw stale(handle);
    return { [Symbol.iterator]: () => this.#read(handle) };
  }

  /** Keeps the bytes of `handle` in place, or gives `undefined` if they were freed. */
  pin(handle: number): Pinned | undefined {
    const [head, serial] = split(handle);
    if (!this.#table.isLive(head, serial)) return undefined;
    const pinned = this.#hold(head, serial);
    if (this.#table.isLive(head, serial)) return pinned;
    pinned[Symbol.dispose]();
  }

  /** Whether any thread is reading the bytes of `handle`. */
  isPinned(handle: number): boolean {
    return this.#table.isPinned(split(handle)[0]);
  }

  /** Lets go of all this thread's pins, such as those of reads that a task left part-way. */
  unpinAll(): void {
    for (const pins of this.#pins.values()) for (const pinned of pins) pinned[Symbol.dispose]();
  }

  /** Makes the room reusable, at once or when its last reader is done. A stale handle is ignored. */
  free(handle: number): void {
    const [head, serial] = split(handle);
    if (this.#table.isLive(head, serial)) this.#table.doom(head, serial);
  }

  /** Frees all that matches `owner`. An `executorId` alone means that executor is lost, so its pins go too. */
  freeWhere({ executorId, shuffleId, rddId }: Partial<Owner>): void {
    const name = executorId === undefined ? undefined : nameOf(executorId);
    if (name !== undefined && shuffleId === undefined && rddId === undefined) this.#table.forget(name);
    this.#table.doomWhere([name, shuffleId, rddId]);
  }

  get #thread(): number {
    return this.#enrolled ??= this.#table.enroll(this.#name);
  }

  *#read(handle: number): Generator<Uint8Array> {
    using pinned = this.pin(handle);
    if (!pinned) throw stale(handle);
    yield* pinned.pieces();
  }

  #hold(head: number, serial: number): Pinned {
    const table = this.#table, thread = this.#thread, pins = this.#pins.get(head) ?? new Set();
    const held = (): boolean => pins.has(pinned) && table.isEnrolled(thread, this.#name);
    const pinned: Pinned = {
      *pieces(): Generator<Uint8Array> {
        const runs = table.runs(head);
        while (held()) {
          const { done, value } = runs.next();
          if (done) return;
          yield value;
        }
        throw stale(serial * MAX_SLABS + head);
      },
      [Symbol.dispose]: (): void => {
        if (!pins.delete(pinned) || pins.size > 0) return;
        this.#pins.delete(head);
        table.unpin(thread, head);
      },
    };
    this.#pins.set(head, pins.add(pinned));
    table.pin(thread, head);
    return pinned;
  }
}

function stale(handle: number): DamagedDataError {
  return new DamagedDataError(`The off-heap bytes with handle ${handle} have been freed`);
}
