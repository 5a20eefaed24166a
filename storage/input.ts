/**
 * Reading files: the driver divides them into partitions, and each task reads one.
 * @module
 */
import type { TaskMetrics } from "../core/metrics.ts";
import type { Codec } from "./files/compression.ts";
import type { ByteReader, FileInfo } from "./files/file_system.ts";
import { listFiles } from "./files/listing.ts";
import { fileSystemOf, nameOf, type Paths, schemeOf } from "./files/paths.ts";
import { settle, type Steps } from "./files/steps.ts";
import { isSplittableEncoding } from "./formats/encoding.ts";
import type { Chunk, Read, Source, Split } from "./formats/format.ts";
import { readLines } from "./formats/lines.ts";
import { checkOptions, INPUT_RULES, type InputOptions } from "./formats/options.ts";

export type { Chunk, Paths };
export type {
  BadRecord,
  CsvOptions,
  CsvType,
  InputOptions,
  JsonLinesOptions,
  ObjectOptions,
  ParquetOptions,
  TextOptions,
} from "./formats/options.ts";

/** What files can be read as. */
export type InputFormat = "text" | "wholeText" | "binary" | "jsonLines" | "csv" | "parquet" | "object";

/** What one task reads. It is plain data. */
export interface InputPartition {
  splits: Split[];
}

/** What a task lends to the reading or writing of files. */
export interface TaskIo {
  /** Its `inputBytes`, `outputBytes` and `outputRecords` are counted here. */
  metrics: TaskMetrics;
  /** A scratch folder, removed after the task. */
  directory: string;
}

const READERS: Record<InputFormat, () => Promise<Read>> = {
  text: () => Promise.resolve(readLines),
  wholeText: async () => (await import("./formats/text.ts")).readWholeText,
  binary: async () => (await import("./formats/text.ts")).readBinary,
  jsonLines: async () => (await import("./formats/json_lines.ts")).readJsonLines,
  csv: async () => (await import("./formats/csv.ts")).csvReader(),
  parquet: async () => (await import("./formats/parquet.ts")).parquetReader(),
  object: async () => (await import("./formats/object.ts")).readObjects,
};

const MAX_PARTITION_BYTES = 128 * 2 ** 20;
const MIN_PARTITION_BYTES = 256 * 1024;
/** Opening a file costs about as much as reading this much of it. */
const OPEN_COST_BYTES = 16 * 1024;
const SAMPLE_WINDOW_BYTES = 8 * 1024;

/** Throws for an unknown option or value, naming the valid ones. */
export function checkInputOptions(format: InputFormat, options: unknown): void {
  checkOptions(`reading ${format}`, INPUT_RULES[format], options);
}

/** How a file is compressed. `binaryFiles` gives any file as it is, and Parquet compresses inside the file. */
function codecOf(format: InputFormat, { path }: FileInfo): Codec | undefined {
  if (format === "binary" || format === "parquet") return undefined;
  return /\.gz$/i.test(nameOf(path)) ? "gzip" : /\.zstd?$/i.test(nameOf(path)) ? "zstd" : undefined;
}

function isSplittable(format: InputFormat, file: FileInfo, options: InputOptions): boolean {
  return ["text", "jsonLines", "csv", "parquet"].includes(format) && file.size !== undefined &&
    !codecOf(format, file) && isSplittableEncoding(options.encoding);
}

/**
 * Lists the files and divides them, in order, into partitions of about equal size.
 * `hints.partitions` is the least number that the user asked for, and `hints.parallelism` the number to aim at.
 */
export async function planInput(
  format: InputFormat,
  paths: Paths,
  options: InputOptions = {},
  hints: { partitions?: number; parallelism: number },
): Promise<InputPartition[]> {
  const files = await listFiles(paths);
  const hasColumns = format === "csv" || format === "jsonLines" || format === "parquet";
  const notes = hasColumns ? await (await import("./formats/manifest.ts")).describeFiles(files, format !== "csv") : [];
  const wholes = files.map(({ folders: _, ...file }, i): Split => ({ ...notes[i], file, start: 0, end: Infinity }));
  if (options.exact) {
    // By length first, so that part-100000 follows part-99999.
    return wholes.sort((a, b) => a.file.path.length - b.file.path.length).map((split) => ({ splits: [split] }));
  }

  const costOf = ({ file }: Split): number => (file.size ?? MIN_PARTITION_BYTES) + OPEN_COST_BYTES;
  const total = wholes.reduce((sum, whole) => sum + costOf(whole), 0);
  const { partitions: asked, parallelism } = hints;
  const needed = Math.ceil(total / MAX_PARTITION_BYTES);
  const count = asked === undefined
    ? Math.min(Math.ceil(needed / parallelism) * parallelism, Math.ceil(total / MIN_PARTITION_BYTES))
    : Math.max(asked, needed);
  // Unless a count was asked for, a slight excess is better than a further task.
  const target = total / count * (asked === undefined ? 1.1 : 1 + 1e-12);
  // To number a bad line, a split counts all the lines before it, so many splits would take quadratic time.
  const maxPieces = typeof options.onError === "function" ? Math.max(asked ?? 0, 4 * parallelism) : Infinity;

  const partitions: InputPartition[] = [];
  let room = 0;
  for (const whole of wholes) {
    const cost = costOf(whole);
    if (cost <= room) {
      partitions.at(-1)!.splits.push(whole);
      room -= cost;
      continue;
    }
    const pieces = isSplittable(format, whole.file, options) ? Math.min(Math.ceil(cost / target), maxPieces) : 1;
    const edge = (i: number): number => i === pieces ? Infinity : Math.ceil(i * (whole.file.size ?? 0) / pieces);
    for (let i = 0; i < pieces; i++) partitions.push({ splits: [{ ...whole, start: edge(i), end: edge(i + 1) }] });
    room = target - cost;
  }
  return partitions;
}

function counted(reader: ByteReader, metrics: TaskMetrics): ByteReader {
  const count = (piece: Uint8Array | undefined): Uint8Array | undefined => {
    metrics.inputBytes += piece?.length ?? 0;
    return piece;
  };
  return {
    read(): ReturnType<ByteReader["read"]> {
      const piece = reader.read();
      return piece instanceof Promise ? piece.then(count) : count(piece);
    },
    close: reader.close,
  };
}

async function sourceOf(format: InputFormat, split: Split, options: InputOptions, io: TaskIo): Promise<Source> {
  const { file } = split;
  const files = await fileSystemOf(file.path);
  const open = (start: number, end: number): ByteReader => counted(files.open(file, start, end), io.metrics);
  const codec = codecOf(format, file);
  if (!codec) return { ...split, options, open };
  const { decompress } = await import("./files/compression.ts");
  return { ...split, options, open: () => decompress(codec, file.path, open(0, Infinity)) };
}

/** A partition's records. They come synchronously from local files that are neither compressed nor Parquet. */
export async function readInput(
  format: InputFormat,
  { splits }: InputPartition,
  options: InputOptions = {},
  io: TaskIo,
): Promise<Iterable<Chunk> | AsyncIterable<Chunk>> {
  const read = await READERS[format]();
  const sources = await Promise.all(splits.map((split) => sourceOf(format, split, options, io)));
  function* steps(): Steps<Chunk> {
    for (const source of sources) if (source.start < source.end) yield* read(source);
  }
  const neverWaits = format !== "parquet" &&
    splits.every(({ file }) => schemeOf(file.path) === "local" && !codecOf(format, file));
  return neverWaits ? steps() as Iterable<Chunk> : settle(steps());
}

/**
 * The records of a few small windows spread evenly over a partition, and the share of its bytes that those cover.
 * Gives undefined where that is not possible, or not much cheaper than reading it all.
 */
export async function sampleInput(
  format: InputFormat,
  { splits }: InputPartition,
  options: InputOptions = {},
  io: TaskIo,
  windows: number,
): Promise<{ records: unknown[]; fraction: number } | undefined> {
  if (format === "parquet" || !splits.every(({ file }) => isSplittable(format, file, options))) return undefined;
  const lengthOf = ({ file, start, end }: Split): number => Math.min(end, file.size!) - start;
  const total = splits.reduce((sum, split) => sum + lengthOf(split), 0);
  // To find where a CSV record starts, megabytes before the window may have to be searched for quotes.
  if (total < windows * (format === "csv" ? 4 * 2 ** 20 : 4 * SAMPLE_WINDOW_BYTES)) return undefined;

  const stride = Math.floor(total / windows);
  const chosen: Split[] = [];
  let offset = stride >> 1;
  for (const split of splits) {
    for (; offset < lengthOf(split); offset += stride) {
      const start = split.start + offset;
      chosen.push({ ...split, start, end: Math.min(start + SAMPLE_WINDOW_BYTES, split.end) });
    }
    offset -= lengthOf(split);
  }
  const records: unknown[] = [];
  // The real pass reports bad lines, once.
  for await (const chunk of await readInput(format, { splits: chosen }, { ...options, onError: "skip" }, io)) {
    for (const record of chunk as unknown[]) records.push(record);
  }
  const fraction = chosen.reduce((sum, split) => sum + lengthOf(split), 0) / total;
  return records.length > 0 ? { records, fraction } : undefined;
}
