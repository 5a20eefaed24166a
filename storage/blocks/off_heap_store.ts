import { crc32 } from "node:zlib";
import { DamagedDataError } from "../../core/errors.ts";
import type { Batch } from "../../serde/batch.ts";
import { decodeFrames, encodeFrame } from "../../serde/frame.ts";
import type { Growing, OffHeapPool, Owner, Pinned } from "../off_heap.ts";
import type { BlockAddress, BlockReader, Store } from "./store.ts";

/** Reads pinned frames, and unpins them when it is disposed of. */
export function offHeapReader(pinned: Pinned): BlockReader {
  return { ...pinned, batches: () => decodeFrames(pinned.pieces()) };
}

/** A block's frames in the process's off-heap pool. */
export class OffHeapStore implements Store {
  readonly tier = "off-heap";
  bytes = 0;
  #checksum = 0;
  #sealed = false;

  /** An empty store, unless the pool is full. `evict` frees some of the pool, or is false. */
  static create(pool: OffHeapPool, owner: Owner, file: string, evict: () => boolean): OffHeapStore | undefined {
    const growing = pool.begin(owner, evict);
    return growing && new OffHeapStore(pool, growing, file);
  }

  private constructor(
    private readonly pool: OffHeapPool,
    private readonly growing: Growing,
    private readonly file: string,
  ) {}

  get address(): BlockAddress {
    return { file: this.file, length: this.bytes, checksum: this.#checksum, handle: this.growing.handle };
  }

  add(batch: Batch): boolean {
    const frame = encodeFrame(batch);
    if (!this.growing.append(frame)) return false;
    this.bytes += frame.length;
    this.#checksum = crc32(frame, this.#checksum);
    return true;
  }

  seal(): BlockReader {
    this.#sealed = true;
    return offHeapReader(this.growing);
  }

  open(): BlockReader {
    const pinned = this.pool.pin(this.growing.handle);
    if (!pinned) throw new DamagedDataError(`The off-heap block ${this.file} has been freed`);
    return offHeapReader(pinned);
  }

  free(): void {
    this.pool.free(this.growing.handle);
    // Sealing hands the writer's pin to the first reader.
    if (!this.#sealed) this.growing[Symbol.dispose]();
  }
}
