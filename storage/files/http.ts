import { setTimeout as sleep } from "node:timers/promises";
import { KindlingError } from "../../core/errors.ts";
import { type ByteReader, type Entry, type FileInfo, type FileSystem, readerOf } from "./file_system.ts";

const ATTEMPTS = 5;
const SILENCE_MILLIS = 60_000;

/** A request that failed: with the server's status, or with none if there was no answer. */
export class RequestError extends KindlingError {
  override name = "RequestError";

  constructor(message: string, readonly status?: number) {
    super(message);
  }
}

/** Sends a GET for a file, with the given headers. */
export type Get = (headers: Record<string, string>, signal: AbortSignal) => Promise<Response>;

/** Whether another try may go better: the connection failed or fell silent, or the server was busy. */
function isPassing(error: unknown): boolean {
  if (error instanceof RequestError) {
    return error.status === undefined || [408, 429].includes(error.status) || error.status >= 500;
  }
  return error instanceof TypeError || (error as Error).name === "TimeoutError";
}

/** Waits before try number `attempt + 1`, or throws if there is to be none. */
async function backOff(path: string, error: unknown, attempt: number): Promise<void> {
  if (!isPassing(error)) throw error;
  if (attempt < ATTEMPTS) return await sleep(25 * 3 ** attempt * (0.5 + Math.random() / 2));
  if (error instanceof RequestError) throw error;
  const { message, cause } = error as Error;
  throw new RequestError(`${withoutSecrets(path)}: ${cause instanceof Error ? cause.message : message}`);
}

/** A URL fit for a message: a password or a signed query is left out. */
function withoutSecrets(path: string): string {
  return path.startsWith("http") ? path.replace(/\/\/[^/]*@/, "//").replace(/\?.*/, "") : path;
}

/** Waits for the server, aborting the request if it says nothing for too long. */
async function unlessSilent<T>(request: AbortController, answer: Promise<T>, millis = SILENCE_MILLIS): Promise<T> {
  const timer = setTimeout(() => request.abort(new DOMException("the server fell silent", "TimeoutError")), millis);
  try {
    return await answer;
  } finally {
    clearTimeout(timer);
  }
}

/** Runs a request until it works, fails for good, or has been tried five times. */
export async function withRetries<T>(path: string, send: (signal: AbortSignal) => Promise<T>): Promise<T> {
  for (let attempt = 1;; attempt++) {
    const request = new AbortController();
    try {
      // An upload is silent until it is done.
      return await unlessSilent(request, send(request.signal), 5 * SILENCE_MILLIS);
    } catch (error) {
      await backOff(path, error, attempt);
    }
  }
}

function changed(path: string): KindlingError {
  return new KindlingError(
    `${withoutSecrets(path)} has changed since this RDD listed it. Make a new RDD to read what it holds now`,
  );
}

/** Reads a range of a remote file. Where the server takes ranges, a broken download goes on from where it stopped. */
export function openRemote({ path, size, version }: FileInfo, start: number, end: number, get: Get): ByteReader {
  const stop = Math.min(end, size ?? Infinity);
  async function* pieces(): AsyncGenerator<Uint8Array> {
    for (let attempt = 1, offset = start; offset < stop; attempt++) {
      const request = new AbortController();
      const from = offset;
      try {
        const range: Record<string, string> = size === undefined ? {} : { range: `bytes=${offset}-${stop - 1}` };
        const response = await unlessSilent(request, get(range, request.signal));
        const body = response.body?.getReader();
        if (size !== undefined) {
          const { headers } = response;
          const same = headers.get("content-range") === `bytes ${offset}-${stop - 1}/${size}` &&
            (version === undefined || version === headers.get("etag"));
          if (!same) throw changed(path);
        }
        for (let piece; body && (piece = (await unlessSilent(request, body.read())).value);) {
          offset += piece.length;
          yield piece;
        }
        if (size === undefined) return;
        if (offset < stop) throw new RequestError(`${withoutSecrets(path)}: the download was cut short`);
      } catch (error) {
        if ((error as RequestError).status === 416) throw changed(path);
        if (offset > from) attempt = size === undefined ? ATTEMPTS : 1;
        await backOff(path, error, attempt);
      } finally {
        request.abort();
      }
    }
  }
  return readerOf(pieces());
}

async function get(url: string, headers: Record<string, string>, signal: AbortSignal): Promise<Response> {
  // `fetch` would undo the gzip of a .gz file that is served with it as its Content-Encoding, unless a range is asked.
  const whole = !headers.range && /\.gz$/i.test(new URL(url).pathname);
  const response = await fetch(url, { headers: whole ? { range: "bytes=0-" } : headers, signal });
  if (response.ok) return response;
  await response.body?.cancel();
  const { status, statusText } = response;
  throw new RequestError(`${withoutSecrets(url)}: the server answered ${status} ${statusText}`, status);
}

/** Asks for one byte: unlike HEAD, that works on signed URLs, and shows whether the server really takes ranges. */
function stat(path: string): Promise<Entry> {
  return withRetries(path, async (signal) => {
    try {
      const { body, headers, status } = await get(path, { range: "bytes=0-0" }, signal);
      await body?.cancel();
      const size = /^bytes 0-0\/(\d+)$/.exec(headers.get("content-range") ?? "")?.[1];
      if (status !== 206 || size === undefined || (headers.has("content-encoding") && !/\.gz\b/i.test(path))) {
        return { path, folder: false };
      }
      return { path, folder: false, size: Number(size), version: headers.get("etag") ?? undefined };
    } catch (error) {
      if ((error as RequestError).status === 416) return { path, folder: false, size: 0 };
      throw error;
    }
  });
}

/** Files on web servers. There are no folders. */
export const httpFiles: FileSystem = {
  stat,
  list: () => Promise.resolve([]),
  open: (file, start, end) => openRemote(file, start, end, (headers, signal) => get(file.path, headers, signal)),
};
