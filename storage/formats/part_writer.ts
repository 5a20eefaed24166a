import { Buffer } from "node:buffer";
import { join } from "node:path";
import { KindlingError } from "../../core/errors.ts";
import type { TaskMetrics } from "../../core/metrics.ts";
import { setOwn } from "../../core/fields.ts";
import type { Batch } from "../../serde/batch.ts";
import type { Attempt, StagedFile } from "../files/commit.ts";
import type { Codec } from "../files/compression.ts";
import { FileAppender } from "../local_file.ts";
import type { Encoder, Encoding } from "./format.ts";
import type { FileNotes } from "./manifest.ts";
import type { SeenType } from "./parquet_schema.ts";
import { folderName, kindOf, type ValueKind } from "./partition_folders.ts";

/** What one attempt wrote. It is plain data. */
export interface PartResult {
  files: (StagedFile & { notes: FileNotes })[];
  /** The columns of a CSV or Parquet part. */
  schema?: SeenType[];
}

/** How a part's records are laid out in files. */
export interface PartLayout {
  /** Such as `part-00000`. */
  name: string;
  codec: Codec | undefined;
  partitionBy: string[];
  /**
   * What is written of a record under `partitionBy`: all of it, the columns that its folders don't hold, or those
   * columns with a lone one as its bare value.
   */
  remainder: "whole" | "columns" | "value";
}

interface OutputFile {
  name: string;
  /** Where it is being written. */
  path: string;
  encoder: Encoder;
  /** The bytes that the encoder holds. */
  held: number;
  kinds?: ValueKind[];
}

/** The most that all of a task's encoders hold together. */
const MAX_HELD_BYTES = 32 * 2 ** 20;
const MAX_FILES = 100_000;

/** Writes one attempt's records. It keeps at most one file open, however many folders they go to. */
export class PartWriter {
  #files = new Map<string, OutputFile>();
  #filesInFolder = new Map<string, number>();
  /** The part's file, unless there is one for each folder. */
  #only: OutputFile | undefined;
  #held = 0;
  #records = 0;
  #open: FileAppender | undefined;
  #bytes = Buffer.allocUnsafe(256 * 1024);

  constructor(
    private readonly attempt: Attempt,
    private readonly encoding: Encoding,
    private readonly metrics: TaskMetrics,
    private readonly layout: PartLayout,
  ) {
    if (layout.partitionBy.length === 0) this.#only = this.#createFile("", "");
  }

  /** Encodes or copies the record, so the caller may then change it. */
  add(record: unknown): void {
    const file = this.#only ?? this.#fileFor(record);
    const grown = file.encoder.add(this.#only ? record : this.#remainderOf(record as Record<string, unknown>));
    this.#records++;
    this.#held += grown;
    if ((file.held += grown) >= this.encoding.flushBytes) this.#flush(file);
    else if (this.#held >= MAX_HELD_BYTES) this.#files.forEach((file) => this.#flush(file));
  }

  /** Adds every record of a batch. */
  addBatch(batch: Batch): void {
    if (this.#only?.encoder.addBatch) {
      this.#only.encoder.addBatch(batch);
      this.#records += batch.length;
    } else {
      for (let i = 0; i < batch.length; i++) this.add(batch.get(i));
    }
  }

  /** Finishes the files and stages them. Only the driver's commit makes them part of the output. */
  async close(): Promise<PartResult> {
    try {
      const files = this.#records === 0 && this.encoding.omitsEmpty ? [] : [...this.#files.values()];
      for (const file of files) {
        this.#flush(file);
        file.encoder.end?.();
        this.#write(file.path, "");
        if (file.encoder.convert) {
          const draft = file.path;
          file.path += ".final";
          file.encoder.convert(draft, (data) => this.#write(file.path, data));
          Deno.removeSync(draft);
        }
        this.#closeFile();
        if (this.layout.codec) await compress(file, this.layout.codec);
      }
      const staged = await this.attempt.stage(files);
      this.metrics.outputRecords += this.#records;
      for (const { size } of staged) this.metrics.outputBytes += size;
      return {
        files: files.map(({ encoder, kinds }, i) => ({ ...staged[i], notes: { ...encoder.notes?.(), kinds } })),
        schema: this.#records > 0 ? this.encoding.schema?.() : undefined,
      };
    } catch (error) {
      await this.abort().catch(() => {});
      throw error;
    }
  }

  /** Removes what was written. */
  async abort(): Promise<void> {
    this.#closeFile();
    await this.attempt.discard();
  }

  #fileFor(record: unknown): OutputFile {
    const { partitionBy } = this.layout;
    let key = "";
    for (const column of partitionBy) {
      if (typeof record !== "object" || record === null || !(column in record)) {
        throw new KindlingError(`Cannot partition by "${column}": it is not in the record ${Deno.inspect(record)}`);
      }
      const value = (record as Record<string, unknown>)[column];
      const text = String(value instanceof Date ? value.getTime() : value ?? "");
      key += `${kindOf(column, value)}${text.length}:${text}`;
    }
    const known = this.#files.get(key);
    if (known) return known;
    const values = partitionBy.map((column) => (record as Record<string, unknown>)[column]);
    const file = this.#createFile(key, partitionBy.map((column, i) => folderName(column, values[i]) + "/").join(""));
    file.kinds = partitionBy.map((column, i) => kindOf(column, values[i]));
    return file;
  }

  #remainderOf(record: Record<string, unknown>): unknown {
    const { partitionBy, remainder } = this.layout;
    if (remainder === "whole") return record;
    const names = Object.keys(record).filter((name) => !partitionBy.includes(name));
    if (remainder === "value" && names.length === 1) return record[names[0]];
    const rest = {};
    for (const name of names) setOwn(rest, name, record[name]);
    return rest;
  }

  #createFile(key: string, folder: string): OutputFile {
    if (this.#files.size === MAX_FILES) {
      throw new KindlingError(`partitionBy would make one task write over ${MAX_FILES} folders. Use a coarser column`);
    }
    // Values such as 1 and "1" share a folder, and are told apart by their files.
    const earlier = this.#filesInFolder.get(folder) ?? 0;
    this.#filesInFolder.set(folder, earlier + 1);
    const name = folder + this.layout.name + (earlier > 0 ? `-${earlier}` : "");
    const path = join(this.attempt.directory, String(this.#files.size));
    const file = { name, path, encoder: this.encoding.open((data) => this.#write(path, data)), held: 0 };
    this.#files.set(key, file);
    return file;
  }

  #flush(file: OutputFile): void {
    if (file.held > 0) file.encoder.flush();
    this.#held -= file.held;
    file.held = 0;
  }

  #write(path: string, data: Uint8Array | string): void {
    if (this.#open?.path !== path) {
      this.#closeFile();
      this.#open = new FileAppender(path);
    }
    if (typeof data === "string") {
      const fits = 3 * data.length <= this.#bytes.length;
      data = fits ? this.#bytes.subarray(0, this.#bytes.write(data)) : Buffer.from(data);
    }
    this.#open.write(data);
  }

  #closeFile(): void {
    this.#open?.[Symbol.dispose]();
    this.#open = undefined;
  }
}

/** Compressing a finished file gives one stream, which every reader understands, and keeps `add` synchronous. */
async function compress(file: OutputFile, codec: Codec): Promise<void> {
  const ending = codec === "gzip" ? ".gz" : ".zst";
  await (await import("../files/compression.ts")).compressFile(codec, file.path, file.path + ending);
  await Deno.remove(file.path);
  file.name += ending;
  file.path += ending;
}
