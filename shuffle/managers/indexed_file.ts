/**
 * One map attempt's output as a data file, partition after partition, and an index of where each starts.
 * The index is one float64 for each partition, and one for the end.
 * @module
 */
import { join } from "node:path";
import { DamagedDataError } from "../../core/errors.ts";
import { appendToFile, readFileAt, readFileRange, removeIfPresent } from "../../storage/local_file.ts";
import type { MapTask, ShuffleStore } from "../manager.ts";

/** Writes each partition's bytes to `path` in turn, and gives the offsets between them. */
export function writePartitions(
  path: string,
  numPartitions: number,
  bytesOf: (partition: number) => Iterable<Uint8Array>,
): Float64Array {
  const offsets = new Float64Array(numPartitions + 1);
  appendToFile(
    path,
    function* () {
      for (let partition = 0, written = 0; partition < numPartitions; offsets[++partition] = written) {
        for (const piece of bytesOf(partition)) {
          written += piece.length;
          yield piece;
        }
      }
    }(),
  );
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

/** Some of a data file's small blocks, read in one go. */
interface Window {
  /** The partition of the first block. */
  readonly first: number;
  /** Where each block starts in the file, and the last ends. */
  readonly offsets: Float64Array;
  readonly bytes: Uint8Array;
}

/** Reducers run in order, so a thread that needs one small block of a file will soon need those after it. */
const windows = new Map<string, Window>();
const [MOST_WINDOWS, WINDOW_BYTES, LEAST_WINDOW_BLOCKS, MOST_WINDOW_BLOCKS] = [2048, 8 * 1024, 16, 128];

/** Reads one partition of what {@link writeIndexed} wrote. */
export function readIndexed(attemptId: number, partition: number, store: ShuffleStore): Iterable<Uint8Array> {
  const path = `${store.directory}/${attemptId}`, known = windows.get(path);
  if (known && partition > known.first && partition < known.first + known.offsets.length - 1) {
    return [blockOf(known, partition)];
  }
  windows.delete(path);
  const entries = readFileAt(`${path}.index`, 8 * partition, 8 * (MOST_WINDOW_BLOCKS + 1));
  if (entries.length < 16) throw new DamagedDataError(`${path}.index is shorter than it was written`);
  const all = new Float64Array(entries.buffer, 0, entries.length >> 3), start = all[0];
  const blocks = all.findLastIndex((offset) => offset >= start && offset <= start + WINDOW_BYTES);
  if (blocks < LEAST_WINDOW_BLOCKS) return readFileRange(`${path}.data`, start, all[1] - start);

  const bytes = readFileAt(`${path}.data`, start, all[blocks] - start);
  const window = { first: partition, offsets: all.subarray(0, blocks + 1), bytes };
  if (windows.size === MOST_WINDOWS) windows.delete(windows.keys().next().value!);
  windows.set(path, window);
  return [blockOf(window, partition)];
}

function blockOf({ first, offsets, bytes }: Window, partition: number): Uint8Array {
  return bytes.subarray(offsets[partition - first] - offsets[0], offsets[partition - first + 1] - offsets[0]);
}
