/**
 * Synchronous reads and writes of the engine's own files: shuffles, spills and blocks.
 * @module
 */
import { DamagedDataError, KindlingError } from "../core/errors.ts";

const READ_BYTES = 256 * 1024;
const GATHERED_BYTES = 64 * 1024;

/** Writes to the end of one file. */
export class FileAppender implements Disposable {
  /** The bytes written through this appender. */
  written = 0;
  #file: Deno.FsFile | undefined;

  /** Opens `path`, and creates it if need be. */
  constructor(readonly path: string) {
    this.#file = this.#guard(() => Deno.openSync(path, { create: true, append: true }));
  }

  /** Writes all of `bytes`. A full disk is an error that says so. */
  write(bytes: Uint8Array): void {
    this.#guard(() => {
      for (let at = 0; at < bytes.length;) at += this.#file!.writeSync(at === 0 ? bytes : bytes.subarray(at));
    });
    this.written += bytes.length;
  }

  /** Closes the file, if it is open. */
  [Symbol.dispose](): void {
    this.#file?.close();
    this.#file = undefined;
  }

  #guard<T>(action: () => T): T {
    try {
      return action();
    } catch (cause) {
      const code = (cause as { code?: string }).code;
      if (code !== "ENOSPC" && code !== "EDQUOT") throw cause;
      throw new KindlingError(
        `The disk is full: could not write ${this.path}. Free some space, or set localDir to a folder on a larger disk.`,
        { cause },
      );
    }
  }
}

/** Adds `pieces` to the end of a file, which is open only meanwhile, and gives their length. */
export function appendToFile(path: string, pieces: Iterable<Uint8Array>): number {
  using file = new FileAppender(path);
  for (const piece of gathered(pieces)) file.write(piece);
  return file.written;
}

let spareBuffer: Uint8Array | undefined;

/** The same bytes with small pieces joined, as a write costs more than copying them. */
function* gathered(pieces: Iterable<Uint8Array>): Generator<Uint8Array> {
  const buffer = spareBuffer ?? new Uint8Array(GATHERED_BYTES);
  let length = 0;
  spareBuffer = undefined;
  for (const piece of pieces) {
    const small = piece.length <= GATHERED_BYTES / 4;
    if (length > 0 && (!small || length + piece.length > GATHERED_BYTES)) {
      yield buffer.subarray(0, length);
      length = 0;
    }
    if (!small) yield piece;
    else {
      buffer.set(piece, length);
      length += piece.length;
    }
  }
  yield buffer.subarray(0, length);
  spareBuffer = buffer;
}

/**
 * Reads `length` bytes of a file from `offset`, in pieces that are each valid until the next is asked for.
 * The file is open only during a read, so any number of readers can be part-way, or abandoned.
 */
export function* readFileRange(path: string, offset: number, length: number): Generator<Uint8Array> {
  const buffer = new Uint8Array(Math.min(length, READ_BYTES));
  for (const end = offset + length; offset < end;) {
    const count = readAt(path, offset, buffer.subarray(0, Math.min(buffer.length, end - offset)));
    if (!count) throw new DamagedDataError(`${path} is shorter than it was written`);
    offset += count;
    yield buffer.subarray(0, count);
  }
}

/** Reads up to `length` bytes of a file from `offset`, at once. It gives fewer only at the file's end. */
export function readFileAt(path: string, offset: number, length: number): Uint8Array {
  const buffer = new Uint8Array(length);
  return buffer.subarray(0, readAt(path, offset, buffer) ?? 0);
}

function readAt(path: string, offset: number, buffer: Uint8Array): number | null {
  using file = Deno.openSync(path);
  if (offset > 0) file.seekSync(offset, Deno.SeekMode.Start);
  return file.readSync(buffer);
}

/** Removes a file or folder that may not exist. */
export function removeIfPresent(path: string): void {
  try {
    Deno.removeSync(path, { recursive: true });
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}
