import { join } from "node:path";
import { appendToFile, readFileRange, removeIfPresent } from "../../storage/local_file.ts";
import type { ShuffleManager, ShuffleStore } from "../manager.ts";
import { PartitionBuffers } from "../partition_buffers.ts";

function pathOf(store: ShuffleStore, attemptId: number, partition: number): string {
  return join(store.directory, `${attemptId}-${partition}.data`);
}

/** A file for each map task and reduce partition. The address is the attempt's id. */
export const hashShuffle: ShuffleManager<number> = {
  name: "hash",

  createWriter(task) {
    const written = new Set<number>();
    task.onFailure(() => written.forEach((partition) => removeIfPresent(pathOf(task, task.attemptId, partition))));
    const flush = (): void => {
      for (const [partition, frames] of buffers.drain()) {
        written.add(partition);
        appendToFile(pathOf(task, task.attemptId, partition), frames);
      }
    };
    const buffers = new PartitionBuffers(task, flush);
    return buffers.writer(() => {
      flush();
      task.countFiles(written.size);
      return task.attemptId;
    });
  },

  read(attemptId, partition, store) {
    const path = pathOf(store, attemptId, partition);
    return readFileRange(path, 0, Deno.statSync(path).size);
  },
};
