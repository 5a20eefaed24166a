/**
 * Makes the input files, with the same bytes every time, and keeps them in the cache.
 * @module
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { CACHE } from "../spark.ts";
import type { Setup } from "./job.ts";

const LINES_A_CHUNK = 10_000;

/** Seeded random choices. */
class Dice {
  #state = 20270102;

  random(): number {
    return (this.#state = this.#state * 48271 % 2147483647) / 2147483647;
  }

  below(limit: number): number {
    return Math.floor(this.random() * limit);
  }

  /** Characters from the `span` code points that start at `first`. */
  letters(length: number, first = 97, span = 26): string {
    return String.fromCharCode(...Array.from({ length }, () => first + this.below(span)));
  }

  /** Words that follow Zipf's law, as those of real text do. */
  sentence(vocabulary: string[], length: number): string {
    return Array.from({ length }, () => vocabulary[Math.floor(vocabulary.length ** this.random()) - 1]).join(" ");
  }
}

/** A file's name, its lines at full size, and how to make one. */
type TextFile = [name: string, lines: number, line: (index: number) => string];

const FILES = {
  core(dice: Dice): TextFile[] {
    const vocabulary = Array.from({ length: 100_000 }, () => dice.letters(2 + dice.below(9)));
    return [
      ["words.txt", 2_000_000, () => dice.sentence(vocabulary, 12)],
      ["tera.txt", 3_000_000, () => dice.letters(10) + dice.letters(9).repeat(10)],
    ];
  },
  applications(dice: Dice): TextFile[] {
    // Latin with an accent, Cyrillic with a capital, and Chinese.
    const scripts = [
      () => dice.letters(1 + dice.below(4)) + dice.letters(1, 0xe0, 16) + dice.letters(dice.below(5)),
      () => dice.letters(1, 0x410, 32) + dice.letters(2 + dice.below(7), 0x430, 32),
      () => dice.letters(1 + dice.below(3), 0x4e00, 3000),
    ];
    const vocabulary = Array.from({ length: 50_000 }, (_, i) => scripts[i % scripts.length]());
    const request = (index: number): string =>
      `10.${dice.below(2)}.${dice.below(200)}.${dice.below(250)} - - [${1_800_000_000 + (index >> 4)}] ` +
      `"GET /items/${dice.below(5000)} HTTP/1.1" ${dice.below(20) === 0 ? 404 : 200} ${dice.below(50_000)}`;
    return [
      ["access.log", 2_500_000, request],
      ["articles.txt", 110_000, (index) => `${index}\t${dice.sentence(vocabulary, 10 + dice.below(30))}`],
    ];
  },
};

/** The name of a set of jobs. */
export type SetName = keyof typeof FILES;

function* chunks(count: number, line: (index: number) => string): Generator<Uint8Array> {
  for (let done = 0; done < count; done += LINES_A_CHUNK) {
    const lines = Array.from({ length: Math.min(LINES_A_CHUNK, count - done) }, (_, i) => line(done + i));
    yield new TextEncoder().encode(lines.join("\n") + "\n");
  }
}

/** The setup of a set's jobs at `scale` times their full size. */
export async function prepare(set: SetName, scale: number): Promise<Setup> {
  const data = join(CACHE, `${set}-${scale}`), done = join(data, "done");
  const size = (count: number): number => Math.max(1, Math.round(count * scale));
  if (!existsSync(done)) {
    await Deno.mkdir(data, { recursive: true });
    for (const [name, lines, line] of FILES[set](new Dice())) {
      await Deno.writeFile(join(data, name), ReadableStream.from(chunks(size(lines), line)));
    }
    await Deno.writeTextFile(done, "");
  }
  return { data, size };
}
