/**
 * Saving files: the driver begins a save, each task attempt writes a part, and the driver commits one attempt's.
 * @module
 */
import { committerOf, type Staging } from "./files/commit.ts";
import { absolutePath } from "./files/paths.ts";
import type { Encoding } from "./formats/format.ts";
import { checkOptions, OUTPUT_RULES, type OutputOptions } from "./formats/options.ts";
import type { SeenType } from "./formats/parquet_schema.ts";
import type { PartResult, PartWriter } from "./formats/part_writer.ts";
import type { InputFormat, InputOptions, InputPartition, TaskIo } from "./input.ts";

export type { PartResult, PartWriter };
export type { CsvSaveOptions, OutputOptions, ParquetSaveOptions, ParquetType, SaveOptions } from "./formats/options.ts";

/** What records can be saved as. */
export type OutputFormat = "text" | "jsonLines" | "csv" | "parquet" | "object";

/** What a task needs to know of a save. It is plain data. */
export interface SaveSpec {
  format: OutputFormat;
  options: OutputOptions;
  staging: Staging;
  /** The columns that every CSV or Parquet part is to have, once they are known. */
  schema?: SeenType[];
}

/** Parts that must be written again. */
export interface Rewrite {
  spec: SaveSpec;
  partitions: number[];
  /** Each partition's staged files. Absent where they can't be read, so that it must be computed again. */
  staged?: { format: InputFormat; partitions: InputPartition[]; options: InputOptions };
}

/** The driver's side of a save. */
export interface Save {
  spec: SaveSpec;
  /** What it takes for the parts to agree on their columns, as other readers need. Undefined if they do. */
  reconcile(parts: PartResult[]): Promise<Rewrite | undefined>;
  /** Publishes one attempt's result for each partition, and discards what any other attempt wrote or still writes. */
  commit(parts: PartResult[]): Promise<void>;
  /** Discards all that was written, and leaves the target as it was. */
  abort(): Promise<void>;
}

const ENCODINGS: Record<OutputFormat, (spec: SaveSpec) => Promise<Encoding>> = {
  async text(): Promise<Encoding> {
    const { lineEncoding, textOf } = await import("./formats/text.ts");
    return lineEncoding(textOf);
  },
  jsonLines: async () =>
    (await import("./formats/text.ts")).lineEncoding((await import("./formats/json_text.ts")).toJson),
  csv: async ({ options, schema }) => (await import("./formats/csv_writer.ts")).csvEncoding(options, schema),
  parquet: async ({ options, schema }) =>
    (await import("./formats/parquet_writer.ts")).parquetEncoding(options, schema),
  object: async () => (await import("./formats/object.ts")).objectEncoding,
};

/** Checks the options and the target, and makes a place for the parts. The target is untouched until the commit. */
export async function beginSave(path: string | URL, format: OutputFormat, options: OutputOptions = {}): Promise<Save> {
  checkOptions(`saving ${format}`, OUTPUT_RULES[format], options);
  const target = absolutePath(path);
  const copied = structuredClone(options);
  const committer = await committerOf(target);
  const { manifestText } = await import("./formats/manifest.ts");
  const staging = await committer.begin(target, copied.overwrite ?? false);
  const spec = { format, options: copied, staging };
  return {
    spec,
    reconcile: async (parts) =>
      parts.some(({ schema }) => schema) ? (await import("./reconcile.ts")).reconcile(spec, parts) : undefined,
    async commit(parts: PartResult[]): Promise<void> {
      const files = parts.flatMap((part) => part.files);
      try {
        await committer.commit(staging, files, manifestText(files));
      } catch (error) {
        // The first error is the one that explains.
        await committer.abort(staging).catch(() => {});
        throw error;
      }
    },
    abort: () => committer.abort(staging),
  };
}

/** Starts one attempt at a partition's part. Attempts never share a file. */
export async function openPart(spec: SaveSpec, partition: number, io: TaskIo): Promise<PartWriter> {
  const { format, options, staging } = spec;
  const { PartWriter } = await import("./formats/part_writer.ts");
  const encoding = await ENCODINGS[format](spec);
  const attempt = await (await committerOf(staging.target)).attempt(staging, io);
  const { compression, partitionBy = [] } = options;
  return new PartWriter(attempt, encoding, io.metrics, {
    name: `part-${String(partition).padStart(5, "0")}`,
    codec: format !== "parquet" && (compression === "gzip" || compression === "zstd") ? compression : undefined,
    partitionBy: [partitionBy].flat(),
    remainder: format === "object" ? "whole" : format === "text" ? "value" : "columns",
  });
}
