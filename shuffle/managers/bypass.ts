import { appendToFile, readFileRange } from "../../storage/local_file.ts";
import type { ShuffleManager } from "../manager.ts";
import { PartitionBuffers } from "../partition_buffers.ts";
import { readIndexed, writeIndexed } from "./indexed_file.ts";

/** No ordering and no combining: an output for each partition, joined at the end into one indexed file. */
export const bypassShuffle: ShuffleManager<number> = {
  name: "bypass",
  mapSideCombine: false,

  createWriter(task) {
    const overflow = new Map<number, { path: string; length: number }>();
    const buffers = new PartitionBuffers(task, () => {
      let spilled = 0;
      for (const [partition, frames] of buffers.drain()) {
        const file = overflow.get(partition) ?? { path: task.scratchPath(), length: 0 };
        const bytes = appendToFile(file.path, frames);
        overflow.set(partition, { path: file.path, length: file.length + bytes });
        spilled += bytes;
      }
      task.countSpill(spilled);
    });
    return buffers.writer(() => {
      const held = new Map(buffers.drain());
      return writeIndexed(task, function* (partition) {
        const file = overflow.get(partition);
        if (file) yield* readFileRange(file.path, 0, file.length);
        yield* held.get(partition) ?? [];
      });
    });
  },

  read: readIndexed,
};
