import type { Steps } from "../files/steps.ts";
import type { Chunk, Source } from "./format.ts";
import { type LineReader, readLines } from "./lines.ts";
import { withColumns } from "./partition_folders.ts";

/** Reads a JSON value from each line that is not blank. */
export function readJsonLines(source: Source): Steps<Chunk> {
  return readLines(source, function* (lines: string[], reader: LineReader): Steps<never, unknown[]> {
    const records: unknown[] = [];
    for (let index = 0; index < lines.length; index++) {
      const failure = parseFrom(lines, index, records);
      if (!failure) break;
      index = failure.index;
      yield* reader.reject(index, lines[index], failure.cause);
    }
    return withColumns(records, source.columns);
  });
}

/** Parses lines up to the first malformed one. It stands apart because loops in generators are slow to be optimized. */
function parseFrom(lines: string[], index: number, records: unknown[]): { index: number; cause: string } | undefined {
  for (; index < lines.length; index++) {
    const line = lines[index];
    if (line === "") continue;
    try {
      records.push(JSON.parse(line));
    } catch (error) {
      if (line.trim() !== "") return { index, cause: (error as Error).message.replace(/ \(line 1 column \d+\)$/, "") };
    }
  }
}
