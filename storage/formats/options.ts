import { isRecord } from "../../core/arguments.ts";
import { KindlingError } from "../../core/errors.ts";

/** A line that could not be read, as given to `onError`. */
export interface BadRecord {
  /** The file. */
  path: string;
  /** The line that the record starts on, from 1. */
  line: number;
  /** The record as it stands in the file. */
  text: string;
  /** What is wrong with it. */
  cause: string;
  /** All of that as `file:line: cause`. */
  message: string;
}

/** Options for reading text. */
export interface TextOptions {
  /** A label that `TextDecoder` knows, such as `"windows-1252"` or `"utf-16le"`. Default: `"utf-8"`. */
  encoding?: string;
}

/** Options for reading JSON Lines. */
export interface JsonLinesOptions extends TextOptions {
  /** What a malformed line does: fail the job (the default), get skipped, or go to a function, in the task, instead. */
  onError?: "fail" | "skip" | ((bad: BadRecord) => void);
}

/** What a CSV column can be read as. */
export type CsvType = "string" | "number" | "bigint" | "boolean" | "date";

/** Options for reading CSV. */
export interface CsvOptions extends JsonLinesOptions {
  /** The character between cells. Default: comma, semicolon, tab or `|`, whichever fits the start of each file. */
  delimiter?: string;
  /** What stands before a quote inside quotes: another, or a backslash as in Spark. Default: whichever fits. */
  escape?: '"' | "\\";
  /** Whether a cell may be in double quotes. Default: true. With false a quote is ordinary text, as in many TSV files. */
  quote?: boolean;
  /** Whether each file names its columns. Default: true. Without a header or `columns`, a record is an array. */
  header?: boolean;
  /** The header's columns to keep, or else a name for each column in order. */
  columns?: readonly string[];
  /** Types by column name. Other cells stay strings. An empty cell of a typed column is `null`. */
  types?: Readonly<Record<string, CsvType>>;
  /** The decimal mark of typed numbers. Needed only where the file leaves `1,234` ambiguous. */
  decimal?: "." | ",";
  /** The order of day and month in typed dates. Needed only where the file leaves `01/02/2024` ambiguous. */
  dateOrder?: "dmy" | "mdy";
  /** How many lines come before the header, or before the data if there is none. Default: a title is found. */
  skipLines?: number;
}

/** Options for reading Parquet. */
export interface ParquetOptions {
  /** The top-level columns to read. Default: all. */
  columns?: readonly string[];
}

/** Options for reading object files. */
export interface ObjectOptions {
  /** Gives each file a partition of its own, as a checkpoint needs. */
  exact?: boolean;
}

/** The options of any source. */
export type InputOptions = CsvOptions & ParquetOptions & ObjectOptions;

/** Options of every save. */
export interface SaveOptions {
  /** Replaces an existing target, once the new output is complete. Default: false. */
  overwrite?: boolean;
  /** Compresses each part, whose name then ends in `.gz` or `.zst`. Default: `"none"`. */
  compression?: "none" | "gzip" | "zstd";
  /** Properties of the records, by whose values they are sorted into `column=value/` folders. */
  partitionBy?: string | readonly string[];
}

/** Options for saving CSV. */
export interface CsvSaveOptions extends SaveOptions {
  /** The character between cells. Default: a comma. */
  delimiter?: string;
  /** Whether each part starts with the column names. Default: true. */
  header?: boolean;
  /** The properties to write, or names for the items of array records. Default: all properties. */
  columns?: readonly string[];
  /** Puts `'` before a string that a spreadsheet would run as a formula. Default: true. False writes raw cells. */
  escapeFormulas?: boolean;
}

/** What a Parquet column can be saved as. */
export type ParquetType =
  | "string"
  | "double"
  | "float"
  | "int32"
  | "int64"
  | "boolean"
  | "timestamp"
  | "bytes"
  | "json";

/** Options for saving Parquet. */
export interface ParquetSaveOptions extends Omit<SaveOptions, "compression"> {
  /** How pages are compressed, inside the file. Default: `"snappy"`. */
  compression?: "none" | "snappy" | "gzip" | "zstd";
  /** Types by column name. Other columns take the type of their values. */
  types?: Readonly<Record<string, ParquetType>>;
}

/** The options of any save. */
export type OutputOptions = Omit<CsvSaveOptions, "compression"> & ParquetSaveOptions;

/** What an option may be: in words, and as a test. */
type Rule = [expected: string, test: (value: unknown) => boolean];

function oneOf(...values: unknown[]): Rule {
  return [`one of ${values.map((value) => JSON.stringify(value)).join(", ")}`, (value) => values.includes(value)];
}

function byColumn([expected, test]: Rule): Rule {
  return [
    `an object whose values are each ${expected}`,
    (value) => isRecord(value) && Object.values(value).every(test),
  ];
}

function isNames(value: unknown): boolean {
  return Array.isArray(value) && value.every((name) => typeof name === "string") &&
    new Set(value).size === value.length;
}

function isEncoding(value: unknown): boolean {
  try {
    return typeof value === "string" && Boolean(new TextDecoder(value));
  } catch {
    return false;
  }
}

const flag = oneOf(true, false);
const columns: Rule = ["an array of distinct names", (value) => isNames(value) && (value as string[]).length > 0];
const delimiter: Rule = [
  "one ASCII character other than a quote or a line break",
  (value) => typeof value === "string" && value.length === 1 && value < "\x80" && !'"\r\n'.includes(value),
];
const encoding: Rule = ['an encoding such as "utf-8", "utf-16le" or "windows-1252"', isEncoding];
const onError: Rule = [
  '"fail", "skip" or a function',
  (value) => value === "fail" || value === "skip" || typeof value === "function",
];
const save = {
  overwrite: flag,
  compression: oneOf("none", "gzip", "zstd"),
  partitionBy: [
    "a column name, or an array of distinct ones",
    (value) => isNames([value].flat()) && [value].flat().every((name) => /^[^.]/.test(name as string)),
  ] as Rule,
};

/** The options that each source takes. */
export const INPUT_RULES = {
  text: { encoding },
  wholeText: { encoding },
  binary: {},
  jsonLines: { encoding, onError },
  csv: {
    delimiter,
    header: flag,
    columns,
    quote: flag,
    escape: oneOf('"', "\\"),
    types: byColumn(oneOf("string", "number", "bigint", "boolean", "date")),
    decimal: oneOf(".", ","),
    dateOrder: oneOf("dmy", "mdy"),
    skipLines: ["a whole number", (value) => Number.isInteger(value) && (value as number) >= 0] as Rule,
    encoding,
    onError,
  },
  parquet: { columns },
  object: { exact: flag },
};

/** The options that each save takes. */
export const OUTPUT_RULES = {
  text: save,
  jsonLines: save,
  csv: { ...save, delimiter, header: flag, columns, escapeFormulas: flag },
  parquet: {
    ...save,
    compression: oneOf("none", "snappy", "gzip", "zstd"),
    types: byColumn(oneOf("string", "double", "float", "int32", "int64", "boolean", "timestamp", "bytes", "json")),
  },
  object: save,
};

/** Throws for an option or a value that the rules don't allow. `use` is, say, "reading csv". */
export function checkOptions(use: string, rules: Record<string, Rule>, options: unknown = {}): void {
  if (!isRecord(options)) {
    throw new KindlingError(`The options for ${use} must be an object, but got ${Deno.inspect(options)}`);
  }
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(rules, name)) {
      const valid = Object.keys(rules).join(", ") || "none";
      throw new KindlingError(`Unknown option "${name}" for ${use}. Valid options: ${valid}`);
    }
    const [expected, test] = rules[name];
    if (value !== undefined && !test(value)) {
      throw new KindlingError(`The option "${name}" for ${use} must be ${expected}, but got ${Deno.inspect(value)}`);
    }
  }
}
