/**
 * Pipes standard input through `@std/streams` into a word count, and the counts out again as lines.
 *
 *     cat README.md | deno run -A examples/std_streams.ts
 * @module
 */
import { TextLineStream, toTransformStream } from "@std/streams";
import { SparkContext } from "../mod.ts";

await using sc = new SparkContext();

const lines = Deno.stdin.readable.pipeThrough(new TextDecoderStream()).pipeThrough(new TextLineStream());

await sc.fromStream(lines)
  .flatMap((line) => line.toLowerCase().match(/\p{L}+/gu) ?? [])
  .map((word) => [word, 1])
  .reduceByKey((a, b) => a + b)
  .sortBy(([word, count]) => [-count, word])
  .toReadableStream()
  .pipeThrough(toTransformStream(async function* (counts) {
    for await (const [word, count] of counts) yield `${count}\t${word}\n`;
  }))
  .pipeThrough(new TextEncoderStream())
  .pipeTo(Deno.stdout.writable)
  .catch((error) => {
    // A reader such as `head` may stop early.
    if (!(error instanceof Deno.errors.BrokenPipe)) throw error;
  });
