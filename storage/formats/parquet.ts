import { Buffer } from "node:buffer";
import { gunzipSync, zstdDecompressSync } from "node:zlib";
import { DamagedDataError, KindlingError } from "../../core/errors.ts";
import { loadHyparquet, loadHyparquetCompressors } from "../../deps.ts";
import { setOwn } from "../../core/fields.ts";
import { copyValue } from "../../serde/copy.ts";
import { readAll } from "../files/file_system.ts";
import { resultOf, type Steps, wait } from "../files/steps.ts";
import type { Chunk, Read, Source } from "./format.ts";
import { fromJson } from "./json_text.ts";
import { withColumns } from "./partition_folders.ts";
import { recordBuilder } from "./rows.ts";

type Hyparquet = Awaited<ReturnType<typeof loadHyparquet>>;
type ReadOptions = Parameters<Hyparquet["parquetRead"]>[0];
type RowGroup = NonNullable<ReadOptions["metadata"]>["row_groups"][number];

const CHUNK_ROWS = 2048;
/** A row group is decoded in slices of about this much heap. */
const SLICE_BYTES = 96 * 2 ** 20;
const HEAP_BYTES_PER_VALUE = 24;

const { utf8Slice } = Buffer.prototype as unknown as { utf8Slice(this: Uint8Array): string };
/** On short strings `utf8Slice` is several times faster than `TextDecoder`. */
const parsers = {
  stringFromBytes: (bytes: Uint8Array) => bytes && utf8Slice.call(bytes),
  jsonFromBytes: (bytes: Uint8Array) => bytes && fromJson(utf8Slice.call(bytes)),
};

/** As in Spark, a row group belongs to the split that holds its middle. */
function isIn({ start, end }: Source, { columns }: RowGroup): boolean {
  const first = columns[0]?.meta_data;
  const length = columns.reduce((sum, column) => sum + Number(column.meta_data?.total_compressed_size ?? 0), 0);
  const middle = Number(first?.dictionary_page_offset || first?.data_page_offset || 0) + length / 2;
  return middle >= start && middle < end;
}

function sliceRows(group: RowGroup, names: string[]): number {
  let heap = 1;
  for (const { meta_data: column } of group.columns) {
    if (!column || !names.includes(column.path_in_schema[0])) continue;
    heap += Number(column.total_uncompressed_size) + HEAP_BYTES_PER_VALUE * Number(column.num_values);
  }
  return Math.ceil(Number(group.num_rows) / Math.ceil(heap / SLICE_BYTES));
}

/** Each column's values for some rows. */
async function readColumns(
  { parquetRead }: Hyparquet,
  options: ReadOptions & { rowStart: number; rowEnd: number; columns: string[] },
): Promise<unknown[][]> {
  const { rowStart, rowEnd } = options;
  const columns = new Map(options.columns.map((name) => [name, new Array(rowEnd - rowStart).fill(null)]));
  const pieces: Parameters<NonNullable<ReadOptions["onChunk"]>>[0][] = [];
  if (options.columns.length > 0) await parquetRead({ ...options, onChunk: (piece) => pieces.push(piece) });
  for (const { columnName, columnData, rowStart: first } of pieces) {
    const column = columns.get(columnName)!;
    for (let row = Math.max(first, rowStart); row < Math.min(first + columnData.length, rowEnd); row++) {
      column[row - rowStart] = fresh(columnData[row - first]);
    }
  }
  return [...columns.values()];
}

/** Rows share the values of a dictionary, and bytes are views of a page. A missing value is null at any depth. */
function fresh(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value ?? null;
  if (value instanceof Uint8Array) return new Uint8Array(value);
  if (value instanceof Date) return new Date(value);
  if (Array.isArray(value)) return value.map(fresh);
  if (value.constructor !== Object) return copyValue(value);
  const copy = {};
  for (const name in value) setOwn(copy, name, fresh((value as Record<string, unknown>)[name]));
  return copy;
}

function* readParquet(source: Source, library: Hyparquet, compressors: ReadOptions["compressors"]): Steps<Chunk> {
  const { file: { path, size }, options, columns: folders = [] } = source;
  // Without ranges, the footer can only be reached by reading it all.
  const whole = size === undefined ? yield* readAll(source.open(0, Infinity)) : undefined;
  const byteLength = size ?? whole!.length;
  const slice = async (start: number, end = byteLength): Promise<ArrayBuffer> =>
    whole?.buffer.slice(start, end) ?? (await resultOf(readAll(source.open(start, end)))).buffer;
  const named = (error: Error): never => {
    if (error instanceof KindlingError || "code" in error) throw error;
    throw new DamagedDataError(`${path} can't be read as Parquet: ${error.message}`, { cause: error });
  };

  const metadata = yield* wait(
    library.parquetMetadataAsync({ byteLength, slice }, { initialFetchSize: 64 * 1024 }).catch(named),
  );
  for (const element of metadata.schema) if (element.converted_type === "ENUM") element.converted_type = "UTF8";
  const all = library.parquetSchema(metadata).children.map(({ element }) => element.name);
  const unknown = options.columns?.find((name) => !all.includes(name) && !folders.some(([folder]) => folder === name));
  if (unknown !== undefined) {
    throw new KindlingError(`${path} has no column "${unknown}". Its columns are ${JSON.stringify(all)}`);
  }
  const columns = options.columns?.filter((name) => all.includes(name)) ?? all;
  const folderColumns = folders.filter(([name]) => options.columns?.includes(name) ?? true);
  const build = recordBuilder("columns", columns, columns.map((_, i) => i));

  for (const group of metadata.row_groups.filter((group) => isIn(source, group))) {
    const file = library.cachedAsyncBuffer({ byteLength, slice }, { minSize: 0 });
    const shared = { file, metadata: { ...metadata, row_groups: [group] }, columns, compressors, parsers, utf8: false };
    const [rows, step] = [Number(group.num_rows), sliceRows(group, columns)];
    for (let rowStart = 0; rowStart < rows; rowStart += step) {
      const count = Math.min(step, rows - rowStart);
      const values = yield* wait(
        readColumns(library, { ...shared, rowStart, rowEnd: rowStart + count }).catch(named),
      );
      for (let first = 0; first < count; first += CHUNK_ROWS) {
        const records: unknown[] = [];
        for (let row = first; row < Math.min(first + CHUNK_ROWS, count); row++) records.push(build(values, row));
        yield withColumns(records, folderColumns);
      }
    }
  }
}

/** Loads the libraries, and gives the reader of Parquet splits. */
export async function parquetReader(): Promise<Read> {
  const [library, { compressors: inScript }] = await Promise.all([loadHyparquet(), loadHyparquetCompressors()]);
  const compressors: ReadOptions["compressors"] = {
    ...inScript,
    // The built-in decoders are several times faster.
    GZIP: (bytes, length) => gunzipSync(bytes, { chunkSize: Math.max(length, 64) }),
    ZSTD: (bytes, length) => zstdDecompressSync(bytes, { chunkSize: Math.max(length, 64) }),
    // The library fails on the empty page of a column of nulls.
    LZ4_RAW: (bytes, length) => length === 0 ? new Uint8Array() : inScript.LZ4_RAW!(bytes, length),
  };
  return (source) => readParquet(source, library, compressors);
}
