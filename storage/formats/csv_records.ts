/**
 * Where CSV records start and end. A quote opens a cell only as the cell's first character, so `5" nails` is plain text.
 * @module
 */
import { Buffer } from "node:buffer";
import { KindlingError } from "../../core/errors.ts";
import { PIECE_BYTES } from "../files/file_system.ts";
import type { Steps } from "../files/steps.ts";
import type { Source } from "./format.ts";
import { LineReader, lineStart, skipLines, splitLines } from "./lines.ts";

/** The most that a record of several lines may hold before its last line. It bounds the search for a split's start. */
export const MAX_OPEN_BYTES = 8 * 2 ** 20;

/** Why a record that passes that limit is refused. */
export const OPEN_TOO_LONG = `a quoted cell is not closed within the limit of ${MAX_OPEN_BYTES / 2 ** 20} MiB`;

const [INSIDE, CLOSED, MALFORMED] = [1, 2, 4];
const [QUOTE, BACKSLASH, LF, CR, SPACE] = [34, 92, 10, 13, 32];

/** How a file marks its cells. */
export interface Dialect {
  delimiter: string;
  /** Whether a space follows each delimiter. */
  isPadded: boolean;
  /** Whether a quote inside quotes is `\"`, as Spark writes it, in place of `""`. */
  hasBackslashes: boolean;
  /** Whether a quote is ordinary text wherever it stands. */
  isUnquoted?: boolean;
}

/** Follows the quotes of whole lines. Gives flags: the text ends inside a cell; one was closed; text came after that. */
function scanQuotes(text: string, dialect: Dialect, inside: boolean): number {
  if (dialect.isUnquoted) return 0;
  const delimiter = dialect.delimiter.charCodeAt(0);
  let flags = 0;
  for (let at = text.indexOf('"'); at >= 0; at = text.indexOf('"', at + 1)) {
    if (!inside) {
      inside = isCellEdge(text, at - 1, delimiter) || (dialect.isPadded && text.endsWith(`${dialect.delimiter} `, at));
    } else if (dialect.hasBackslashes && isEscaped(text, at)) continue;
    else if (at + 1 < text.length && text.charCodeAt(at + 1) === QUOTE) at++;
    else {
      while (at + 1 < text.length && text.charCodeAt(at + 1) === SPACE && delimiter !== SPACE) at++;
      flags |= isCellEdge(text, at + 1, delimiter) ? CLOSED : CLOSED | MALFORMED;
      inside = false;
    }
  }
  return inside ? flags | INSIDE : flags;
}

function isEscaped(text: string, at: number): boolean {
  let start = at;
  while (text.charCodeAt(start - 1) === BACKSLASH) start--;
  return (at - start) % 2 === 1;
}

function isCellEdge(text: string, at: number, delimiter: number): boolean {
  if (at < 0 || at >= text.length) return true;
  const code = text.charCodeAt(at);
  return code === delimiter || code === LF || code === CR;
}

/** The records that end in one block of lines. */
export interface Records {
  texts: string[];
  /** The line that each starts on, counted from the block's first. Absent where each is one line. */
  lines?: number[];
  /** What is wrong with the quotes of some, by their index. */
  faults?: Map<number, string>;
  /** The indexes of the others that have quotes. */
  quoted: number[];
  lineCount: number;
}

/** Joins lines into records. */
export class RecordFramer {
  /** The lines, with their endings, of a record whose quoted cell is still open. */
  open: string[] = [];
  /** Their size. */
  openBytes = 0;
  #flags = 0;

  constructor(private readonly dialect: Dialect) {}

  /** Takes a block of whole lines. It stops early at a record that passes {@linkcode MAX_OPEN_BYTES}. */
  push(text: string): Records {
    const lines = splitLines(text);
    if (this.open.length === 0 && !text.includes('"')) return { texts: lines, quoted: [], lineCount: lines.length };
    const records: Required<Records> = { texts: [], lines: [], faults: new Map(), quoted: [], lineCount: 0 };
    let endings: string[] | undefined;
    for (; records.lineCount < lines.length && this.openBytes <= MAX_OPEN_BYTES; records.lineCount++) {
      const index = records.lineCount;
      const line = lines[index];
      const flags = scanQuotes(line, this.dialect, this.open.length > 0) | (this.#flags & MALFORMED);
      if (flags & INSIDE) {
        endings ??= text.match(/\r\n?|\n/g) ?? [];
        this.open.push(line + (endings[index] ?? ""));
        this.openBytes += Buffer.byteLength(this.open.at(-1)!);
        this.#flags = flags;
      } else if (this.open.length === 0) add(records, line, index, flags);
      else this.#close(records, index - this.open.length, [...this.open, line], flags);
    }
    return records;
  }

  /** What is left at the end of the file. */
  end(): Records {
    const records: Required<Records> = { texts: [], lines: [], faults: new Map(), quoted: [], lineCount: 0 };
    this.#close(records, -this.open.length, this.open, INSIDE);
    return records;
  }

  #close(records: Required<Records>, first: number, lines: string[], flags: number): void {
    if (flags & (INSIDE | MALFORMED)) {
      // A stray quote has swallowed these lines. Each gets its own chance, so that skipping loses only the bad ones.
      lines.forEach((ended, i) => {
        const line = ended.replace(/[\r\n]+$/, "");
        add(records, line, first + i, scanQuotes(line, this.dialect, false));
      });
    } else add(records, lines.join(""), first, flags);
    this.open = [];
    this.openBytes = this.#flags = 0;
  }
}

function add(records: Required<Records>, text: string, line: number, flags: number): void {
  const index = records.texts.push(text) - 1;
  records.lines.push(line);
  if (flags & MALFORMED) {
    records.faults.set(
      index,
      'text follows a closing quote (a quote inside quotes is "", or see the options escape and quote)',
    );
  } else if (flags & INSIDE) records.faults.set(index, "a quoted cell is not closed");
  else if (flags & CLOSED) records.quoted.push(index);
}

/** The records as RFC 4180 would have them: with no padding, and with quotes doubled. */
export function standardized(records: Records, dialect: Dialect): Records {
  const { isPadded, hasBackslashes, isUnquoted } = dialect;
  if (isUnquoted || (!isPadded && !hasBackslashes)) return records;
  const delimiter = RegExp.escape(dialect.delimiter);
  const content = hasBackslashes ? String.raw`[^"\\]*(?:\\[^][^"\\]*)*` : '[^"]*';
  const quotedCell = `(?<=^|${delimiter}${isPadded ? " ?" : ""})(?:"${content}")+`;
  const cellOrPadding = new RegExp(isPadded ? `${quotedCell}|${delimiter} ` : quotedCell, "g");
  const rewrite = (found: string): string => {
    if (found[0] !== '"') return found[0];
    return hasBackslashes ? found.replace(/\\["\\]/g, (pair) => pair[1] === '"' ? '""' : "\\") : found;
  };
  return { ...records, texts: records.texts.map((text) => text.replace(cellOrPadding, rewrite)) };
}

/** Whether the line at `offset` continues a quoted cell. `floor` is known to start a record. */
function* isInsideQuotes(source: Source, dialect: Dialect, floor: number, offset: number): Steps<never, boolean> {
  // Read up to the line twice over, as if from inside a cell and from outside. One ordinary quoted cell makes them agree.
  for (let reach = PIECE_BYTES;; reach = Math.max(2 * reach, MAX_OPEN_BYTES)) {
    const start = offset - reach <= floor ? floor : yield* lineStart(source, offset - reach);
    let [fromOutside, fromInside, closed] = [0, INSIDE, 0];
    const reader = new LineReader(source, start, offset);
    try {
      for (let text; (text = yield* reader.next()) !== undefined;) {
        fromOutside = scanQuotes(text, dialect, fromOutside > 0) & INSIDE;
        const flags = scanQuotes(text, dialect, fromInside > 0);
        fromInside = flags & INSIDE;
        closed |= flags & CLOSED;
      }
    } finally {
      reader.close();
    }
    // A cell open for all of this reach would be past the limit, and is refused by the split that it starts in.
    const isCertain = start === floor || fromOutside === fromInside || (reach >= MAX_OPEN_BYTES && !closed);
    if (isCertain) return fromOutside > 0;
  }
}

/** Where the first record that starts at or after `offset` does so. `floor` is where the file's first record starts. */
export function* recordStart(source: Source, dialect: Dialect, floor: number, offset: number): Steps<never, number> {
  if (offset <= floor) return floor;
  const start = yield* lineStart(source, offset);
  if (start === Infinity || !(yield* isInsideQuotes(source, dialect, floor, start))) return start;
  const reader = new LineReader(source, start, Infinity);
  try {
    for (let text, length = 0; (text = yield* reader.next()) !== undefined; length += text.length) {
      if (length > MAX_OPEN_BYTES) throw new KindlingError(`${yield* reader.place(0)}: ${OPEN_TOO_LONG}`);
      const lines = splitLines(text);
      const last = lines.findIndex((line) => !(scanQuotes(line, dialect, true) & INSIDE));
      if (last >= 0) return yield* skipLines(source, start, reader.linesDone + last + 1);
      reader.linesDone += lines.length;
    }
    return Infinity;
  } finally {
    reader.close();
  }
}
