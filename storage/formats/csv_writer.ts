import { KindlingError } from "../../core/errors.ts";
import { readFileRange } from "../local_file.ts";
import { CellWriter } from "./csv_cells.ts";
import type { Encoder, Encoding, Sink, Split } from "./format.ts";
import type { CsvSaveOptions } from "./options.ts";
import type { SeenType } from "./parquet_schema.ts";
import { asRow, isStruct, MAX_COLUMNS } from "./rows.ts";
import { TEXT_FLUSH_BYTES } from "./text.ts";

/** The columns of a task's files, in the order in which they were first seen. */
class Columns {
  readonly names: string[] = [];
  /** Whether an array's items are the columns in their order. */
  isPositional = true;
  #known = new Set<string>();

  add(name: string): void {
    if (this.#known.has(name)) return;
    if (this.names.length === MAX_COLUMNS) throw new KindlingError(`Cannot save over ${MAX_COLUMNS} columns as CSV`);
    this.#known.add(name);
    this.isPositional &&= name === `_${this.names.length + 1}`;
    this.names.push(name);
  }
}

class CsvEncoder implements Encoder {
  #names: readonly string[];
  #rows = 0;
  /** For each row that is wider than the one before it, its width. */
  #widths = new Map<number, number>();
  #width = 0;
  #cells: CellWriter;

  constructor(
    private readonly sink: Sink,
    private readonly columns: Columns,
    private readonly options: Omit<CsvSaveOptions, "compression">,
  ) {
    this.#names = columns.names;
    this.#cells = new CellWriter(options.delimiter ?? ",", options.escapeFormulas ?? true);
  }

  /** Set once there is a column that the first row lacks, since the header and the earlier rows then need rewriting. */
  get convert(): Encoder["convert"] {
    return this.#rows > 0 && this.#widths.get(0)! < this.#names.length ? this.#widen : undefined;
  }

  add(record: unknown): number {
    const cells = this.#cells;
    const before = cells.length;
    if (this.#rows === 0 || !this.#writeInOrder(record)) this.#writeByName(record);
    if (this.#width < this.#names.length) this.#widths.set(this.#rows, this.#width = this.#names.length);
    this.#rows++;
    cells.endRow(this.#width);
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
      if (this.columns.isPositional && record.length === names.length) {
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
    else for (const name in row) this.columns.add(name);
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

/** Writes CSV, with at least the columns of `schema`, and a header in each file that has records. */
export function csvEncoding(options: Omit<CsvSaveOptions, "compression">, schema: SeenType[] = []): Encoding {
  const folders = [options.partitionBy ?? []].flat();
  const given = options.columns?.filter((name) => !folders.includes(name));
  const columns = new Columns();
  for (const name of given ?? schema.map(({ name }) => name)) columns.add(name);
  if (given) columns.isPositional = true;
  return {
    open: (sink) => new CsvEncoder(sink, columns, { ...options, columns: given }),
    flushBytes: TEXT_FLUSH_BYTES,
    schema: () => columns.names.map((name) => ({ name, kind: "string", children: [] })),
  };
}
