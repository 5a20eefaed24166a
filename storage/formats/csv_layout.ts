// What the start of a CSV file tells about the rest. Every split looks at the same start, so all reach the same view.

import { KindlingError } from "../../core/errors.ts";
import { RecordFramer, type Records, unpadded } from "./csv_records.ts";
import { splitLines } from "./lines.ts";
import type { CsvOptions } from "./options.ts";

/** Where two delimiters fit equally well, the one that is rarer in ordinary text comes first. */
const DELIMITERS = ["\t", ";", "|", ","];
const MAX_TITLE_ROWS = 20;

/** Gives the cells of the records that `Records.quoted` lists, in that order. */
export type ParseQuoted = (records: Records, delimiter: string) => string[][];

/** How a file's records are to be read. */
export interface Layout {
  delimiter: string;
  /** The delimiter, and a space if the header has one after every delimiter. */
  separator: string;
  /** The lines before the first record. */
  preludeLines: number;
  /** The cells that a record has. */
  width: number;
  /** The name of each of those cells. Absent if records are arrays. */
  names?: string[];
  /** The first records' cells. */
  sample: string[][];
}

interface Row {
  text: string;
  cells: string[];
  line: number;
  fault?: string;
  /** The number of cells up to the last that holds something. */
  used: number;
}

/** Whether a record has nothing but spaces and delimiters, as a spreadsheet writes an empty row. */
export function isBlank(text: string, delimiter: string): boolean {
  for (let i = 0; i < text.length; i++) if (text[i] !== delimiter && text[i] !== " " && text[i] !== "\t") return false;
  return true;
}

/** Whether a record has this many cells, not counting empty ones after them. */
export function hasWidth(cells: string[], width: number): boolean {
  return cells.length === width || (cells.length > width && cells.slice(width).every((cell) => cell === ""));
}

function rowsOf(head: string, isWhole: boolean, separator: string, parse: ParseQuoted): Row[] {
  const [delimiter] = separator;
  const framer = new RecordFramer(separator);
  const block = unpadded(framer.push(head), separator);
  return [block, ...isWhole ? [unpadded(framer.end(), separator)] : []].flatMap((records) => {
    const parsed = parse(records, delimiter);
    const quoted = new Map(records.quoted.map((index, i) => [index, parsed[i]]));
    return records.texts.map((text, i): Row => {
      const cells = quoted.get(i) ?? text.split(delimiter);
      const line = (records.lines?.[i] ?? i) + (records === block ? 0 : block.lineCount);
      return { text, cells, line, fault: records.faults?.get(i), used: cells.findLastIndex((cell) => cell !== "") + 1 };
    });
  }).filter(({ text }) => !isBlank(text, delimiter));
}

function commonest(values: number[]): number {
  const counts = [...Map.groupBy(values, (value) => value)];
  return counts.sort(([a, as], [b, bs]) => bs.length - as.length || b - a)[0]?.[0] ?? 0;
}

function hasNumber({ cells }: Row): boolean {
  return cells.some((cell) => /^\s*[-+]?\d[\d.,:/-]*\s*$/.test(cell));
}

/** The index of the header among the rows: 0, unless those above a later one are plainly not part of the table. */
function headerIndex(rows: Row[]): number {
  const used = commonest(rows.slice(1).map((row) => row.used));
  const index = rows.findIndex((row) => row.used >= used);
  if (used < 2 || index <= 0 || index > MAX_TITLE_ROWS || rows[index].fault) return 0;
  const [last, header, next] = rows.slice(index - 1);
  const isSetApart = header.line > last.line + splitLines(last.text).length;
  const areCaptions = rows.slice(0, index).every((row) => row.used <= 1 || row.text.startsWith("#"));
  // Years are common names for columns, so numbers do not rule a header out where all else speaks for it.
  if (hasNumber(header)) return areCaptions && (isSetApart || (used > 2 && !/\d/.test(header.cells[0]))) ? index : 0;
  // A first row of several cells may be the header of a ragged table, so it takes more to pass over that.
  const headsTable = next?.cells.length === header.cells.length && (isSetApart || (index === 1 && hasNumber(next)));
  return areCaptions || headsTable ? index : 0;
}

/** How well a delimiter fits: the share of rows as wide as the first, or nothing if that has one cell. */
function fit(rows: Row[], first: number): number {
  if (rows.length === 0 || rows[first].fault || rows[first].cells.length < 2) return 0;
  const { cells, used } = rows[first];
  const fitting = rows.slice(first).filter((row) => !row.fault && row.used <= cells.length && row.cells.length >= used);
  return fitting.length / rows.length;
}

/** Unnamed columns are named by position, as in Spark, and a repeated name gets a number. */
function distinctNames(cells: string[]): string[] {
  const given = new Set(cells);
  const taken = new Set<string>();
  return cells.map((cell, i) => {
    let name = cell;
    for (let n = i; name === "" || taken.has(name) || (name !== cell && given.has(name)); n++) {
      name = cell === "" ? `_c${n}` : `${cell}_${n}`;
    }
    taken.add(name);
    return name;
  });
}

/**
 * Finds the delimiter, any title and the header in `head`, the first lines after `skipLines`.
 * Gives undefined if there are no rows. `isWhole` says that the file has no more.
 */
export function findLayout(
  path: string,
  head: string,
  isWhole: boolean,
  options: CsvOptions,
  parse: ParseQuoted,
): Layout | undefined {
  const { header = true, skipLines, columns } = options;
  const readings = (options.delimiter ? [options.delimiter] : DELIMITERS).map((delimiter) => {
    const reading = (separator: string) => {
      const rows = rowsOf(head, isWhole, separator, parse);
      const first = header && skipLines === undefined ? headerIndex(rows) : 0;
      return { delimiter, separator, rows: rows.slice(first), fit: fit(rows, first) };
    };
    const plain = reading(delimiter);
    const unquoted = header && delimiter !== " " ? plain.rows[0]?.text.replace(/"[^"]*"/g, "x") : undefined;
    const padded = unquoted?.split(delimiter).slice(1) ?? [];
    return padded.length > 0 && padded.every((name) => name[0] === " ") ? reading(`${delimiter} `) : plain;
  });
  const best = readings.reduce((a, b) => b.fit > a.fit || a.fit === 0 ? b : a);
  const { delimiter, separator, rows } = best;
  if (rows.length === 0 && isWhole) return undefined;
  const [first, ...data] = rows;
  if (!first) throw new KindlingError(`${path}: no whole row is in its first 64 KiB. Is a quote left open?`);
  const skipped = skipLines ?? 0;
  if (!header) {
    const width = columns?.length ?? first.cells.length;
    return {
      delimiter,
      separator,
      preludeLines: skipped,
      width,
      names: columns?.slice(),
      sample: rows.map((row) => row.cells),
    };
  }
  if (first.fault) throw new KindlingError(`${path}:${skipped + first.line + 1}: in the header, ${first.fault}`);
  // A delimiter that only ends each line makes no column.
  const width = data.reduce((most, row) => Math.max(most, Math.min(row.used, first.cells.length)), first.used || 1);
  const names = first.cells.slice(0, width).map((cell) =>
    first.text.includes(`"${cell.replaceAll('"', '""')}"`) ? cell : cell.trim()
  );
  return {
    delimiter,
    separator,
    preludeLines: skipped + first.line + splitLines(first.text).length,
    width,
    names: distinctNames(names),
    sample: data.map((row) => row.cells),
  };
}
