import { KindlingError } from "../../core/errors.ts";
import type { Encoder, Encoding, Sink, Split } from "./format.ts";
import { toJson } from "./json_text.ts";
import type { CsvSaveOptions } from "./options.ts";
import { asRow, isStruct } from "./rows.ts";
import { TEXT_FLUSH_BYTES } from "./text.ts";

/** What a spreadsheet may run. Apostrophes before it are escaped too, so that the escaping can be undone. */
const FORMULA = /^'*(?:[\t\r]|\s*[-=+@＝＋－＠])/;
const NUMBER = /^[-+](\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

/** A cell of a file that was saved with formulas escaped, as it was before. */
export function unescapeFormula(cell: string): string {
  return cell[0] === "'" && FORMULA.test(cell) ? cell.slice(1) : cell;
}

class CsvEncoder implements Encoder {
  #names: readonly string[] | undefined;
  #known = new Set<string>();
  #text = "";
  #escaped = false;
  #delimiter: string;
  /** Cells with any likely delimiter are quoted, so that a reader finds the real one. */
  #needsQuotes: RegExp;
  /** Most strings fail this one test, and are written as they are. */
  #needsCare: RegExp;

  constructor(private readonly sink: Sink, private readonly options: Omit<CsvSaveOptions, "compression">) {
    this.#delimiter = options.delimiter ?? ",";
    const special = `["\\r\\n\\t,;|${RegExp.escape(this.#delimiter)}]`;
    this.#needsQuotes = new RegExp(`${special}|^\\s|\\s$|^$`);
    this.#needsCare = new RegExp(`${special}|^[-'=+@＝＋－＠\\s]|\\s$|^$`);
  }

  add(record: unknown): number {
    const { columns, header = true } = this.options;
    const before = this.#text.length;
    const names = this.#names ?? this.#begin(record, columns, header);
    let line = "";
    if (Array.isArray(record)) {
      if (record.length > names.length) throw this.#misfit(`${record.length} items`);
      for (let i = 0; i < names.length; i++) {
        line += i > 0 ? this.#delimiter + this.#cell(record[i]) : this.#cell(record[i]);
      }
    } else {
      const row = asRow(record, columns);
      if (!columns) this.#checkNames(row, names);
      for (let i = 0; i < names.length; i++) {
        line += i > 0 ? this.#delimiter + this.#cell(row[names[i]]) : this.#cell(row[names[i]]);
      }
    }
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

  #begin(record: unknown, columns: readonly string[] | undefined, header: boolean): readonly string[] {
    const names = columns ?? Object.keys(asRow(record));
    if (names.length === 0) throw new KindlingError(`Cannot save ${Deno.inspect(record)} as CSV: it has no columns`);
    if (isStruct(record) && !names.some((name) => name in record)) {
      throw new KindlingError(`None of the columns ${JSON.stringify(names)} is in the record ${Deno.inspect(record)}`);
    }
    if (header) this.#text += names.map((name) => this.#cell(name)).join(this.#delimiter) + "\n";
    this.#known = new Set(names);
    return this.#names = names;
  }

  #checkNames(row: Record<string, unknown>, names: readonly string[]): void {
    let i = 0;
    for (const name in row) {
      if (name !== names[i++] && !this.#known.has(name)) throw this.#misfit(`the property "${name}"`);
    }
  }

  #misfit(what: string): KindlingError {
    return new KindlingError(
      `A record has ${what}, but the CSV columns are ${JSON.stringify(this.#names)}. ` +
        "Name them all with { columns: [...] }",
    );
  }

  #cell(value: unknown): string {
    if (typeof value === "string") return this.#needsCare.test(value) ? this.#careful(value) : value;
    if (value === null || value === undefined) return "";
    if (typeof value === "number" && this.#delimiter === ",") return "" + value;
    if (value instanceof Date) return this.#quoted(value.toJSON() ?? "");
    const isPrimitive = typeof value === "number" || typeof value === "bigint" || typeof value === "boolean";
    return isPrimitive ? this.#quoted(String(value)) : this.#careful(toJson(value));
  }

  #careful(text: string): string {
    if (this.options.escapeFormulas === false || !FORMULA.test(text) || NUMBER.test(text)) return this.#quoted(text);
    this.#escaped = true;
    return this.#quoted("'" + text);
  }

  #quoted(text: string): string {
    return this.#needsQuotes.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }
}

/** Writes CSV, with a header in each file that has records. */
export function csvEncoding(options: Omit<CsvSaveOptions, "compression">): Encoding {
  const folders = [options.partitionBy ?? []].flat();
  const columns = options.columns?.filter((name) => !folders.includes(name));
  return { open: (sink) => new CsvEncoder(sink, { ...options, columns }), flushBytes: TEXT_FLUSH_BYTES };
}
