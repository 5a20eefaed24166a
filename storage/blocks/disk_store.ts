import { basename, dirname } from "node:path";
import { crc32 } from "node:zlib";
import { DamagedDataError } from "../../core/errors.ts";
import type { Batch } from "../../serde/batch.ts";
import { decodeFrames, encodeFrame } from "../../serde/frame.ts";
import { FileAppender, removeIfPresent } from "../local_file.ts";
import type { BlockAddress, BlockReader, Store } from "./store.ts";

const READ_BYTES = 1024 * 1024;

/** A block's file, held open so that it can be read to the end even if it is removed meanwhile. */
class FileReader implements BlockReader {
  readonly #file: Deno.FsFile;

  constructor(private readonly path: string, public length: number) {
    try {
      this.#file = Deno.openSync(path);
    } catch (cause) {
      throw new DamagedDataError(`Could not open the block ${path}`, { cause });
    }
  }

  batches(): Iterable<Batch> {
    return decodeFrames(this.pieces());
  }

  *pieces(): Generator<Uint8Array> {
    const buffer = new Uint8Array(Math.min(this.length, READ_BYTES));
    for (let at = 0; at < this.length;) {
      this.#file.seekSync(at, Deno.SeekMode.Start);
      const count = this.#file.readSync(buffer.subarray(0, this.length - at));
      if (count === null) throw new DamagedDataError(`The block ${this.path} is shorter than it was written`);
      at += count;
      yield buffer.subarray(0, count);
    }
  }

  [Symbol.dispose](): void {
    this.#file[Symbol.dispose]();
  }
}

/** Opens a block's file. It is checked whole first, so that damage costs a recomputation and not a task attempt. */
export function openBlockFile(path: string, address: BlockAddress): BlockReader {
  const reader = new FileReader(path, address.length);
  try {
    let checksum = 0;
    for (const piece of reader.pieces()) checksum = crc32(piece, checksum);
    if (checksum === address.checksum) return reader;
    throw new DamagedDataError("It fails its checksum");
  } catch (cause) {
    reader[Symbol.dispose]();
    throw new DamagedDataError(`The block ${path} is damaged`, { cause });
  }
}

/** A block in a file of frames. */
export class DiskStore implements Store {
  readonly tier = "disk";
  readonly #appender: FileAppender;
  #reader: FileReader | undefined;
  #checksum = 0;

  constructor(private readonly path: string) {
    Deno.mkdirSync(dirname(path), { recursive: true });

    this.#appender = new FileAppender(path);
    try {
      // Opened now, since an unpersist may remove the file while the task still needs its rows.
      this.#reader = new FileReader(path, 0);
    } catch (error) {
      this.free();
      throw error;
    }
  }

  get bytes(): number {
    return this.#appender.written;
  }

  get address(): BlockAddress {
    return { file: basename(this.path), length: this.bytes, checksum: this.#checksum };
  }

  add(batch: Batch): boolean {
    this.write([encodeFrame(batch)]);
    return true;
  }

  /** Adds frames that are already encoded. */
  write(pieces: Iterable<Uint8Array>): void {
    for (const piece of pieces) {
      this.#appender.write(piece);
      this.#checksum = crc32(piece, this.#checksum);
    }
  }

  seal(): BlockReader {
    const reader = this.#reader!;
    this.#reader = undefined;
    this.#appender[Symbol.dispose]();
    reader.length = this.bytes;
    return reader;
  }

  open(): BlockReader {
    return openBlockFile(this.path, this.address);
  }

  free(): void {
    this.#appender[Symbol.dispose]();
    this.#reader?.[Symbol.dispose]();
    removeIfPresent(this.path);
  }
}
