/**
 * Messages over a byte stream. A frame is a 32-bit length and at most {@link MAX_FRAME_BYTES} bytes. A message is a
 * frame that lists the sizes of its parts, then each part in frames: its structured clone, and each of its `buffers`.
 * @module
 */
import { clearInterval, setInterval } from "node:timers";
import { deserialize, serialize } from "node:v8";
import { KindlingError } from "../core/errors.ts";

/** A longer frame ends the connection. */
export const MAX_FRAME_BYTES = 4 << 20;
/** So does a message with a larger part. */
const MAX_PART_BYTES = 2 ** 34;
const BUFFER_BYTES = 64 << 10;
const SILENT_CHECKS = 4;

/** The part of a socket that a connection uses. */
export type Socket = Pick<Deno.Conn, "read" | "write" | "close" | "unref">;

/** One end of a stream of messages. */
export class Connection<In, Out> {
  readonly #input = new Uint8Array(BUFFER_BYTES);
  #unread = this.#input.subarray(0, 0);
  readonly #output = new Uint8Array(BUFFER_BYTES);
  #unwritten = 0;
  readonly #outbox: Uint8Array[][] = [];
  #writing: Promise<void> | undefined;
  #heard = false;
  #closedBy: Error | undefined;
  readonly #watches = new Set<ReturnType<typeof setInterval>>();

  constructor(private readonly socket: Socket) {}

  get closed(): boolean {
    return this.#closedBy !== undefined;
  }

  /** Queues a message, and resolves once it is written. A failure to write closes the connection. */
  send(message: Out): Promise<void> {
    const { buffers, ...rest } = message as { buffers?: readonly Uint8Array[] };
    const parts = [serialize([rest, buffers !== undefined]), ...buffers ?? []];
    if (!this.#closedBy) this.#outbox.push([new Uint8Array(Float64Array.from(parts, lengthOf).buffer), ...parts]);
    // Messages sent in one turn leave in one write.
    return this.#writing ??= Promise.resolve().then(() => this.#drain());
  }

  /** The next message. Rejects once the connection has ended. */
  async receive(): Promise<In> {
    const sizes = new Float64Array((await this.readBytes(await this.#frameLength(MAX_FRAME_BYTES))).buffer);
    if (sizes.some((size) => !(size <= MAX_PART_BYTES))) throw this.close("it sent an oversized message");
    const parts: Uint8Array[] = [];
    for (const size of sizes) {
      const part = new Uint8Array(size);
      for (let filled = 0; filled < size;) {
        const length = await this.#frameLength(Math.min(MAX_FRAME_BYTES, size - filled));
        await this.#fill(part.subarray(filled, filled += length));
      }
      parts.push(part);
    }
    const [message, hasBuffers] = deserialize(parts.shift()!);
    return hasBuffers ? { ...message, buffers: parts } : message;
  }

  /** Exactly `length` bytes, outside any frame. */
  async readBytes(length: number): Promise<Uint8Array<ArrayBuffer>> {
    const bytes = new Uint8Array(length);
    await this.#fill(bytes);
    return bytes;
  }

  /** Writes bytes outside any frame. */
  async writeBytes(bytes: Uint8Array): Promise<void> {
    for (let written = 0; written < bytes.length;) written += await this.socket.write(bytes.subarray(written));
  }

  /**
   * Closes the connection if no byte arrives for `millis`, until the returned function is called.
   * It counts checks rather than time, so that a pause of this thread is not taken for the peer's silence.
   */
  closeIfSilent(millis: number): () => void {
    let silent = 0;
    const watch = setInterval(() => {
      silent = this.#heard ? 0 : silent + 1;
      this.#heard = false;
      if (silent >= SILENT_CHECKS) this.close(`it was silent for ${millis} ms`);
      if (this.#closedBy) stop();
    }, millis / SILENT_CHECKS).unref();
    const stop = (): void => {
      clearInterval(watch);
      this.#watches.delete(watch);
    };
    this.#watches.add(watch);
    return stop;
  }

  /** Ends the connection, and gives the error that its reads now throw. */
  close(reason = "its connection was closed"): Error {
    if (this.#closedBy) return this.#closedBy;
    this.#closedBy = new KindlingError(reason);
    this.#outbox.length = 0;
    this.#watches.forEach((watch) => clearInterval(watch));
    this.socket.close();
    return this.#closedBy;
  }

  async #frameLength(limit: number): Promise<number> {
    const length = new DataView((await this.readBytes(4)).buffer).getUint32(0, true);
    if (length === 0 || length > limit) throw this.close(`it sent an empty or oversized frame (${length} bytes)`);
    return length;
  }

  async #fill(target: Uint8Array): Promise<void> {
    for (let filled = 0; filled < target.length;) {
      if (this.#unread.length === 0 && target.length - filled >= BUFFER_BYTES) {
        filled += await this.#read(target.subarray(filled));
        continue;
      }
      if (this.#unread.length === 0) this.#unread = this.#input.subarray(0, await this.#read(this.#input));
      const piece = this.#unread.subarray(0, target.length - filled);
      target.set(piece, filled);
      filled += piece.length;
      this.#unread = this.#unread.subarray(piece.length);
    }
  }

  async #read(target: Uint8Array): Promise<number> {
    const count = this.#closedBy ? null : await this.socket.read(target).catch(() => null);
    if (count === null) throw this.close();
    this.#heard = true;
    return count;
  }

  async #drain(): Promise<void> {
    try {
      while (this.#outbox.length > 0) {
        for (const part of this.#outbox.splice(0).flat()) {
          for (let at = 0; at < part.length; at += MAX_FRAME_BYTES) {
            const frame = part.subarray(at, at + MAX_FRAME_BYTES);
            if (this.#unwritten + 4 + Math.min(frame.length, BUFFER_BYTES / 2) > BUFFER_BYTES) await this.#flush();
            if (!this.#append(frame)) await this.#flush().then(() => this.writeBytes(frame));
          }
        }
        await this.#flush();
      }
    } catch {
      this.close();
    }
    this.#writing = undefined;
  }

  /** Buffers a frame's length, and its bytes too if they fit. */
  #append(frame: Uint8Array): boolean {
    new DataView(this.#output.buffer).setUint32(this.#unwritten, frame.length, true);
    this.#unwritten += 4;
    if (this.#unwritten + frame.length > BUFFER_BYTES) return false;
    this.#output.set(frame, this.#unwritten);
    this.#unwritten += frame.length;
    return true;
  }

  async #flush(): Promise<void> {
    await this.writeBytes(this.#output.subarray(0, this.#unwritten));
    this.#unwritten = 0;
  }
}

function lengthOf(part: Uint8Array): number {
  return part.length;
}
