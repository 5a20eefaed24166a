import type { Steps } from "../files/steps.ts";
import type { Chunk, Source } from "./format.ts";
import { fromJson, hasLongDigits, isLongInteger, type Reviver } from "./json_text.ts";
import { type LineReader, readLines } from "./lines.ts";
import { withColumns } from "./partition_folders.ts";

/** A number that no writer spells so, to stand for `NaN` while a line is parsed. */
const NAN = "0.0E-0000";

/** Reads a JSON value from each line that is not blank. */
export function readJsonLines(source: Source): Steps<Chunk> {
  return readLines(source, function* (lines: string[], reader: LineReader, text: string): Steps<never, unknown[]> {
    const parse = hasLongDigits(text) ? fromJson : JSON.parse;
    const records: unknown[] = [];
    for (let index = 0; index < lines.length; index++) {
      const failure = parseFrom(lines, index, parse, records);
      if (!failure) break;
      index = failure.index;
      yield* reader.reject(index, lines[index], failure.cause);
    }
    return withColumns(records, source.columns);
  });
}

/** Parses lines up to the first malformed one. It stands apart because loops in generators are slow to be optimized. */
function parseFrom(
  lines: string[],
  index: number,
  parse: (line: string) => unknown,
  records: unknown[],
): { index: number; cause: string } | undefined {
  for (; index < lines.length; index++) {
    const line = lines[index];
    if (line === "") continue;
    try {
      records.push(parse(line));
    } catch (error) {
      if (line.trim() === "" || addNonFinite(line, records)) continue;
      const hint = /^\s*[[{]\s*$/.test(line) ? ". JSON Lines has a whole value on each line" : "";
      return { index, cause: (error as Error).message.replace(/ \(line 1 column \d+\)$/, "") + hint };
    }
  }
}

/** Adds a line that is JSON but for `NaN`, `Infinity` or `-Infinity`, which Python writes and Spark reads. */
function addNonFinite(line: string, records: unknown[]): boolean {
  if (!/NaN|Infinity/.test(line)) return false;
  let isInString = false;
  const json = line.replace(/\\.|"|(?<![\w.+-])(?:NaN|-?Infinity)(?![\w.])/g, (token) => {
    if (token === '"') isInString = !isInString;
    return isInString ? token : token.replace("NaN", NAN).replace("Infinity", "1e999");
  });
  const revive: Reviver = (_key, value, { source }) =>
    source === NAN ? NaN : isLongInteger(value, source) ? BigInt(source) : value;
  try {
    records.push(JSON.parse(json, revive as Parameters<JSON["parse"]>[1]));
    return true;
  } catch {
    return false;
  }
}
