import { Buffer } from "node:buffer";
import { createReadStream, createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { Readable, type Transform } from "node:stream";
import zlib from "node:zlib";
import { DamagedDataError } from "../../core/errors.ts";
import { type ByteReader, PIECE_BYTES, readerOf } from "./file_system.ts";

/** A way to compress a whole file. */
export type Codec = "gzip" | "zstd";

/** Writes a compressed copy of a local file. */
export async function compressFile(codec: Codec, from: string, to: string): Promise<void> {
  const options = { chunkSize: 1 << 20 };
  const compressor = codec === "gzip"
    ? zlib.createGzip(options)
    : zlib.createZstdCompress({ ...options, params: { [zlib.constants.ZSTD_c_checksumFlag]: 1 } });
  await pipeline(createReadStream(from, { highWaterMark: 1 << 20 }), compressor, createWriteStream(to));
}

/** Decompresses a file as it is read: every member of it, and with an error if it is cut short. */
export function decompress(codec: Codec, path: string, reader: ByteReader): ByteReader {
  const input = new Input(reader);
  const options = { chunkSize: 4 * PIECE_BYTES };
  async function* pieces(): AsyncGenerator<Uint8Array> {
    try {
      // The built-in zstd decoder stops silently after one frame, or at a cut, so it is given one whole frame at a time.
      while (await input.hasMore()) {
        if (codec === "gzip") yield* through(input.rest(), zlib.createGunzip(options));
        else yield* through(zstdFrame(input), zlib.createZstdDecompress(options));
      }
    } catch (error) {
      throw input.failure ?? new DamagedDataError(`${path} is not a whole ${codec} file: ${(error as Error).message}`);
    }
  }
  const output = readerOf(pieces());
  return {
    read: output.read,
    close(): void {
      output.close();
      input.close();
    },
  };
}

async function* through(input: AsyncIterable<Uint8Array>, decoder: Transform): AsyncGenerator<Uint8Array> {
  const fed = pipeline(Readable.from(input, { highWaterMark: 1 }), decoder).then(() => undefined, (error) => error);
  yield* decoder;
  const error = await fed;
  if (error) throw error;
}

/** The bytes of the next frame, found from its headers (RFC 8878, section 3.1). */
async function* zstdFrame(input: Input): AsyncGenerator<Uint8Array> {
  const magic = await input.take(4);
  if (magic.readUInt32LE() >>> 4 === 0x184d2a5) {
    let skipped = (await input.take(4)).readUInt32LE();
    while (skipped > 0) skipped -= (await input.take(Math.min(skipped, PIECE_BYTES))).length;
    return;
  }
  if (magic.readUInt32LE() !== 0xfd2fb528) throw new Error("unknown frame header");
  const descriptor = await input.take(1);
  const flags = descriptor[0];
  const singleSegment = (flags >> 5) & 1;
  const headerLength = 1 - singleSegment + [0, 1, 2, 4][flags & 3] + [singleSegment, 2, 4, 8][flags >> 6];
  const pending = [magic, descriptor, await input.take(headerLength)];
  for (let last = 0; !last; pending.length = 0) {
    const header = await input.take(3);
    const fields = header.readUIntLE(0, 3);
    const repeatsOneByte = (fields & 6) === 2;
    last = fields & 1;
    const checksumLength = last && flags & 4;
    pending.push(header, await input.take((repeatsOneByte ? 1 : fields >> 3) + checksumLength));
    yield Buffer.concat(pending);
  }
}

/** Compressed bytes, taken by count. */
class Input {
  /** An error of the reader's own, which says nothing about the file's format. */
  failure: unknown;
  #buffer: Buffer = Buffer.alloc(0);
  #closed = false;

  constructor(readonly reader: ByteReader) {}

  async hasMore(): Promise<boolean> {
    return this.#buffer.length > 0 || await this.#fill();
  }

  async take(length: number): Promise<Buffer> {
    while (this.#buffer.length < length) if (!await this.#fill()) throw new Error("unexpected end of file");
    const taken = this.#buffer.subarray(0, length);
    this.#buffer = this.#buffer.subarray(length);
    return taken;
  }

  async *rest(): AsyncGenerator<Uint8Array> {
    while (await this.hasMore()) yield this.take(this.#buffer.length);
  }

  close(): void {
    this.#closed = true;
    this.reader.close();
  }

  async #fill(): Promise<boolean> {
    try {
      const piece = this.#closed ? undefined : await this.reader.read();
      if (piece) this.#buffer = Buffer.concat([this.#buffer, piece]);
      return piece !== undefined;
    } catch (error) {
      throw this.failure = error;
    }
  }
}
