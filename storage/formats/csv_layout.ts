/**
 * What the start of a CSV file tells about the rest. Every split looks at the same start, so all reach the same view.
 * @module
 */
import { KindlingError } from "../../core/errors.ts";
import { type Dialect, RecordFramer, type Records, standardized } from "./csv_records.ts";
import { splitLines } from "./lines.ts";
import type { CsvOptions } from "./options.ts";

/** Where two delimiters fit equally well, the one that is rarer in ordinary text comes first. */
const DELIMITERS = ["\t", ";", "|", ","];
const MAX_TITLE_ROWS = 20;

/** Gives the cells of the records that `Records.quoted` lists, in that order. */
export type ParseQuoted = (records: Records, delimiter: string) => string[][];

/** How a file's records are to be read. */
export interface Layout {
  dialect: Dialect;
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

/** The table that one dialect makes of the text, from its header on. */
interface Reading {
  dialect: Dialect;
  rows: Row[];
  fitting: number;
  /** The fitting rows as a share of all, the title's included. */
  share: number;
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

function rowsOf(head: string, isWhole: boolean, dialect: Dialect, parse: ParseQuoted): Row[] {
  const { delimiter } = dialect;
  const framer = new RecordFramer(dialect);
  const block = standardized(framer.push(head), dialect);
  return [block, ...isWhole ? [standardized(framer.end(), dialect)] : []].flatMap((records) => {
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

/** How many rows at the start are comments. One as wide as the table may be its header, as `# of items,price` is. */
function commentCount(rows: Row[]): number {
  const end = rows.findIndex((row) => !row.text.startsWith("# "));
  return rows.slice(0, Math.max(0, end)).findLastIndex((row) => row.cells.length !== rows[end].cells.length) + 1;
}

/** The index of the header among the rows: 0, unless those above a later one are plainly not part of the table. */
function headerIndex(rows: Row[], delimiter: string): number {
  const used = commonest(rows.slice(1).map((row) => row.used));
  const afterComments = commentCount(rows);
  const index = rows.findIndex((row, i) => i >= afterComments && row.used >= used);
  if (used < 2 || index <= 0 || index > MAX_TITLE_ROWS || rows[index].fault) return 0;
  const [last, header, next] = rows.slice(index - 1);
  const isSetApart = header.line > last.line + splitLines(last.text).length;
  // One word above `a|b` is the name of a file's only column, whose cells need no quotes, unless numbers follow.
  const isLoneName = index === 1 && !isSetApart && delimiter !== "," && /^[\p{L}\w.-]+$/u.test(last.text);
  if (isLoneName && (hasNumber(header) || !next || !hasNumber(next))) return 0;
  const areCaptions = rows.slice(0, index).every((row) => row.used <= 1 || row.text.startsWith("#"));
  // Years are common names for columns, so numbers do not rule a header out where all else speaks for it.
  if (hasNumber(header)) return areCaptions && (isSetApart || (used > 2 && !/\d/.test(header.cells[0]))) ? index : 0;
  // A first row of several cells may be the header of a ragged table, so it takes more to pass over that.
  const headsTable = next?.cells.length === header.cells.length && (isSetApart || (index === 1 && hasNumber(next)));
  return areCaptions || headsTable ? index : 0;
}

/** How many rows are as wide as the first. */
function countFitting(rows: Row[]): number {
  return rows.filter((row) => !row.fault && row.used <= rows[0].cells.length && row.cells.length >= rows[0].used)
    .length;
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
  const { header = true, skipLines, columns } = options, isUnquoted = options.quote === false;
  const reading = (dialect: Dialect): Reading => {
    const rows = rowsOf(head, isWhole, dialect, parse);
    const first = header && skipLines === undefined ? headerIndex(rows, dialect.delimiter) : 0;
    const fitting = countFitting(rows.slice(first));
    return { dialect, rows: rows.slice(first), fitting, share: fitting / rows.length || 0 };
  };
  const present = DELIMITERS.filter((delimiter) => delimiter === "," || head.includes(delimiter));
  const readings = (options.delimiter ? [options.delimiter] : present).map((delimiter) => {
    let best = reading({ delimiter, isPadded: false, hasBackslashes: options.escape === "\\", isUnquoted });
    if (isUnquoted) return best;
    const names = best.rows[0]?.text.replace(/"[^"]*"/g, "x").split(delimiter).slice(1) ?? [];
    if (header && delimiter !== " " && names.length > 0 && names.every((name) => name[0] === " ")) {
      best = reading({ ...best.dialect, isPadded: true });
    }
    const other = !options.escape && head.includes('\\"') && reading({ ...best.dialect, hasBackslashes: true });
    return other && other.fitting > best.fitting ? other : best;
  });
  // A delimiter that the first row does not have is no candidate. With none, a comma stands in.
  const candidates = readings.filter(({ rows }) => rows[0]?.cells.length > 1 && !rows[0].fault);
  const { dialect, rows } = candidates.sort((a, b) => b.share - a.share)[0] ?? readings.at(-1);
  if (rows.length === 0 && isWhole) return undefined;
  const [first, ...data] = rows;
  if (!first) throw new KindlingError(`${path}: no whole row is in its first 64 KiB. Is a quote left open?`);
  const skipped = skipLines ?? 0;
  if (!header) {
    const width = columns?.length ?? first.cells.length;
    return {
      dialect,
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
    dialect,
    preludeLines: skipped + first.line + splitLines(first.text).length,
    width,
    names: distinctNames(names),
    sample: data.map((row) => row.cells),
  };
}
