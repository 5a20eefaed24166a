import { KindlingError } from "../../core/errors.ts";
import { readFileRange } from "../local_file.ts";
import type { Encoder, Encoding, Sink, Split } from "./format.ts";
import { toJson } from "./json_text.ts";
import type { CsvSaveOptions } from "./options.ts";
import { asRow, MAX_COLUMNS } from "./rows.ts";
import { TEXT_FLUSH_BYTES } from "./text.ts";

/** What a spreadsheet may run. Apostrophes before it are escaped too, so that the escaping can be undone. */
const FORMULA = /^'*(?:[\t\r]|\s*[-=+@＝＋－＠])/;
const NUMBER = /^[-+](\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

/** A cell of a file that was saved with formulas escaped, as it was before. */
export function unescapeFormula(cell: string): string {
  return cell[0] === "'" && FORMULA.test(cell) ? cell.slice(1) : cell;
}

class CsvEncoder implements Encoder {
  /** Set once a record has brought a new column, since the header and the earlier rows then need rewriting. */
  convert?: (from: string, to: Sink) => void;
  #names: string[];
  #known = new Set<string>();
  #rows = 0;
  /** For each row that brought new columns, how many columns there then were. */
  #widths = new Map<number, number>();
  #text = "";
  #escaped = false;
  #delimiter: string;
  /** Cells with any likely delimiter are quoted, so that a reader finds the real one. */
  #special: RegExp;

  constructor(private readonly sink: Sink, private readonly options: Omit<CsvSaveOptions, "compression">) {
    this.#names = [...options.columns ?? []];
    this.#delimiter = options.delimiter ?? ",";
    this.#special = new RegExp(`["\\r\\n\\t,;|${RegExp.escape(this.#delimiter)}]`);
  }

  add(record: unknown): number {
    const { columns, header = true } = this.options;
    const before = this.#text.length;
    const names = this.#names;
    const row = asRow(record, columns);
    if (columns) this.#checkColumns(record, row);
    else this.#addNames(row);
    if (names.length === 0) throw new KindlingError(`Cannot save ${Deno.inspect(record)} as CSV: it has no columns`);
    if (this.#rows++ === 0 && header) this.#text = this.#header();
    let line = this.#cell(row[names[0]]);
    for (let i = 1; i < names.length; i++) line += this.#delimiter + this.#cell(row[names[i]]);
    // A row of nothing but delimiters would be read as no row.
    this.#text += line.length < names.length ? `""${line}\n` : line + "\n";
    return this.#text.length - before;
  }

  flush(): void {
    this.sink(this.#text);
    this.#text = "";
  }

  notes(): Pick<Split, "escaped" | "delimiter"> {
    return {
      escaped: this.#escaped || undefined,
      delimiter: ",;|\t".includes(this.#delimiter) ? undefined : this.#delimiter,
    };
  }

  #header(): string {
    return this.#names.map((name) => this.#cell(name)).join(this.#delimiter) + "\n";
  }

  #checkColumns(record: unknown, row: Record<string, unknown>): void {
    const names = this.#names;
    const fits = Array.isArray(record)
      ? record.length <= names.length
      : this.#rows > 0 || names.some((name) => name in row);
    if (!fits) {
      throw new KindlingError(`The record ${Deno.inspect(record)} does not fit the columns ${JSON.stringify(names)}`);
    }
  }

  #addNames(row: Record<string, unknown>): void {
    let place = 0;
    for (const name in row) {
      if (name === this.#names[place++] || this.#known.has(name)) continue;
      if (this.#names.length === MAX_COLUMNS) throw new KindlingError(`Cannot save over ${MAX_COLUMNS} columns as CSV`);
      this.#known.add(name);
      this.#widths.set(this.#rows, this.#names.push(name));
      if (this.#rows > 0) this.convert = this.#widen;
    }
  }

  /** Copies the file with the full header, and with empty cells added to the rows that are short of it. */
  #widen(from: string, to: Sink): void {
    const { header = true } = this.options;
    if (header) to(this.#header());
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    let [row, width, isQuoted] = [header ? -1 : 0, 0, false];
    for (const piece of readFileRange(from, 0, Deno.statSync(from).size)) {
      let text = "";
      for (const [token] of decoder.decode(piece, { stream: true }).matchAll(/["\n]|[^"\n]+/g)) {
        if (token === '"') isQuoted = !isQuoted;
        const endsRow = token === "\n" && !isQuoted;
        if (endsRow) width = this.#widths.get(row) ?? width;
        if (row >= 0) text += endsRow ? this.#delimiter.repeat(this.#names.length - width) + token : token;
        if (endsRow) row++;
      }
      to(text);
    }
  }

  #cell(value: unknown): string {
    if (typeof value === "string") return this.#string(value);
    // A column named, say, "constructor" finds a function in a record that lacks it.
    if (value === null || value === undefined || typeof value === "function") return "";
    if (typeof value === "number" && this.#delimiter === ",") return "" + value;
    if (value instanceof Date) return this.#quoted(value.toJSON() ?? "");
    const isPrimitive = typeof value === "number" || typeof value === "bigint" || typeof value === "boolean";
    return isPrimitive ? this.#quoted(String(value)) : this.#string(toJson(value));
  }

  #string(text: string): string {
    const first = text === "" ? 0 : text.charCodeAt(0);
    const startsPlainly = (first >= 0x41 && first <= 0x7e) || (first >= 0x30 && first <= 0x39);
    if (startsPlainly || this.options.escapeFormulas === false || !FORMULA.test(text) || NUMBER.test(text)) {
      return this.#quoted(text);
    }
    this.#escaped = true;
    return this.#quoted("'" + text);
  }

  /** Quotes also tell an empty string from null, and keep spaces at the ends from being trimmed. */
  #quoted(text: string): string {
    const isBare = !this.#special.test(text) && text !== "" && text.trim().length === text.length;
    return isBare ? text : `"${text.replaceAll('"', '""')}"`;
  }
}

/** Writes CSV, with a header in each file that has records. */
export function csvEncoding(options: Omit<CsvSaveOptions, "compression">): Encoding {
  const folders = [options.partitionBy ?? []].flat();
  const columns = options.columns?.filter((name) => !folders.includes(name));
  return { open: (sink) => new CsvEncoder(sink, { ...options, columns }), flushBytes: TEXT_FLUSH_BYTES };
}
