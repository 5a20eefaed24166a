import type { Batch } from "../../serde/batch.ts";
import type { ByteReader, FileInfo } from "../files/file_system.ts";
import type { Steps } from "../files/steps.ts";
import type { InputOptions } from "./options.ts";
import type { SeenType } from "./parquet_schema.ts";

/** Some fresh records. */
export type Chunk = unknown[] | Batch;

/** A stretch of a file. It owns the records that start in it, wherever they end. */
export interface Split {
  file: FileInfo;
  start: number;
  /** Infinity for a file's last split. */
  end: number;
  /** Values that the file's `column=value` folders give each of its records. */
  columns?: [name: string, value: unknown][];
  /** Whether Kindling saved this CSV file, and escaped formulas in it. */
  escaped?: boolean;
  /** The delimiter, where Kindling saved this CSV file with an unusual one. */
  delimiter?: string;
}

/** A split, ready to read. */
export interface Source extends Split {
  options: InputOptions;
  /** Reads a range of the file. A compressed file is decompressed, and can only be read from its start. */
  open(start: number, end: number): ByteReader;
}

/** Reads a split's records. */
export type Read = (source: Source) => Steps<Chunk>;

/** Where an encoder's bytes go. They are written before the call returns. */
export type Sink = (data: Uint8Array | string) => void;

/** Turns records into one file's bytes. */
export interface Encoder {
  /** Keeps no reference to the record. Gives a rough count of the bytes by which the encoder's memory grew. */
  add(record: unknown): number;
  /** Adds records that are already in columns, where the format can use them so. */
  addBatch?(batch: Batch): void;
  /** Writes what it holds. */
  flush(): void;
  /** Ends the file, after a last flush. */
  end?(): void;
  /** For a format that must see all records first: makes the real file from the bytes that went to the sink. */
  readonly convert?: (from: string, to: Sink) => void;
  /** What reading the file back exactly will need to know. */
  notes?(): Pick<Split, "escaped" | "delimiter">;
}

/** How a format is saved. */
export interface Encoding {
  /** Starts a file. */
  open(sink: Sink): Encoder;
  /** How many bytes an encoder should gather between flushes. */
  flushBytes: number;
  /** Whether a partition without records gets no file. */
  omitsEmpty?: boolean;
  /** For a format whose parts must agree on their columns: those of this part. */
  schema?(): SeenType[];
}
