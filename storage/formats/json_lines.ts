import type { Steps } from "../files/steps.ts";
import type { Chunk, Source } from "./format.ts";
import { type LineReader, readLines } from "./lines.ts";
import { withColumns } from "./partition_folders.ts";

/** A number that no writer spells so, to stand for `NaN` while a line is parsed. */
const NAN = "0.0E-0000";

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
      records.push(parseLine(line));
    } catch (error) {
      if (line.trim() === "" || addNonFinite(line, records)) continue;
      const hint = /^\s*[[{]\s*$/.test(line) ? ". JSON Lines has a whole value on each line" : "";
      return { index, cause: (error as Error).message.replace(/ \(line 1 column \d+\)$/, "") + hint };
    }
  }
}

function parseLine(line: string): unknown {
  return hasLongDigits(line) ? JSON.parse(line, keepDigits as Parameters<JSON["parse"]>[1]) : JSON.parse(line);
}

/** Adds a line that is JSON but for `NaN`, `Infinity` or `-Infinity`, which Python writes and Spark reads. */
function addNonFinite(line: string, records: unknown[]): boolean {
  if (!/NaN|Infinity/.test(line)) return false;
  let isInString = false;
  const json = line.replace(/\\.|"|(?<![\w.+-])(?:NaN|-?Infinity)(?![\w.])/g, (token) => {
    if (token === '"') isInString = !isInString;
    return isInString ? token : token.replace("NaN", NAN).replace("Infinity", "1e999");
  });
  const revive = (key: string, value: unknown, context: { source: string }): unknown =>
    context.source === NAN ? NaN : keepDigits(key, value, context);
  try {
    records.push(JSON.parse(json, revive as Parameters<JSON["parse"]>[1]));
    return true;
  } catch {
    return false;
  }
}

/** Whether 16 digits stand in a row, other than after a point or a quote. Such a run covers one of every 16th place. */
function hasLongDigits(line: string): boolean {
  for (let at = 15; at < line.length; at += 16) {
    if (!isDigit(line, at)) continue;
    let start = at;
    while (start > 0 && isDigit(line, start - 1)) start--;
    while (at + 1 < line.length && isDigit(line, at + 1)) at++;
    if (at - start >= 15 && line[start - 1] !== "." && line[start - 1] !== '"') return true;
  }
  return false;
}

function isDigit(text: string, at: number): boolean {
  const code = text.charCodeAt(at);
  return code >= 48 && code <= 57;
}

/** An integer whose digits a number would change, such as a 64-bit id, becomes a bigint. */
function keepDigits(_key: string, value: unknown, { source }: { source: string }): unknown {
  return typeof value === "number" && /^-?\d{16,}$/.test(source) && String(value) !== source ? BigInt(source) : value;
}
