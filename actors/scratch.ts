/**
 * A process's folder for temporary files. Its owner holds a lock on a file inside, which the system lets go when the
 * owner dies, so the folder of a process that was killed outright can be told from one in use.
 * @module
 */
import { dirname, join, resolve } from "node:path";
import { KindlingError } from "../core/errors.ts";
import { messageOf } from "./thrown.ts";

const PREFIX = "kindling-";
const LOCK = "kindling-owner.lock";

/** A folder that this process owns. */
export class Scratch {
  readonly path: string;
  #lock: Deno.FsFile | undefined;

  /** Makes one in `parent`, or in the system's folder for temporary files. */
  constructor(parent: string | undefined) {
    let path: string | undefined;
    try {
      if (parent !== undefined) Deno.mkdirSync(parent, { recursive: true });
      this.path = path = resolve(Deno.makeTempDirSync({ dir: parent, prefix: PREFIX }));
      // The lock gets its name only once it is held, or another process could sweep this folder away.
      const unnamed = join(path, "new.lock");
      this.#lock = Deno.openSync(unnamed, { read: true, write: true, createNew: true });
      if (tryLock(this.#lock)) Deno.renameSync(unnamed, join(path, LOCK));
    } catch (cause) {
      this.#lock?.close();
      if (path !== undefined) removeTree(path);
      const advice = cause instanceof Deno.errors.NotCapable
        ? "Run with --allow-read --allow-write --allow-sys, or with -A"
        : "Set localDir to a folder that can be written";
      throw new KindlingError(`Could not make a folder for temporary files: ${messageOf(cause)}. ${advice}.`, {
        cause,
      });
    }
  }

  /** Removes the folders that dead processes left beside this one. */
  sweep(): void {
    const parent = dirname(this.path);
    try {
      for (const { name, isDirectory } of Deno.readDirSync(parent)) {
        if (isDirectory && name.startsWith(PREFIX)) removeIfAbandoned(join(parent, name));
      }
    } catch {
      // The parent may be writable but not readable.
    }
  }

  remove(): void {
    removeTree(this.path);
    this.#lock?.close();
    this.#lock = undefined;
  }
}

/** Removes a {@link Scratch} folder if its owner is dead. */
export function removeIfAbandoned(path: string): void {
  try {
    using lock = Deno.openSync(join(path, LOCK));
    if (tryLock(lock)) removeTree(path);
  } catch {
    // It is another user's, or not a scratch folder.
  }
}

/** Some network file systems have no locks. Folders there are never swept. */
function tryLock(file: Deno.FsFile): boolean {
  try {
    return file.tryLockSync(true);
  } catch {
    return false;
  }
}

/** Removes a folder, even while a task that has yet to notice its cancellation adds files to it. */
export function removeTree(path: string): void {
  for (let tries = 0; tries < 100; tries++) {
    try {
      return Deno.removeSync(path, { recursive: true });
    } catch {
      try {
        Deno.lstatSync(path);
      } catch {
        return;
      }
    }
  }
}
