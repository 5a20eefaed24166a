// Whether a file's bytes are text in the encoding that it is read with.

import { Buffer } from "node:buffer";
import { KindlingError } from "../../core/errors.ts";

/** How much of the start of a file is looked at. */
export const HEAD_BYTES = 4096;

const BYTE_ORDER_MARKS = Object.entries({ "utf-8": "efbbbf", "utf-16le": "fffe", "utf-16be": "feff" });

/** The first bytes of files that are often taken for text, and what to say of each. */
const NOT_TEXT = Object.entries({
  "1f8b08": "is compressed with gzip. Give it the ending .gz",
  "28b52ffd": "is compressed with zstd. Give it the ending .zst",
  "504b0304": "is a ZIP archive or a workbook, not text. Unpack it, or export it as CSV",
  "5041523115": "is a Parquet file, not text. Read it with parquet",
});

/** Whether a reader can start in the middle of a file in this encoding. */
export function isSplittableEncoding(label = "utf-8"): boolean {
  return /^(utf-8|windows-|iso-8859-|koi8-|macintosh|ibm866)/.test(new TextDecoder(label).encoding);
}

/** The error for bytes that are not text in the encoding. `place` is a path, or `path:line`. */
export function wrongEncoding(place: string, encoding = "utf-8"): KindlingError {
  return new KindlingError(
    `${place}: the bytes are not valid ${encoding}. ` +
      `Pass the file's encoding, such as { encoding: "windows-1252" } or { encoding: "utf-16le" }`,
  );
}

/** Whether the zero bytes are those of UTF-16: of its line ends in any script, or of most letters in a Latin one. */
function looksLike(encoding: string, head: Buffer): boolean {
  if (head.indexOf(0) === head.lastIndexOf(0)) return false;
  const text = new TextDecoder(encoding).decode(head);
  if (text.includes("\0")) return false;
  const lineEnds = text.split("\n").length - 1;
  return 2 * lineEnds > head.filter((byte) => byte === 10).length ||
    2 * text.replace(/[^ -~]/g, "").length > text.length;
}

/**
 * Throws if a file's first bytes show that it is not in the encoding `label`.
 * Decoding alone would miss that, as UTF-16 is often valid UTF-8, and anything is valid in a one-byte encoding.
 */
export function checkStart(path: string, bytes: Uint8Array, label: string | undefined): void {
  const head = Buffer.from(bytes.subarray(0, HEAD_BYTES));
  const hex = head.toString("hex", 0, 8);
  const other = NOT_TEXT.find(([start]) => hex.startsWith(start));
  if (other) throw new KindlingError(`${path} ${other[1]}`);
  const { encoding } = new TextDecoder(label);
  const marked = BYTE_ORDER_MARKS.find(([, mark]) => hex.startsWith(mark))?.[0];
  // Zeros are only a clue, so naming a Unicode encoding overrules them.
  const isSettled = label !== undefined && encoding.startsWith("utf-");
  const found = marked ?? (isSettled ? encoding : ["utf-16le", "utf-16be"].find((wide) => looksLike(wide, head)));
  if (found === undefined || found === encoding) return;
  const clue = marked ? "byte order mark says" : "zero bytes suggest";
  throw new KindlingError(`${path} is read as ${encoding}, but its ${clue} ${found}. Pass { encoding: "${found}" }`);
}
