// A part knows only the types of its own values. Where it has nothing but nulls or empty arrays in a column, or lacks
// the column, other readers would drop that column or refuse the folder. So such a part is written again.

import { isDeepStrictEqual } from "node:util";
import type { Split } from "./formats/format.ts";
import { type SeenType, TableType } from "./formats/parquet_schema.ts";
import { columnsOf, valueOf } from "./formats/partition_folders.ts";
import type { PartResult, Rewrite, SaveSpec } from "./output.ts";

function splitOf({ name, path, size, notes: { kinds } }: PartResult["files"][number]): Split {
  const columns: Split["columns"] = columnsOf(name.split("/")).map((
    [name, text],
    i,
  ) => [name, valueOf(text, kinds![i])]);
  return { file: { path: path!, size }, start: 0, end: Infinity, columns };
}

/** An empty object deep in a column makes all of it JSON, from which its dates and bytes would not come back. */
function canBeReadBack({ files, schema }: PartResult): boolean {
  const hasEmptyStruct = ({ kind, children }: SeenType): boolean =>
    children.length === 0 ? kind === "struct" : children.some(hasEmptyStruct);
  return files.every(({ path }) => path) && !schema!.some(({ children }) => children.some(hasEmptyStruct));
}

/** How to give all parts one schema, unless they have. Throws if two have different types in a column. */
export function reconcile(spec: SaveSpec, parts: PartResult[]): Rewrite | undefined {
  const table = new TableType();
  for (const { schema = [] } of parts) table.merge(schema);
  const columns = table.seen();
  const partitions = [...parts.keys()].filter((i) => parts[i].schema && !isDeepStrictEqual(parts[i].schema, columns));
  if (partitions.length === 0) return undefined;
  const again = { ...spec, schema: columns };
  // All of them, since a part of a second computation might not fit with those of the first.
  if (!partitions.every((i) => canBeReadBack(parts[i]))) return { spec: again, partitions: [...parts.keys()] };
  return { spec: again, partitions, inputs: parts.map(({ files }) => ({ splits: files.map(splitOf) })) };
}
