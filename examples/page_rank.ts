/**
 * Ranks pages by their links. Each line of a file is one link: two names with white space between.
 *
 *     deno run -A examples/page_rank.ts [FILE...]
 * @module
 */
import { SparkContext } from "../mod.ts";

const DAMPING = 0.85;
const ROUNDS = 20;
const SAMPLE = ["home docs", "home blog", "docs home", "docs api", "blog home", "blog docs", "about home"];

await using sc = new SparkContext();

const edges = (Deno.args.length > 0 ? sc.textFile(Deno.args) : sc.parallelize(SAMPLE))
  .filter((line) => /^[^#\s]\S*\s+\S/.test(line))
  .map((line) => line.split(/\s+/));

// Every page with its links, if any. It is partitioned once and cached, so a round shuffles only the ranks.
const links = edges.flatMap(([from, to]): [string, string[]][] => [[from, [to]], [to, []]])
  .groupByKey()
  .mapValues((targets) => targets.flat())
  .cache();
const pages = await links.count();

let ranks = links.mapValues(() => 1 / pages);
for (let round = 0; round < ROUNDS; round++) {
  const received = links.join(ranks)
    .flatMap(([page, [targets, rank]]): [string, number][] => [
      [page, 0],
      ...targets.map((target): [string, number] => [target, DAMPING * rank / targets.length]),
    ])
    .reduceByKey((a, b) => a + b, links.partitioner);
  // The rank that followed no link, from damping and from dead ends, is shared by all pages.
  const share = (1 - await received.values().sum()) / pages;
  ranks = received.mapValues((rank) => rank + share);
}

for (const [page, rank] of await ranks.top(10, ([, rank]) => rank)) console.log(`${rank.toFixed(4)} ${page}`);
