/**
 * What the formats made of lines share. As in Spark, a line ends at LF, CRLF or a lone CR.
 * @module
 */
import { Buffer, isUtf8 } from "node:buffer";
import { KindlingError } from "../../core/errors.ts";
import { type ByteReader, PIECE_BYTES, readAll } from "../files/file_system.ts";
import { type Steps, wait } from "../files/steps.ts";
import { checkStart, HEAD_BYTES, wrongEncoding } from "./encoding.ts";
import type { Source } from "./format.ts";

/** The longest line that is read, in bytes. */
export const MAX_LINE_BYTES = 128 * 2 ** 20;

const LF = 10;
const CR = 13;
/** Not `fatal`, which is up to ten times slower. Wrong bytes show as U+FFFD. */
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

function lineTooLong(place: string): KindlingError {
  return new KindlingError(`${place}: a line is longer than the limit of ${MAX_LINE_BYTES / 2 ** 20} MiB`);
}

/** Splits text that ends at the end of a line, or of its file. */
export function splitLines(text: string): string[] {
  const lines = (text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text).split("\n");
  if (lines[lines.length - 1] === "") lines.pop();
  return lines;
}

/** Calls `visit` with the offset after each line ending from `start` on, until it gives true. Gives that offset. */
function* findLineEnd(
  source: Source,
  start: number,
  end: number,
  visit: (offset: number) => boolean,
): Steps<never, number | undefined> {
  const reader = source.open(start, end);
  try {
    let offset = start;
    let previous = 0;
    for (let piece; (piece = yield* wait(reader.read())); offset += piece.length) {
      const bytes = Buffer.from(piece.buffer, piece.byteOffset, piece.length);
      if (previous === CR && bytes[0] !== LF && visit(offset)) return offset;
      let lf = bytes.indexOf(LF);
      let cr = bytes.indexOf(CR);
      while (lf >= 0 || cr >= 0) {
        const atCr = cr >= 0 && (lf < 0 || cr < lf);
        const after = (atCr ? cr : lf) + 1;
        if (atCr) cr = bytes.indexOf(CR, after);
        else lf = bytes.indexOf(LF, after);
        const ends = !atCr || (after < bytes.length && bytes[after] !== LF);
        if (ends && visit(offset + after)) return offset + after;
      }
      previous = bytes[bytes.length - 1];
    }
    return previous === CR && offset === end && visit(offset) ? offset : undefined;
  } finally {
    reader.close();
  }
}

/** Where the first line that starts at or after `offset` does so: Infinity if there is none. */
export function* lineStart(source: Source, offset: number): Steps<never, number> {
  if (offset === 0 || offset === Infinity) return offset;
  // The short range spares a remote file a request for much more than is needed.
  for (const reach of [PIECE_BYTES, MAX_LINE_BYTES + 2]) {
    const found = yield* findLineEnd(source, offset - 1, offset + reach, (after) => after < offset + reach);
    if (found !== undefined) return found;
  }
  if (offset + MAX_LINE_BYTES + 2 < source.file.size!) throw lineTooLong(`${source.file.path}, at byte ${offset}`);
  return Infinity;
}

/** The offset after `count` lines from `start`: Infinity if there are not so many. */
export function* skipLines(source: Source, start: number, count: number): Steps<never, number> {
  return count === 0 ? start : (yield* findLineEnd(source, start, Infinity, () => --count === 0)) ?? Infinity;
}

/** Reads a range of whole lines as text, a block of lines at a time. */
export class LineReader {
  /** The lines of the range that have been dealt with. The caller counts them, since it splits them anyway. */
  linesDone = 0;
  #source: Source;
  #start: number;
  #reader: ByteReader;
  #transcoder: TextDecoder | undefined;
  #buffer = Buffer.allocUnsafe(2 * PIECE_BYTES);
  #length = 0;
  #mayHaveBom: boolean;
  #ended = false;
  #linesBefore: number | undefined;

  constructor(source: Source, start: number, end: number) {
    const decoder = new TextDecoder(source.options.encoding, { fatal: true, ignoreBOM: true });
    this.#transcoder = decoder.encoding === "utf-8" ? undefined : decoder;
    this.#source = source;
    this.#start = start;
    this.#mayHaveBom = start === 0;
    this.#reader = source.open(start, end);
  }

  /** The next lines with their endings, or undefined after the last. */
  *next(): Steps<never, string | undefined> {
    while (!this.#ended) {
      const piece = yield* wait(this.#reader.read());
      this.#ended = piece === undefined;
      if (piece && this.#mayHaveBom && this.#length === 0) {
        checkStart(this.#source.file.path, piece, this.#source.options.encoding);
      }
      const from = Math.max(0, this.#length - 1);
      this.#append(this.#transcoder ? this.#transcode(piece) : piece);
      const cut = this.#ended ? this.#length : this.#lastLineEnd(from);
      if (cut > 0) return yield* this.#take(cut);
      if (this.#length > MAX_LINE_BYTES) throw lineTooLong(yield* this.place(0));
    }
  }

  /** The number in the file of a line, given by its index after `linesDone`. */
  *lineNumber(index: number): Steps<never, number> {
    if (this.#linesBefore === undefined) {
      let count = 0;
      if (this.#start > 0) yield* findLineEnd(this.#source, 0, this.#start, () => (count++, false));
      this.#linesBefore = count;
    }
    return this.#linesBefore + this.linesDone + index + 1;
  }

  /** That line as `path:line`. */
  *place(index: number): Steps<never, string> {
    return `${this.#source.file.path}:${yield* this.lineNumber(index)}`;
  }

  /** Deals with a malformed record as `onError` says. */
  *reject(index: number, text: string, cause: string): Steps<never> {
    const { options: { onError }, file: { path } } = this.#source;
    if (onError === "skip") return;
    const line = yield* this.lineNumber(index);
    const message = `${path}:${line}: ${cause}`;
    if (typeof onError !== "function") throw new KindlingError(message);
    onError({ path, line, text, cause, message });
  }

  close(): void {
    this.#reader.close();
  }

  #transcode(piece: Uint8Array | undefined): Uint8Array {
    try {
      return Buffer.from(this.#transcoder!.decode(piece, { stream: piece !== undefined }));
    } catch {
      throw wrongEncoding(this.#source.file.path, this.#transcoder!.encoding);
    }
  }

  #append(piece: Uint8Array | undefined): void {
    if (!piece) return;
    const length = this.#length + piece.length;
    if (length > this.#buffer.length) {
      const larger = Buffer.allocUnsafe(2 * length);
      this.#buffer.copy(larger, 0, 0, this.#length);
      this.#buffer = larger;
    }
    this.#buffer.set(piece, this.#length);
    this.#length = length;
  }

  /** The offset after the last line ending, or 0. A CR at the very end may be half of a CRLF, so it waits. */
  #lastLineEnd(from: number): number {
    const bytes = this.#buffer;
    const last = this.#length - 1;
    for (let i = last; i >= from; i--) if (bytes[i] === LF || (bytes[i] === CR && i < last)) return i + 1;
    return 0;
  }

  *#take(cut: number): Steps<never, string> {
    const bytes = this.#buffer.subarray(0, cut);
    let text = utf8.decode(bytes);
    if (text.includes("\ufffd") && !isUtf8(bytes)) {
      const index = splitLines(bytes.toString("latin1")).findIndex((line) => !isUtf8(Buffer.from(line, "latin1")));
      throw wrongEncoding(yield* this.place(index));
    }
    this.#buffer.copyWithin(0, cut, this.#length);
    this.#length -= cut;
    if (this.#mayHaveBom && text[0] === "\ufeff") text = text.slice(1);
    this.#mayHaveBom = false;
    return text;
  }
}

/** Reads a split's lines, and gives out what `convert` makes of each block of them. */
export function* readLines(
  source: Source,
  convert?: (lines: string[], reader: LineReader, text: string) => Steps<never, unknown[]>,
): Steps<unknown[]> {
  const start = yield* lineStart(source, source.start);
  if (start >= source.end) return;
  const end = yield* lineStart(source, source.end);
  // The reader's own check would see too little of the file.
  if (start === 0 && end < HEAD_BYTES) {
    checkStart(source.file.path, yield* readAll(source.open(0, HEAD_BYTES)), source.options.encoding);
  }
  const reader = new LineReader(source, start, end);
  try {
    for (let text; (text = yield* reader.next()) !== undefined;) {
      const lines = splitLines(text);
      const count = lines.length;
      yield convert ? yield* convert(lines, reader, text) : lines;
      reader.linesDone += count;
    }
  } finally {
    reader.close();
  }
}
