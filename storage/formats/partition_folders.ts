/**
 * `column=value` folders, named as Hive and Spark name them.
 * @module
 */
import { Buffer } from "node:buffer";
import { KindlingError } from "../../core/errors.ts";
import { setOwn } from "../../core/fields.ts";
import type { Split } from "./format.ts";

const NO_VALUE = "__HIVE_DEFAULT_PARTITION__";
const MAX_NAME_BYTES = 255;

/** How each kind of value is read back from a folder's name. */
const READERS = {
  string: (text: string) => text,
  number: Number,
  bigint: BigInt,
  boolean: (text: string) => text === "true",
  date: (text: string) => new Date(text),
  empty: () => "",
  null: () => null,
};

/** What a folder's name alone does not tell of its value. */
export type ValueKind = keyof typeof READERS;

/** The kind of a value to partition by. */
export function kindOf(column: string, value: unknown): ValueKind {
  if (value === null || value === undefined) return "null";
  if (value === "") return "empty";
  if (value instanceof Date && !Number.isNaN(value.getTime())) return "date";
  if (Object.hasOwn(READERS, typeof value)) return typeof value as ValueKind;
  throw new KindlingError(
    `Cannot partition by "${column}" with the value ${Deno.inspect(value)}: ` +
      "it must be a string, number, bigint, boolean, date or null",
  );
}

/** Escapes every character that means something in a path, so that a name stays one folder below the output. */
function escape(text: string): string {
  // deno-lint-ignore no-control-regex
  return text.replace(/[\x00-\x1f\x7f"#%'*/:=?\\{[\]^<>|]/g, (character) => {
    return "%" + character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0");
  });
}

function unescape(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}

/** The folder for a column's value. */
export function folderName(column: string, value: unknown): string {
  const text = value instanceof Date ? value.toISOString().replace("T00:00:00.000Z", "") : String(value ?? "");
  const name = `${escape(column)}=${text === "" ? NO_VALUE : escape(text)}`;
  if (Buffer.byteLength(name) > MAX_NAME_BYTES || !name.isWellFormed()) {
    throw new KindlingError(
      `Cannot partition by "${column}" with the value ${JSON.stringify(text.slice(0, 60))}: ` +
        `a folder's name is valid Unicode of at most ${MAX_NAME_BYTES} bytes`,
    );
  }
  return name;
}

/** The columns that folders name, with their values as text or null. */
export function columnsOf(folders: string[]): [name: string, text: string | null][] {
  return folders.flatMap((folder) => {
    const [, name, text] = /^([^=]+)=(.*)$/s.exec(folder) ?? [];
    return name === undefined ? [] : [[unescape(name), text === NO_VALUE ? null : unescape(text)]];
  });
}

/** The value that a folder's text stands for. */
export function valueOf(text: string | null, kind: ValueKind): unknown {
  return text === null && kind !== "empty" ? null : READERS[kind](text ?? NO_VALUE);
}

/** Gives each object among the records the columns of its file's folders, unless it has them already. */
export function withColumns(records: unknown[], columns: Split["columns"] = []): unknown[] {
  for (const [name, value] of columns) {
    for (const record of records) {
      if (typeof record !== "object" || record === null || Array.isArray(record)) continue;
      if (!Object.hasOwn(record, name)) {
        setOwn(record as Record<string, unknown>, name, value instanceof Date ? new Date(value) : value);
      }
    }
  }
  return records;
}
