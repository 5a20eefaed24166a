/**
 * A part of a table knows only its own records. It may lack a column, have them in another order, or have nothing but
 * nulls to tell a type by. Other readers would then drop or mix up columns, so such a part is written again.
 * @module
 */
import { isDeepStrictEqual } from "node:util";
import type { Split } from "./formats/format.ts";
import { type SeenType, TableType } from "./formats/parquet_schema.ts";
import { columnsOf, valueOf } from "./formats/partition_folders.ts";
import type { PartResult, Rewrite, SaveSpec } from "./output.ts";

function splitOf({ name, path, size, notes: { kinds, escaped } }: PartResult["files"][number]): Split {
  const columns: Split["columns"] = columnsOf(name.split("/")).map((
    [name, text],
    i,
  ) => [name, valueOf(text, kinds![i])]);
  return { file: { path: path!, size }, start: 0, end: Infinity, columns, escaped };
}

function hasEmptyStruct({ kind, children }: SeenType): boolean {
  return children.length === 0 ? kind === "struct" : children.some(hasEmptyStruct);
}

/** Whether a part's staged files give its records back. */
function canBeReadBack({ format, options }: SaveSpec, { files, schema = [] }: PartResult): boolean {
  if (!files.every(({ path }) => path)) return false;
  if (format === "csv") return options.header !== false && schema.every(({ name }) => name !== "");
  // An empty object deep in a column makes all of it JSON, which has no dates or bytes.
  return !schema.some(({ children }) => children.some(hasEmptyStruct));
}

/** How to give all parts the same columns, unless they have. Throws if two have different types in one. */
export function reconcile(spec: SaveSpec, parts: PartResult[]): Rewrite | undefined {
  const table = new TableType();
  for (const { schema = [] } of parts) table.merge(schema);
  const columns = table.seen();
  const partitions = [...parts.keys()].filter((i) => parts[i].schema && !isDeepStrictEqual(parts[i].schema, columns));
  if (partitions.length === 0) return undefined;
  const again = { ...spec, schema: columns };
  // All of them, since a part of a second computation might not fit with those of the first.
  if (!partitions.every((i) => canBeReadBack(spec, parts[i]))) return { spec: again, partitions: [...parts.keys()] };
  const { format, options: { delimiter = "," } } = spec;
  const staged: Rewrite["staged"] = {
    format,
    partitions: parts.map(({ files }) => ({ splits: files.map(splitOf) })),
    options: format === "csv" ? { delimiter, escape: '"', skipLines: 0 } : {},
  };
  return { spec: again, partitions, staged };
}
