/**
 * How much memory and disk a benchmark holds.
 * @module
 */
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { SparkContext } from "../../mod.ts";

/** This thread's heap after a collection. */
export function liveHeap(): number {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  return Deno.memoryUsage().heapUsed;
}

/** The largest {@link liveHeap} among the executors that take one of a few tasks. */
export function executorHeap(sc: SparkContext): Promise<number> {
  return sc.range(0, 8, 1, 8).map(() => liveHeap()).max();
}

/** The bytes in all the files below `folder`, which may be changing. */
export function folderBytes(folder: string): number {
  try {
    const { isDirectory, size } = Deno.statSync(folder);
    if (!isDirectory) return size;
    return [...Deno.readDirSync(folder)].reduce((sum, { name }) => sum + folderBytes(join(folder, name)), 0);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return 0;
    throw error;
  }
}

/** Bytes as mebibytes. */
export function mib(bytes: number): string {
  return (bytes / 2 ** 20).toFixed(1);
}
