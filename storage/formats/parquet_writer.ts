/**
 * A Parquet file has one schema for all its rows. So records are first kept as an object file while their types are
 * gathered, and then converted a row group at a time.
 * @module
 */
import { Buffer } from "node:buffer";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { KindlingError } from "../../core/errors.ts";
import { loadHyparquetWriter } from "../../deps.ts";
import type { Batch } from "../../serde/batch.ts";
import type { Encoder, Encoding, Sink } from "./format.ts";
import { asJson } from "./json_text.ts";
import { batchesIn, ObjectEncoder } from "./object.ts";
import type { ParquetSaveOptions } from "./options.ts";
import { type ColumnType, type SeenType, TableType } from "./parquet_schema.ts";
import { asRow } from "./rows.ts";

type Library = Awaited<ReturnType<typeof loadHyparquetWriter>>;
type ColumnData = Parameters<InstanceType<Library["ParquetWriter"]>["write"]>[0]["columnData"][number];

const GROUP_ROWS = 65_536;
const GROUP_BYTES = 16 * 2 ** 20;
const CODECS = { none: "UNCOMPRESSED", snappy: "SNAPPY", gzip: "GZIP", zstd: "ZSTD" } as const;
const compressors = {
  GZIP: (bytes: Uint8Array) => gzipSync(bytes),
  ZSTD: (bytes: Uint8Array) => zstdCompressSync(bytes),
};

/** A value as the library takes it for a column of this kind. */
function cellOf(kind: ColumnType["kind"], value: unknown): unknown {
  if (value === null || value === undefined) return null;
  return kind === "json" ? asJson(value) : kind === "int64" ? BigInt(value as number) : value;
}

/** One column of a row group, with how to encode it. */
function columnData({ name, kind, hasNegativeZero }: ColumnType, values: unknown[]): ColumnData {
  if (hasNegativeZero) return { name, data: values, encoding: "PLAIN" };
  const sample = values.slice(0, 4000);
  if (kind !== "string" || new Set(sample).size < sample.length / 2) return { name, data: values };
  // A dictionary is no use here. Then the library encodes each string alone, which is several times slower than this.
  return { name, data: encodeAll(values as (string | null)[]), encoding: "PLAIN", statistics: false };
}

/** Strings as UTF-8, in views of one buffer. */
function encodeAll(texts: (string | null)[]): (Uint8Array | null)[] {
  let joined = texts.join("");
  const isAscii = Buffer.byteLength(joined) === joined.length;
  // The lone surrogates of two neighbours must not become one character.
  if (!isAscii) joined = texts.map((text) => text?.toWellFormed()).join("");
  const { buffer, byteOffset } = Buffer.from(joined);
  let end = byteOffset;
  return texts.map((text) => {
    if (text === null) return null;
    const length = isAscii ? text.length : Buffer.byteLength(text);
    return new Uint8Array(buffer, (end += length) - length, length);
  });
}

class ParquetEncoder implements Encoder {
  #draft: ObjectEncoder;

  constructor(
    sink: Sink,
    private readonly table: TableType,
    private readonly options: ParquetSaveOptions,
    private readonly library: Library,
  ) {
    this.#draft = new ObjectEncoder(sink);
  }

  add(record: unknown): number {
    const row = asRow(record);
    // First, since it refuses what is not data.
    const grown = this.#draft.add(row);
    this.table.see(row);
    return grown;
  }

  flush(): void {
    this.#draft.flush();
  }

  end(): void {
    this.#draft.end();
  }

  convert(from: string, to: Sink): void {
    const columns = this.table.columns();
    if (columns.length === 0) throw new KindlingError("Cannot save records that have no columns as Parquet");
    const bytes = new this.library.ByteWriter();
    const writer = new this.library.ParquetWriter({
      writer: bytes,
      schema: [{ name: "root", num_children: columns.length }, ...columns.flatMap((column) => column.elements())],
      codec: CODECS[this.options.compression ?? "snappy"],
      compressors,
    });
    const drain = (): void => {
      to(bytes.getBytes());
      bytes.index = 0;
    };
    for (const values of rowGroups(from, columns)) {
      writer.write({ columnData: columns.map((column, i) => columnData(column, values[i])), rowGroupSize: Infinity });
      drain();
    }
    writer.finish();
    drain();
  }
}

/** Adds a batch's records to each column's values. */
function gather(batch: Batch, columns: ColumnType[], values: unknown[][]): void {
  const kinds = columns.map(({ kind, isJson }) => isJson ? "json" : kind);
  for (let row = 0; row < batch.length; row++) {
    const record = batch.get(row) as Record<string, unknown>;
    // Most records have the columns in order, and then `for in` is much faster than a look-up by name.
    let i = 0;
    for (const name in record) {
      if (i === columns.length || name !== columns[i].name) break;
      values[i].push(cellOf(kinds[i++], record[name]));
    }
    for (; i < columns.length; i++) {
      const { name } = columns[i];
      values[i].push(Object.hasOwn(record, name) ? cellOf(kinds[i], record[name]) : null);
    }
  }
}

/** The records of an object file as columns, a row group at a time. */
function* rowGroups(path: string, columns: ColumnType[]): Generator<unknown[][]> {
  let values = columns.map((): unknown[] => []);
  let bytes = 0;
  for (const batch of batchesIn(path)) {
    gather(batch, columns, values);
    bytes += batch.bytes + 8 * batch.length * columns.length;
    if (bytes < GROUP_BYTES && values[0].length < GROUP_ROWS) continue;
    yield values;
    values = columns.map(() => []);
    bytes = 0;
  }
  if (values[0].length > 0) yield values;
}

/**
 * Writes Parquet, with at least the columns of `schema`.
 * An empty partition gets no file, since a file without columns would mislead other readers.
 */
export async function parquetEncoding(options: ParquetSaveOptions, schema: SeenType[] = []): Promise<Encoding> {
  const library = await loadHyparquetWriter();
  // A column of the folders is in no file, even if its type is declared.
  const folders = [options.partitionBy ?? []].flat();
  const table = new TableType(
    Object.fromEntries(Object.entries(options.types ?? {}).filter(([name]) => !folders.includes(name))),
  );
  table.merge(schema);
  return {
    open: (sink) => new ParquetEncoder(sink, table, options, library),
    flushBytes: Infinity,
    omitsEmpty: true,
    schema: () => table.seen(),
  };
}
