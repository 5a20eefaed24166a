/**
 * Prints the 20 commonest words of the given files, folders, globs or URLs, or of Kindling's licence.
 * A word is whatever lies between white space.
 *
 *     deno run -A examples/word_count.ts [FILE...]
 * @module
 */
import { SparkContext } from "../mod.ts";

const paths = Deno.args.length > 0 ? Deno.args : [import.meta.resolve("../LICENSE")];

await using sc = new SparkContext();

const commonest = await sc.textFile(paths)
  .flatMap((line) => line.split(/\s+/))
  .filter((word) => word !== "")
  .map((word) => [word, 1])
  .reduceByKey((a, b) => a + b)
  .takeOrdered(20, ([word, count]) => [-count, word]);

for (const [word, count] of commonest) console.log(`${String(count).padStart(7)} ${word}`);
