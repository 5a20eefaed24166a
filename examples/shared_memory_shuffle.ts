/**
 * A shuffle manager of your own: it keeps map outputs in shared memory, and in files only when that is full.
 *
 *     deno run -A examples/shared_memory_shuffle.ts
 *     deno run -A cli.ts compare --shuffle sort --shuffle examples/shared_memory_shuffle.ts examples/word_count.ts
 * @module
 */
import { Buffer } from "node:buffer";
import { PartitionBuffers, type ShuffleManager, type ShuffleStore, SparkContext } from "../mod.ts";

/** What a writer held at one time, partition after partition. */
export interface Run {
  /** A handle in shared memory, or the name of a file. */
  place: number | string;
  /** Each partition's length in bytes, added up: partition `p` lies from `ends[p]` to `ends[p + 1]`. */
  ends: number[];
}

function* readMemory(store: ShuffleStore, handle: number, start: number, end: number): Iterable<Uint8Array> {
  let at = 0;
  for (const piece of store.readShared(handle)) {
    if (at + piece.length > start) yield piece.subarray(Math.max(0, start - at), end - at);
    if ((at += piece.length) >= end) return;
  }
}

function* readFile(store: ShuffleStore, name: string, start: number, end: number): Iterable<Uint8Array> {
  using file = Deno.openSync(`${store.directory}/${name}`);
  for (let at = file.seekSync(start, Deno.SeekMode.Start); at < end;) {
    const piece = new Uint8Array(end - at), length = file.readSync(piece);
    if (length === null) throw new Error(`${name} is cut short`);
    at += length;
    yield piece.subarray(0, length);
  }
}

/** Pass it as the `shuffle` option. */
export const sharedMemoryShuffle: ShuffleManager<Run[]> = {
  name: "shared-memory",

  createWriter(task) {
    const runs: Run[] = [];
    const buffers = new PartitionBuffers(task, flush);

    function flush(): void {
      const all: Uint8Array[] = [], ends = new Array(task.numPartitions + 1).fill(0);
      for (const [partition, frames] of buffers.drain()) {
        for (const frame of frames) {
          all.push(frame);
          ends[partition + 1] += frame.length;
        }
      }
      if (all.length === 0) return;
      for (let partition = 0; partition < task.numPartitions; partition++) ends[partition + 1] += ends[partition];

      const bytes = Buffer.concat(all), place = task.putShared(bytes) ?? `${task.attemptId}-${runs.length}.data`;
      if (typeof place === "string") {
        Deno.writeFileSync(`${task.directory}/${place}`, bytes);
        task.onFailure(() => Deno.removeSync(`${task.directory}/${place}`));
        task.countFiles(1);
      }
      runs.push({ place, ends });
    }

    return buffers.writer(() => {
      flush();
      return runs;
    });
  },

  *read(runs, partition, store) {
    for (const { place, ends } of runs) {
      const start = ends[partition], end = ends[partition + 1];
      if (start === end) continue;
      yield* typeof place === "number" ? readMemory(store, place, start, end) : readFile(store, place, start, end);
    }
  },
};

if (import.meta.main) {
  await using sc = new SparkContext({ shuffle: sharedMemoryShuffle });
  const groups = await sc.range(0, 200_000, 1, 4).map((n) => [n % 1000, n]).groupByKey(8).count();
  const [stage] = (await sc.status()).stages.filter((stage) => stage.kind === "shuffle-map");
  console.log(`${groups} groups through ${stage.shuffleWriter} on ${sc.master}, with ${stage.shuffleFiles} files`);
}
