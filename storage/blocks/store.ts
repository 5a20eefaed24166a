import type { StorageTier } from "../../core/execution.ts";
import type { Batch } from "../../serde/batch.ts";

/** One partition of one RDD. */
export interface BlockId {
  readonly rddId: number;
  readonly partition: number;
}

/** How any thread of a host finds a block's frames. */
export interface BlockAddress {
  /** Its file in the host's folder of blocks. An off-heap block has this file once it is evicted. */
  readonly file: string;
  /** The length of its frames. */
  readonly length: number;
  /** Their CRC32. */
  readonly checksum: number;
  /** Its off-heap handle. */
  readonly handle?: number;
}

/** A block that stays readable until this is disposed of, whatever happens to its store. */
export interface BlockReader extends Disposable {
  /** Its records. */
  batches(): Iterable<Batch>;
  /** Its frames, in pieces that are each valid until the next is asked for. */
  pieces(): Iterable<Uint8Array>;
}

/** What holds one block in one tier. It is filled, sealed once, read any number of times, and freed. */
export interface Store {
  readonly tier: StorageTier;
  /** The room that it takes. */
  readonly bytes: number;
  /** Set where other executors can read it. */
  readonly address?: BlockAddress;
  /** Adds a batch, or is false if there is no room. */
  add(batch: Batch): boolean;
  /** Ends the filling, and gives the first reader. */
  seal(): BlockReader;
  /** Another reader. Throws `DamagedDataError` if the block is lost or damaged. */
  open(): BlockReader;
  /** Gives the room back. */
  free(): void;
}
