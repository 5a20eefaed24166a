// Drives storage/input.ts and storage/output.ts in this thread, so that a property test can try thousands of cases.

import { emptyMetrics } from "../core/metrics.ts";
import {
  type InputFormat,
  type InputOptions,
  type InputPartition,
  type Paths,
  planInput,
  readInput,
} from "../storage/input.ts";
import { beginSave, openPart, type OutputFormat, type OutputOptions, type SaveSpec } from "../storage/output.ts";
import { Folder } from "./folder_support.ts";

/** Records that each show only some of their table's types. */
export const SPARSE_ROWS: Record<string, unknown>[] = [
  { id: 0, key: "a/b", list: [], struct: {}, empty: {}, never: null },
  { id: 1, key: 7n, list: [[]], struct: { a: null }, late: null, odd: [1] },
  { id: 2, key: null, late: new Date(5), list: [[-0]], struct: { b: "x" }, odd: new Set([2]) },
  { id: 3, key: new Date(0), struct: { a: true } },
];

/** Those records as Parquet gives them back. */
export const FILLED_ROWS: Record<string, unknown>[] = SPARSE_ROWS.map(({ struct, odd, ...row }) => ({
  ...{ list: null, empty: null, never: null, late: null, ...row },
  struct: { a: null, b: null, ...struct as object },
  odd: odd ? [...odd as number[]] : null,
}));

/** The records of some partitions, in order. */
export async function readPartitions(
  format: InputFormat,
  partitions: InputPartition[],
  options: InputOptions = {},
  metrics = emptyMetrics(),
): Promise<unknown[]> {
  const records: unknown[] = [];
  for (const partition of structuredClone(partitions)) {
    for await (const chunk of await readInput(format, partition, options, { metrics, directory: "" })) {
      for (let i = 0; i < chunk.length; i++) records.push(Array.isArray(chunk) ? chunk[i] : chunk.get(i));
    }
  }
  return records;
}

/** The records at some paths, read in at least this many partitions. */
export async function read(
  format: InputFormat,
  paths: Paths,
  options: InputOptions = {},
  partitions = 1,
): Promise<unknown[]> {
  return await readPartitions(format, await planInput(format, paths, options, { partitions, parallelism: 2 }), options);
}

/** A file's records, read in two splits that meet at a byte. */
export async function readCutAt(
  format: InputFormat,
  path: string,
  cut: number,
  options: InputOptions = {},
): Promise<unknown[]> {
  const [{ splits: [whole] }] = await planInput(format, path, options, { partitions: 1, parallelism: 1 });
  return await readPartitions(
    format,
    [{ splits: [{ ...whole, end: cut }] }, { splits: [{ ...whole, start: cut }] }],
    options,
  );
}

/** Starts an attempt at a part, and adds records to it. */
export async function attempt(
  spec: SaveSpec,
  partition: number,
  records: Iterable<unknown>,
  directory = "",
): ReturnType<typeof openPart> {
  const writer = await openPart(structuredClone(spec), partition, { metrics: emptyMetrics(), directory });
  try {
    for (const record of records) writer.add(record);
  } catch (error) {
    await writer.abort();
    throw error;
  }
  return writer;
}

/** Saves partitions of records. */
export async function save(
  format: OutputFormat,
  path: string,
  partitions: Iterable<unknown>[],
  options: OutputOptions = {},
): Promise<void> {
  using scratch = new Folder();
  const { spec, commit, abort } = await beginSave(path, format, options);
  const parts = [];
  try {
    for (const [i, records] of partitions.entries()) {
      parts.push(await (await attempt(spec, i, records, scratch.root)).close());
    }
  } catch (error) {
    await abort();
    throw error;
  }
  await commit(structuredClone(parts));
}
