/**
 * One map attempt's output as a data file, partition after partition, and an index of where each starts.
 * The index is one float64 for each partition, and one for the end.
 * @module
 */
import { join } from "node:path";
import { appendToFile, FileAppender, readFileRange, removeIfPresent } from "../../storage/local_file.ts";
import type { MapTask, ShuffleStore } from "../manager.ts";

/** Writes each partition's bytes to `path` in turn, and gives the offsets between them. */
export function writePartitions(
  path: string,
  numPartitions: number,
  bytesOf: (partition: number) => Iterable<Uint8Array>,
): Float64Array {
  const offsets = new Float64Array(numPartitions + 1);
  using file = new FileAppender(path);
  for (let partition = 0; partition < numPartitions; partition++) {
    for (const piece of bytesOf(partition)) file.write(piece);
    offsets[partition + 1] = file.written;
  }
  return offsets;
}

/** Writes the data file and its index, and gives their address. */
export function writeIndexed(task: MapTask, bytesOf: (partition: number) => Iterable<Uint8Array>): number {
  const path = join(task.directory, String(task.attemptId));
  task.onFailure(() => [`${path}.data`, `${path}.index`].forEach(removeIfPresent));
  const offsets = writePartitions(`${path}.data`, task.numPartitions, bytesOf);
  appendToFile(`${path}.index`, [new Uint8Array(offsets.buffer)]);
  task.countFiles(2);
  return task.attemptId;
}

/** Reads one partition of what {@link writeIndexed} wrote. */
export function readIndexed(attemptId: number, partition: number, store: ShuffleStore): Iterable<Uint8Array> {
  const path = join(store.directory, String(attemptId));
  const [entries] = readFileRange(`${path}.index`, partition * 8, 16);
  const [start, end] = new Float64Array(entries.buffer);
  return readFileRange(`${path}.data`, start, end - start);
}
