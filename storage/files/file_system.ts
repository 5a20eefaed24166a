import { Buffer } from "node:buffer";
import { type Steps, wait } from "./steps.ts";

/** A file, as the driver found it. */
export interface FileInfo {
  /** An absolute local path, or a URL. */
  path: string;
  /** Its length in bytes. Absent where it can only be read whole, from the start. */
  size?: number;
  /** A remote file's ETag, which keeps ranges of two versions from being mixed. */
  version?: string;
}

/** A file or a folder. */
export interface Entry extends FileInfo {
  folder: boolean;
}

/** Bytes in pieces. Local files answer at once, and all others with a promise. */
export interface ByteReader {
  /** The next piece, good until the next call, or undefined at the end. */
  read(): Uint8Array | undefined | Promise<Uint8Array | undefined>;
  close(): void;
}

/** Somewhere that files are read from. */
export interface FileSystem {
  /** What is at the path, if anything. */
  stat(path: string): Promise<Entry | undefined>;
  /** A folder's direct children, in any order. */
  list(folder: string): Promise<Entry[]>;
  /** Reads from `start` up to `end`, which may lie past the end of the file. */
  open(file: FileInfo, start: number, end: number): ByteReader;
}

/** Drains and closes a reader, giving its bytes in memory of their own. */
export function* readAll(reader: ByteReader): Steps<never, Uint8Array<ArrayBuffer>> {
  try {
    const pieces: Uint8Array[] = [];
    for (let piece; (piece = yield* wait(reader.read()));) pieces.push(Buffer.from(piece));
    const bytes = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
    pieces.reduce((offset, piece) => (bytes.set(piece, offset), offset + piece.length), 0);
    return bytes;
  } finally {
    reader.close();
  }
}

/** The most that a reader gives at once: what is made of a piece should die in the young generation. */
export const PIECE_BYTES = 64 * 1024;

/** A reader over pieces of any size that arrive asynchronously. */
export function readerOf(source: AsyncIterable<Uint8Array>): ByteReader {
  const pieces = source[Symbol.asyncIterator]();
  let rest: Uint8Array = new Uint8Array();
  return {
    async read(): Promise<Uint8Array | undefined> {
      while (rest.length === 0) {
        const next = await pieces.next();
        if (next.done) return undefined;
        rest = next.value;
      }
      const piece = rest.subarray(0, PIECE_BYTES);
      rest = rest.subarray(piece.length);
      return piece;
    },
    // Nothing more is wanted of the source, so neither is its failure to close.
    close: () => void pieces.return?.().catch(() => {}),
  };
}
