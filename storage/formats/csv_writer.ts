import { KindlingError } from "../../core/errors.ts";
import { readFileRange } from "../local_file.ts";
import { CellWriter } from "./csv_cells.ts";
import type { Encoder, Encoding, Sink, Split } from "./format.ts";
import type { CsvSaveOptions } from "./options.ts";
import { asRow, isStruct, MAX_COLUMNS } from "./rows.ts";
import { TEXT_FLUSH_BYTES } from "./text.ts";

class CsvEncoder implements Encoder {
  /** Set once a record has brought a new column, since the header and the earlier rows then need rewriting. */
  convert?: (from: string, to: Sink) => void;
  #names: string[];
  #known = new Set<string>();
  /** Whether an array's items are the columns in their order. */
  #isPositional = true;
  #rows = 0;
  /** For each row that brought new columns, how many columns there then were. */
  #widths = new Map<number, number>();
  #cells: CellWriter;

  constructor(private readonly sink: Sink, private readonly options: Omit<CsvSaveOptions, "compression">) {
    this.#names = [...options.columns ?? []];
    this.#cells = new CellWriter(options.delimiter ?? ",", options.escapeFormulas ?? true);
  }

  add(record: unknown): number {
    const cells = this.#cells;
    const before = cells.length;
    if (this.#rows === 0 || !this.#writeInOrder(record)) this.#writeByName(record);
    this.#rows++;
    cells.endRow(this.#names.length);
    return cells.length - before;
  }

  flush(): void {
    // Under `partitionBy` a task may have thousands of encoders.
    this.sink(this.#cells.take(this.options.partitionBy === undefined));
  }

  notes(): Pick<Split, "escaped" | "delimiter"> {
    const { hasEscaped, delimiter } = this.#cells;
    return { escaped: hasEscaped || undefined, delimiter: ",;|\t".includes(delimiter) ? undefined : delimiter };
  }

  /** Writes a record that has just the columns, in their order, with no look-up by name. Otherwise gives false. */
  #writeInOrder(record: unknown): boolean {
    const names = this.#names;
    const cells = this.#cells;
    let count = 0;
    if (Array.isArray(record)) {
      if (this.#isPositional && record.length === names.length) {
        while (count < names.length) cells.write(record[count++]);
      }
    } else if (isStruct(record)) {
      for (const name in record) {
        if (name !== names[count++]) {
          count = -1;
          break;
        }
        cells.write(record[name]);
      }
    }
    if (count !== names.length) cells.dropRow();
    return count === names.length;
  }

  #writeByName(record: unknown): void {
    const { columns, header = true } = this.options;
    const names = this.#names;
    const row = asRow(record, columns);
    if (columns) this.#checkColumns(record, row);
    else this.#addNames(row);
    if (names.length === 0) throw new KindlingError(`Cannot save ${Deno.inspect(record)} as CSV: it has no columns`);
    if (this.#rows === 0 && header) this.#writeHeader();
    for (let i = 0; i < names.length; i++) this.#cells.write(row[names[i]]);
  }

  #writeHeader(): void {
    for (const name of this.#names) this.#cells.write(name);
    this.#cells.endRow(this.#names.length);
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
      this.#isPositional &&= name === `_${this.#names.length}`;
      if (this.#rows > 0) this.convert = this.#widen;
    }
  }

  /** Copies the file with the full header, and with empty cells added to the rows that are short of it. */
  #widen(from: string, to: Sink): void {
    const { header = true } = this.options;
    if (header) this.#writeHeader();
    to(this.#cells.take());
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    let [row, width, isQuoted] = [header ? -1 : 0, 0, false];
    for (const piece of readFileRange(from, 0, Deno.statSync(from).size)) {
      let text = "";
      for (const [token] of decoder.decode(piece, { stream: true }).matchAll(/["\n]|[^"\n]+/g)) {
        if (token === '"') isQuoted = !isQuoted;
        const endsRow = token === "\n" && !isQuoted;
        if (endsRow) width = this.#widths.get(row) ?? width;
        if (row >= 0) text += endsRow ? this.#cells.delimiter.repeat(this.#names.length - width) + token : token;
        if (endsRow) row++;
      }
      to(text);
    }
  }
}

/** Writes CSV, with a header in each file that has records. */
export function csvEncoding(options: Omit<CsvSaveOptions, "compression">): Encoding {
  const folders = [options.partitionBy ?? []].flat();
  const columns = options.columns?.filter((name) => !folders.includes(name));
  return { open: (sink) => new CsvEncoder(sink, { ...options, columns }), flushBytes: TEXT_FLUSH_BYTES };
}
