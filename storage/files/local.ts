import { Buffer } from "node:buffer";
import { join, sep } from "node:path";
import { KindlingError } from "../../core/errors.ts";
import { type ByteReader, type Entry, type FileInfo, type FileSystem, PIECE_BYTES } from "./file_system.ts";

/** The way out when an executor can't see a local path. */
export const SHARED_STORAGE_HINT =
  "Executors on other hosts need shared storage: s3://, or a folder mounted at the same path on every host";

/** What is at a local path, through any links. */
export function statLocal(path: string): Entry | undefined {
  try {
    const info = Deno.statSync(path);
    return { path, folder: info.isDirectory, size: info.isFile ? info.size : undefined };
  } catch (error) {
    if (error instanceof Deno.errors.NotFound || error instanceof Deno.errors.NotADirectory) return undefined;
    throw error;
  }
}

/** Leaves out what would make a walk endless: pipes, devices, and links to a folder that holds them. */
function list(folder: string): Entry[] {
  const realFolder = (path: string): string => join(Deno.realPathSync(path), sep);
  return [...Deno.readDirSync(folder)].flatMap(({ name, isSymlink }) => {
    const entry = statLocal(join(folder, name));
    if (!entry?.folder) return entry?.size === undefined ? [] : [entry];
    return isSymlink && realFolder(folder).startsWith(realFolder(entry.path)) ? [] : [entry];
  });
}

function open({ path, size }: FileInfo, start: number, end: number): ByteReader {
  const now = statLocal(path);
  if (!now) {
    throw new KindlingError(
      `${path} was there when the driver listed it, but not for the task. ${SHARED_STORAGE_HINT}`,
    );
  }
  if ((now.size ?? 0) < (size ?? 0)) {
    throw new KindlingError(`${path} has shrunk since this RDD listed it. Make a new RDD to read what it holds now`);
  }
  const file = Deno.openSync(path);
  if (start > 0) file.seekSync(start, Deno.SeekMode.Start);
  const buffer = Buffer.allocUnsafe(Math.min(PIECE_BYTES, end - start));
  let left = end - start;
  return {
    read(): Uint8Array | undefined {
      const length = left > 0 && file.readSync(left < buffer.length ? buffer.subarray(0, left) : buffer);
      if (!length) return undefined;
      left -= length;
      return buffer.subarray(0, length);
    },
    close: () => file.close(),
  };
}

/** This host's files. */
export const localFiles: FileSystem = {
  stat: (path) => Promise.try(statLocal, path),
  list: (folder) => Promise.try(list, folder),
  open,
};
