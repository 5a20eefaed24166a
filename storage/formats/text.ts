import { KindlingError } from "../../core/errors.ts";
import { readAll } from "../files/file_system.ts";
import type { Steps } from "../files/steps.ts";
import { checkStart, wrongEncoding } from "./encoding.ts";
import type { Chunk, Encoder, Encoding, Sink, Source } from "./format.ts";
import { toJson } from "./json_text.ts";

const MAX_WHOLE_TEXT_BYTES = 500 * 2 ** 20;

/** Reads a file as one `[path, bytes]` record. */
export function* readBinary(source: Source): Steps<Chunk> {
  yield [[source.file.path, yield* readAll(source.open(0, Infinity))]];
}

/** Reads a file as one `[path, text]` record. */
export function* readWholeText({ file: { path, size }, open, options: { encoding } }: Source): Steps<Chunk> {
  const tooLarge = () => new KindlingError(`${path} is over 500 MiB, too long for one string. Read it with textFile`);
  if (size! > MAX_WHOLE_TEXT_BYTES) throw tooLarge();
  const bytes = yield* readAll(open(0, Infinity));
  if (bytes.length > MAX_WHOLE_TEXT_BYTES) throw tooLarge();
  checkStart(path, bytes, encoding);
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw wrongEncoding(path, encoding);
  }
  yield [[path, text]];
}

/** A value as `String` gives it, but with dates in ISO 8601, and JSON in place of `[object Object]`. */
export function textOf(value: unknown): string {
  if (typeof value === "string") return value;
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return value.map(textOf).join(",");
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  return typeof value.toString === "function" && value.toString !== Object.prototype.toString
    ? String(value)
    : toJson(value);
}

/** Writes a line for each record. */
class LineEncoder implements Encoder {
  #text = "";

  constructor(readonly sink: Sink, readonly lineOf: (record: unknown) => string) {}

  add(record: unknown): number {
    const line = this.lineOf(record);
    this.#text += line + "\n";
    return line.length + 1;
  }

  flush(): void {
    this.sink(this.#text);
    this.#text = "";
  }
}

/** How much text is gathered before it is written. */
export const TEXT_FLUSH_BYTES = 64 * 1024;

/** The encoding with a line for each record. */
export function lineEncoding(lineOf: (record: unknown) => string): Encoding {
  return { open: (sink) => new LineEncoder(sink, lineOf), flushBytes: TEXT_FLUSH_BYTES };
}
