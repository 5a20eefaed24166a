import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { SparkContext } from "../mod.ts";

/** A temporary folder. */
export class TempFolder implements Disposable {
  readonly path: string = Deno.makeTempDirSync();

  /** The files at any depth whose path below the folder matches `pattern`. */
  files(pattern: RegExp, below = ""): string[] {
    try {
      return [...Deno.readDirSync(join(this.path, below))].flatMap(({ name, isDirectory }) => {
        const path = join(below, name);
        return isDirectory ? this.files(pattern, path) : pattern.test(path) ? [join(this.path, path)] : [];
      }).sort();
    } catch (error) {
      if (error instanceof Deno.errors.NotFound) return [];
      throw error;
    }
  }

  [Symbol.dispose](): void {
    Deno.removeSync(this.path, { recursive: true });
  }
}

/** The copies of an RDD's partitions that the context's status lists. */
export async function blocksOf(
  sc: SparkContext,
  rdd: { id: number },
): Promise<{ partition: number; executorId: string; tier: string; bytes: number }[]> {
  return (await sc.status()).storage.filter((block) => block.rddId === rdd.id);
}

/** Waits for something that the engine does in the background. */
export async function eventually(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + 60_000; !await holds(); await sleep(20)) assert(Date.now() < deadline, what);
}
