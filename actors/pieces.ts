/**
 * Reads of a host's bytes, as batches of pieces. Nothing is read until its batch is asked for.
 * @module
 */
import type { FetchProgress } from "./protocol.ts";
import { messageOf } from "./thrown.ts";

const BATCH_BYTES = 1 << 20;
const BATCH_PIECES = 256;
/** Reads are sent ahead to at most this many hosts, which bounds the bytes in flight to that many sockets' buffers. */
const HOSTS_IN_FLIGHT = 8;

/** Bytes that a host can serve. */
export type Source = Readonly<
  | { kind: "block"; request: unknown }
  | { kind: "file"; path: string }
  | { kind: "payload"; id: number }
>;

/** Some pieces of a list of reads, in order. The last batch is `done`, with `failed` if a read failed. */
export interface Batch extends FetchProgress {
  readonly buffers: readonly Uint8Array[];
}

/** A list of reads from one host that is under way. */
export interface BatchReader {
  /** Never rejects: a failure is a batch. */
  next(): Promise<Batch>;
  close(): void;
}

/** Reads from other hosts. */
export interface Peers {
  open(hostId: string, sources: readonly Source[]): BatchReader;
  /** Fails the reads from a host that the driver has given up on. */
  hostLost(hostId: string): void;
}

/** Gathers pieces into batches. `pieces` sets `cursor.index` to the read that it is at. */
export function batched(pieces: (cursor: { index: number }) => AsyncGenerator<Uint8Array>): BatchReader {
  const cursor = { index: 0 };
  const iterator = pieces(cursor);
  return {
    async next(): Promise<Batch> {
      const indexes: number[] = [];
      const buffers: Uint8Array[] = [];
      try {
        for (let bytes = 0; bytes < BATCH_BYTES && buffers.length < BATCH_PIECES;) {
          const { done, value } = await iterator.next();
          if (done) return { indexes, buffers, done };
          indexes.push(cursor.index);
          buffers.push(value);
          bytes += value.length;
        }
        return { indexes, buffers };
      } catch (error) {
        return { indexes, buffers, done: true, failed: { index: cursor.index, message: messageOf(error) } };
      }
    },
    close: () => void iterator.return(undefined).catch(() => {}),
  };
}

/** Reads from several hosts at once, and gives the pieces in the order of `reads`. */
export function readInOrder(
  reads: readonly { readonly hostId: string; readonly source: Source }[],
  open: Peers["open"],
): BatchReader {
  return batched(async function* (cursor) {
    while (cursor.index < reads.length) {
      const window = new Map<string, Source[]>();
      let end = cursor.index;
      for (; end < reads.length && (window.size < HOSTS_IN_FLIGHT || window.has(reads[end].hostId)); end++) {
        const { hostId, source } = reads[end];
        if (!window.get(hostId)?.push(source)) window.set(hostId, [source]);
      }
      const streams = new Map([...window].map(([hostId, sources]) => [hostId, new HostStream(open(hostId, sources))]));
      try {
        for (; cursor.index < end; cursor.index++) yield* streams.get(reads[cursor.index].hostId)!.nextRead();
      } finally {
        for (const stream of streams.values()) stream.reader.close();
      }
    }
  });
}

/** Splits one host's batches into its reads. */
class HostStream {
  #batch: Batch = { indexes: [], buffers: [] };
  #place = 0;
  #read = 0;

  constructor(readonly reader: BatchReader) {}

  async *nextRead(): AsyncGenerator<Uint8Array> {
    const read = this.#read++;
    while (true) {
      const { indexes, buffers, done, failed } = this.#batch;
      while (indexes[this.#place] === read) yield buffers[this.#place++];
      if (this.#place < indexes.length) return;
      if (failed && failed.index <= read) throw new Error(failed.message);
      if (done) return;
      this.#batch = await this.reader.next();
      this.#place = 0;
    }
  }
}

/** Every piece of a reader, or its failure as an error. */
export async function* piecesOf(reader: BatchReader): AsyncGenerator<Uint8Array> {
  try {
    yield* new HostStream(reader).nextRead();
  } finally {
    reader.close();
  }
}
