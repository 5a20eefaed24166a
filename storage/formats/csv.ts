import { KindlingError } from "../../core/errors.ts";
import { loadPapaParse } from "../../deps.ts";
import type { Steps } from "../files/steps.ts";
import { findLayout, hasWidth, isBlank, type Layout, type ParseQuoted } from "./csv_layout.ts";
import { MAX_OPEN_BYTES, OPEN_TOO_LONG, RecordFramer, type Records, recordStart, standardized } from "./csv_records.ts";
import { BadCell, cellReader } from "./csv_types.ts";
import { unescapeFormula } from "./csv_cells.ts";
import type { Chunk, Read, Source } from "./format.ts";
import { LineReader, skipLines } from "./lines.ts";
import { withColumns } from "./partition_folders.ts";
import { recordBuilder } from "./rows.ts";

/** How much of the start of a file decides its layout. */
const HEAD_LENGTH = 64 * 1024;

interface Failure {
  index: number;
  cause: string;
  isAmbiguous?: boolean;
}

/** The header's names. One that alone differs from a `wanted` name only in case is spelled as that is. */
function spelledAs(wanted: string[], header: string[]): string[] {
  const names = [...header];
  for (const name of wanted.filter((name) => !header.includes(name))) {
    const alike = header.filter((other) => other.toLowerCase() === name.toLowerCase() && !wanted.includes(other));
    if (alike.length === 1) names[header.indexOf(alike[0])] = name;
  }
  return names;
}

/** Turns the texts of records into records, by a file's layout. */
class RecordMaker {
  /** The values of the file's `column=value` folders. */
  folderColumns: [string, unknown][];
  #names: string[];
  #build: (cells: unknown[]) => unknown;
  #typed: { place: number; read: (cell: string) => unknown }[] = [];
  #cells: string[] = [];

  constructor(private readonly source: Source, private readonly layout: Layout, private readonly parse: ParseQuoted) {
    const { file: { path }, options, options: { columns, types = {} }, columns: folders = [] } = source;
    const isInFolders = (name: string): boolean => folders.some(([folder]) => folder === name);
    const header = layout.names?.map((name) => source.escaped ? unescapeFormula(name) : name);
    let names = header && spelledAs([...columns ?? [], ...Object.keys(types)], header);
    const missing = (wanted: readonly string[]): string | undefined =>
      wanted.find((name) => !this.#names.includes(name) && !isInFolders(name));
    const refuse = (name: string): KindlingError =>
      new KindlingError(`${path} has no column "${name}". Its columns are ${JSON.stringify(this.#names)}`);

    this.#names = names ?? Array.from({ length: layout.width }, (_, i) => String(i));
    const unknown = columns && missing(columns);
    if (unknown !== undefined && columns!.length !== layout.width) throw refuse(unknown);
    if (unknown !== undefined) names = this.#names = [...columns!];
    const untyped = missing(Object.keys(types));
    if (untyped !== undefined) throw refuse(untyped);

    const kept = columns?.filter((name) => this.#names.includes(name)) ?? this.#names;
    const places = new Map(this.#names.map((name, place) => [name, place]));
    this.#build = names
      ? recordBuilder("row", kept, kept.map((name) => places.get(name)!))
      : (cells) => cells.slice(0, layout.width);

    const typeOf = (name: string) => Object.hasOwn(types, name) ? types[name] : "string";
    const cellsOf = (name: string): string[] => layout.sample.slice(0, 1000).map((row) => row[places.get(name)!] ?? "");
    const readerOf = (name: string): ((cell: string) => unknown) | undefined => {
      const type = typeOf(name);
      if (type === "string") return undefined;
      const evidence = [cellsOf(name), Object.keys(types).filter((other) => types[other] === type).flatMap(cellsOf)];
      return cellReader(type, evidence, { ...options, delimiter: layout.dialect.delimiter });
    };
    for (const name of kept) {
      const read = readerOf(name);
      if (read) this.#typed.push({ place: places.get(name)!, read });
    }
    const keptFolders = folders.filter(([name]) => !columns || kept.length === layout.width || columns.includes(name));
    this.folderColumns = keptFolders.map(([name, text]) => {
      try {
        const read = readerOf(name);
        return [name, read ? read(text as string) : text];
      } catch (error) {
        throw error instanceof BadCell
          ? new KindlingError(`${path}: the folder ${name}=${text} ${error.cause}`)
          : error;
      }
    });
  }

  /** Adds a block's good records to `made`, and gives the bad ones. */
  make(records: Records, made: unknown[]): Failure[] {
    const { texts, faults, quoted } = records;
    const { dialect: { delimiter }, width } = this.layout;
    const parsed = this.parse(records, delimiter);
    const failures: Failure[] = [];
    for (let index = 0, nextQuoted = 0; index < texts.length; index++) {
      const text = texts[index];
      const fault = faults?.get(index);
      if (fault) failures.push({ index, cause: fault });
      if (fault || isBlank(text, delimiter)) continue;
      const isQuoted = nextQuoted < quoted.length && quoted[nextQuoted] === index;
      let cells = isQuoted ? parsed[nextQuoted++] : this.#split(text);
      if (!hasWidth(cells, width)) {
        failures.push({ index, cause: `expected ${width} cell${width > 1 ? "s" : ""} but found ${cells.length}` });
        continue;
      }
      if (this.source.escaped) cells = cells.map(unescapeFormula);
      const failure = this.#typed.length > 0 && this.#convert(cells, index);
      if (failure) failures.push(failure);
      else made.push(this.#build(cells));
    }
    return failures;
  }

  /** `split`, into an array that is reused: twice as fast on short cells. */
  #split(text: string): string[] {
    const cells = this.#cells;
    const delimiter = this.layout.dialect.delimiter;
    let count = 0;
    let start = 0;
    for (let end; (end = text.indexOf(delimiter, start)) >= 0; start = end + 1) cells[count++] = text.slice(start, end);
    cells[count++] = text.slice(start);
    if (cells.length !== count) cells.length = count;
    return cells;
  }

  #convert(cells: unknown[], index: number): Failure | undefined {
    for (const { place, read } of this.#typed) {
      const cell = cells[place] as string;
      try {
        cells[place] = read(cell);
      } catch (error) {
        if (!(error instanceof BadCell)) throw error;
        const cause = `${JSON.stringify(cell.slice(0, 80))} in column "${this.#names[place]}" ${error.cause}`;
        return { index, cause, isAmbiguous: error.isAmbiguous };
      }
    }
  }
}

/** Text without its first lines, and how many more there were to drop. */
function dropLines(text: string, count: number): [rest: string, left: number] {
  const ending = /\r\n?|\n/g;
  for (; count > 0; count--) if (!ending.test(text)) return ["", count];
  return [text.slice(ending.lastIndex), 0];
}

/** Reads the start of a file. Gives its layout, and the text read past the header. */
function* readHead(source: Source, reader: LineReader, parse: ParseQuoted): Steps<never, [Layout | undefined, string]> {
  const { file: { path }, options } = source;
  let text = "";
  let isWhole = false;
  for (let toSkip = options.skipLines ?? 0; !isWhole && text.length <= HEAD_LENGTH;) {
    const block = yield* reader.next();
    isWhole = block === undefined;
    const [rest, left] = dropLines(block ?? "", toSkip);
    text += rest;
    toSkip = left;
  }
  // Blocks differ between a stream and a file, so the head is cut at a place that depends on the text alone.
  const head = text.slice(0, text.length - dropLines(text.slice(HEAD_LENGTH), 1)[0].length);
  const layout = findLayout(
    path,
    head,
    isWhole,
    { ...options, delimiter: options.delimiter ?? source.delimiter },
    parse,
  );
  return [layout, dropLines(text, (layout?.preludeLines ?? 0) - (options.skipLines ?? 0))[0]];
}

function* readCsv(source: Source, parse: ParseQuoted): Steps<Chunk> {
  let reader = new LineReader(source, 0, Infinity);
  try {
    const [layout, rest] = yield* readHead(source, reader, parse);
    if (!layout) return;
    const maker = new RecordMaker(source, layout, parse);
    let text: string | undefined = rest;
    reader.linesDone = layout.preludeLines;
    if (source.start > 0 || source.end < Infinity) {
      const floor = yield* skipLines(source, 0, layout.preludeLines);
      const start = yield* recordStart(source, layout.dialect, floor, source.start);
      if (start >= source.end) return;
      const end = yield* recordStart(source, layout.dialect, floor, source.end);
      const head = reader;
      reader = new LineReader(source, start, end);
      head.close();
      text = "";
    }
    const framer = new RecordFramer(layout.dialect);
    for (;; text = yield* reader.next()) {
      const records = text === undefined ? framer.end() : framer.push(text);
      const made: unknown[] = [];
      for (const { index, cause, isAmbiguous } of maker.make(standardized(records, layout.dialect), made)) {
        const line = records.lines?.[index] ?? index;
        if (isAmbiguous) throw new KindlingError(`${yield* reader.place(line)}: ${cause}`);
        yield* reader.reject(line, records.texts[index], cause);
      }
      if (made.length > 0) yield withColumns(made, maker.folderColumns);
      if (text === undefined) return;
      reader.linesDone += records.lineCount;
      if (framer.openBytes > MAX_OPEN_BYTES) {
        throw new KindlingError(`${yield* reader.place(-framer.open.length)}: ${OPEN_TOO_LONG}`);
      }
    }
  } finally {
    reader.close();
  }
}

/** Loads the parser, and gives the reader of CSV splits. */
export async function csvReader(): Promise<Read> {
  const { Parser } = (await loadPapaParse()).default;
  // `Papa.parse` would drop a U+FEFF that starts a block. Its core parser takes the text as it is.
  const parse: ParseQuoted = ({ texts, quoted }, delimiter) => {
    if (quoted.length === 0) return [];
    const text = quoted.map((index) => texts[index]).join("\n") + "\n";
    return new Parser({ delimiter, newline: "\n" }).parse(text, 0, false).data;
  };
  return (source) => readCsv(source, parse);
}
