import { Buffer } from "node:buffer";
import { toJson } from "./json_text.ts";

/** What a spreadsheet may run. Apostrophes before it are escaped too, so that the escaping can be undone. */
const FORMULA = /^'*(?:[\t\r]|\s*[-=+@＝＋－＠])/;
const NUMBER = /^[-+](\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
/** Cells with any likely delimiter are quoted, so that a reader finds the real one. */
const SPECIAL = /["\r\n\t,;|]/;

const tableOf = (pattern: RegExp): Uint8Array =>
  Uint8Array.from({ length: 128 }, (_, code) => +pattern.test(String.fromCharCode(code)));
const NEEDS_QUOTES = tableOf(SPECIAL);
const STARTS_PLAINLY = tableOf(/[^-'=+@\s]/);
const NO_BYTES = Buffer.alloc(0);

/** A cell of a file that was saved with formulas escaped, as it was before. */
export function unescapeFormula(cell: string): string {
  return cell[0] === "'" && FORMULA.test(cell) ? cell.slice(1) : cell;
}

/** Writes rows of cells as bytes. An ordinary cell is checked and copied in one pass, with no string built. */
export class CellWriter {
  /** The bytes written since the last `take`. */
  length = 0;
  /** Whether any formula has been escaped. */
  hasEscaped = false;
  #bytes = NO_BYTES;
  #rowStart = 0;
  #delimiter: number;
  #needsQuotes: Uint8Array;
  /** Whether a whole number can be written without a look for the delimiter in it. */
  #digitsArePlain: boolean;

  constructor(readonly delimiter: string, private readonly escapesFormulas: boolean) {
    this.#delimiter = delimiter.charCodeAt(0);
    this.#needsQuotes = NEEDS_QUOTES.with(this.#delimiter, 1);
    this.#digitsArePlain = !/\d/.test(delimiter);
  }

  /** Writes a cell, and a delimiter after it. */
  write(value: unknown): void {
    if (typeof value === "string") this.#writeText(value, this.escapesFormulas);
    else if (typeof value === "number" && (value | 0) === value && value >= 0 && this.#digitsArePlain) {
      this.#writeDigits(value | 0);
    } else if (typeof value === "number" || typeof value === "bigint" || typeof value === "boolean") {
      this.#writeText("" + value, false);
    } else if (typeof value === "object" && value !== null) {
      if (value instanceof Date) return this.write(value.toJSON());
      // What JSON has as a string, such as a URL, gets no quotes of JSON's.
      const json = toJson(value);
      return this.write(json[0] === '"' ? JSON.parse(json) : json);
    } else this.#reserve(0);
    this.#bytes[this.length++] = this.#delimiter;
  }

  /** Ends a row of `width` cells. */
  endRow(width: number): void {
    // A row of nothing but delimiters would be read as no row, so its last cell is made an empty string.
    if (this.length - this.#rowStart === width) {
      this.length--;
      this.write("");
    }
    this.#bytes[this.length - 1] = 10;
    this.#rowStart = this.length;
  }

  /** Forgets the cells of a row that has not been ended. */
  dropRow(): void {
    this.length = this.#rowStart;
  }

  /** Gives the rows written so far. With `reuse` they are good until the next write; without, their memory is let go. */
  take(reuse = false): Uint8Array {
    const bytes = this.#bytes.subarray(0, this.length);
    if (!reuse) this.#bytes = NO_BYTES;
    this.length = this.#rowStart = 0;
    return bytes;
  }

  #writeDigits(value: number): void {
    this.#reserve(10);
    const bytes = this.#bytes;
    let at = this.length + 1;
    for (let power = 10; power <= value; power *= 10) at++;
    this.length = at;
    do {
      const rest = value / 10 | 0;
      bytes[--at] = 48 + value - 10 * rest;
      value = rest;
    } while (value > 0);
  }

  #writeText(text: string, escapes: boolean): void {
    const length = text.length;
    this.#reserve(length);
    const bytes = this.#bytes;
    const start = this.length;
    const needsQuotes = this.#needsQuotes;
    let i = 0;
    for (; i < length; i++) {
      const code = text.charCodeAt(i);
      if (code > 127 || needsQuotes[code] === 1) break;
      bytes[start + i] = code;
    }
    const isOrdinary = i === length && i > 0 && bytes[start + i - 1] > 32 &&
      (escapes ? STARTS_PLAINLY[bytes[start]] === 1 : bytes[start] > 32);
    if (isOrdinary) this.length += i;
    else this.#writeWithCare(text, escapes);
  }

  /** Quotes also tell an empty string from null, and keep spaces at the ends from being trimmed. */
  #writeWithCare(text: string, escapes: boolean): void {
    if (escapes && FORMULA.test(text) && !NUMBER.test(text)) {
      this.hasEscaped = true;
      text = "'" + text;
    }
    if (SPECIAL.test(text) || text.includes(this.delimiter) || text === "" || text.trim() !== text) {
      text = `"${text.replaceAll('"', '""')}"`;
    }
    this.#reserve(3 * text.length);
    this.length += this.#bytes.write(text, this.length);
  }

  /** Makes room for so many bytes and a delimiter. */
  #reserve(count: number): void {
    if (this.length + count < this.#bytes.length) return;
    const larger = Buffer.allocUnsafe(4 * this.length + count + 64);
    this.#bytes.copy(larger, 0, 0, this.length);
    this.#bytes = larger;
  }
}
