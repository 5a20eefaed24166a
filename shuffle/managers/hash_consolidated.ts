import { statSync } from "node:fs";
import { join } from "node:path";
import { appendToFile, readFileRange, removeIfPresent } from "../../storage/local_file.ts";
import type { ShuffleManager, ShuffleStore } from "../manager.ts";
import { PartitionBuffers } from "../partition_buffers.ts";

/** One attempt's part of its executor's files. Only a commit publishes it, so a failed attempt's bytes go unread. */
interface Segments {
  readonly executorId: string;
  readonly offsets: Float64Array;
  readonly lengths: Float64Array;
}

function pathOf(store: ShuffleStore, executorId: string, partition: number): string {
  return join(store.directory, `executor-${encodeURIComponent(executorId)}-${partition}.data`);
}

/** Each executor appends to its own file for each reduce partition. It runs one task at a time, so none interleave. */
export const hashConsolidatedShuffle: ShuffleManager<Segments> = {
  name: "hash-consolidated",

  createWriter(task) {
    const { executorId, numPartitions } = task;
    const offsets = new Float64Array(numPartitions), lengths = new Float64Array(numPartitions);
    const flush = (): void => {
      for (const [partition, frames] of buffers.drain()) {
        const path = pathOf(task, executorId, partition);
        if (lengths[partition] === 0) {
          const existing = statSync(path, { throwIfNoEntry: false });
          if (existing) offsets[partition] = existing.size;
          else task.countFiles(1);
          task.onFailure(() => existing ? Deno.truncateSync(path, existing.size) : removeIfPresent(path));
        }
        lengths[partition] += appendToFile(path, frames);
      }
    };
    const buffers = new PartitionBuffers(task, flush);
    return buffers.writer(() => {
      flush();
      return { executorId, offsets, lengths };
    });
  },

  read({ executorId, offsets, lengths }, partition, store) {
    return readFileRange(pathOf(store, executorId, partition), offsets[partition], lengths[partition]);
  },
};
