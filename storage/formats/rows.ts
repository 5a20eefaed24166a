/**
 * Between records and the rows of a table, for CSV and Parquet.
 * @module
 */
import { compile, Recent } from "../../core/compile.ts";
import { objectLiteral, setOwn } from "../../core/fields.ts";

/** The most columns that a saved table may have. */
export const MAX_COLUMNS = 16_384;

const MAX_COMPILED_COLUMNS = 500;
const POSITIONS: string[] = [];
const builders = new Recent<RecordBuilder>();

/** Builds a record from `values`, or from row `row` of each of them. */
export type RecordBuilder = (values: readonly unknown[], row?: number) => Record<string, unknown>;

/**
 * A function that makes a record with these names. With `"row"`, `values` are its cells, at the given `places`. With
 * `"columns"` they are whole columns. One object literal for each set of names is several times faster than a loop.
 */
export function recordBuilder(from: "row" | "columns", names: string[], places: number[]): RecordBuilder {
  if (names.length > MAX_COMPILED_COLUMNS) {
    return (values, row) =>
      Object.fromEntries(names.map((name, i) => {
        const value = values[places[i]];
        return [name, from === "row" ? value : (value as unknown[])[row!]];
      }));
  }
  return builders.get(JSON.stringify([from, names, places]), () => {
    const cells = places.map((place) => `values[${place}]${from === "row" ? "" : "[row]"}`);
    return compile("record", {}, `return (values, row) => (${objectLiteral(names, cells)});`);
  });
}

/** Whether a value is an object whose properties are its content. */
export function isStruct(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  return value.constructor === Object || Object.prototype.toString.call(value) === "[object Object]";
}

/** A record as named cells. As in Spark, an array's items are `_1`, `_2` and so on, and a lone value is `value`. */
export function asRow(record: unknown, names: readonly string[] = []): Record<string, unknown> {
  if (isStruct(record)) return record;
  if (!Array.isArray(record)) return { [names[0] ?? "value"]: record };
  const row = {};
  for (let i = 0; i < record.length; i++) setOwn(row, names[i] ?? (POSITIONS[i] ??= `_${i + 1}`), record[i]);
  return row;
}
