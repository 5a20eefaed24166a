// Random chains of operators over random shapes, against plain arrays. For more cases or one seed, see `seeds`.

import assert from "node:assert/strict";
import { type RDD, SparkContext, type SparkContextOptions } from "../mod.ts";
import { type Dice, forSeeds, seeds } from "./model/dice.ts";
import { groups, type Link, LINKS, type Pair, type Parts } from "./model/operators.ts";
import { randomShape } from "./model/shapes.ts";
import { assertSameTexts, bitsOf, idOf, sortedBy } from "./model/values.ts";

/** Each seed runs under one of these. `sizes` are the most records of a source. */
const SETUPS: { options: SparkContextOptions; sizes: number[] }[] = [
  { options: {}, sizes: [5, 60, 60, 600, 600, 10_000] },
  { options: { batchSize: 1, executorMemory: "4k", shuffle: "sort" }, sizes: [5, 40, 100] },
  { options: { batchSize: 7, executorMemory: "32k", shuffle: "bypass" }, sizes: [5, 60, 600] },
  { options: { batchSize: 300, executorMemory: "128k", shuffle: "hash", defaultParallelism: 3 }, sizes: [60, 3000] },
  { options: { executorMemory: "256k", shuffle: "hash-consolidated", shuffleCompression: "zstd" }, sizes: [60, 3000] },
];
/** A chain ends once its records, as text, are longer than this. */
const MOST_TEXT = 300_000;

function randomSources(dice: Dice, most: number): [Pair[], Pair[]] {
  const key = randomShape(dice), value = randomShape(dice, 2);
  const known = Array.from({ length: dice.pick([1, 4, 30, most]) }, key), fresh = dice.pick([0, 0.3, 1]);
  const pair = (): Pair => [dice.chance(fresh) ? key() : dice.pick(known), value()], rows: Pair[] = [];
  for (let length = dice.below(most + 1), text = 0; rows.length < length && text < MOST_TEXT / 2;) {
    text += bitsOf(rows[rows.push(pair()) - 1]).length;
  }
  return [rows, dice.some(rows.length + 3, () => rows.length > 0 && dice.chance(0.3) ? dice.pick(rows) : pair())];
}

function isTooLarge({ multiplies }: Link, rows: Pair[], others: Pair[]): boolean {
  if (!multiplies) return false;
  const matches = multiplies === "fully" ? undefined : groups(others), otherText = bitsOf(others).length;
  const text = rows.reduce((sum, pair) => {
    const times = matches ? matches.get(idOf(pair[0]))?.length ?? 0 : others.length;
    return sum + times * (bitsOf(pair).length + otherText / (others.length || 1));
  }, 0);
  return text > 2 * MOST_TEXT;
}

/** Checks an RDD against the model, and gives its partitions: their order is the engine's to choose, once. */
async function observe(rdd: RDD<Pair>, expected: Pair[], anyOrder: Link["anyOrder"], trail: string): Promise<Parts> {
  const [rows, parts] = await Promise.all([rdd.collect(), rdd.glom().collect()]);
  const texts = (pairs: Pair[]) => anyOrder ? pairs.map(anyOrder).sort() : pairs.map(bitsOf);
  assertSameTexts(texts(rows), texts(expected), trail);
  assertSameTexts(parts.flat().map(bitsOf), rows.map(bitsOf), `${trail}, read again`);
  for (const [at, pairs] of rdd.partitioner ? parts.entries() : []) {
    assert(pairs.every(([key]) => rdd.partitioner!.getPartition(key) === at), `${trail}: a key is misplaced`);
  }
  return parts;
}

async function checkAction(dice: Dice, rdd: RDD<Pair>, rows: Pair[], trail: string): Promise<void> {
  const k = dice.pick([0, 1, 3, 50]), key = rows.length > 0 ? dice.pick(rows)[0] : 0;
  const counts = (entries: Iterable<[unknown, number]>) => Array.from(entries, idOf).sort();
  const actions: Record<string, () => [Promise<unknown[]>, unknown[]]> = {
    count: () => [Promise.all([rdd.count(), rdd.isEmpty()]), [rows.length, rows.length === 0]],
    take: () => [rdd.take(k), rows.slice(0, k)],
    top: () => [rdd.top(k), sortedBy(rows, (pair) => pair, false).slice(0, k)],
    takeOrdered: () => [rdd.takeOrdered(k, ([, value]) => value), sortedBy(rows, ([, value]) => value).slice(0, k)],
    iterate: () => [Array.fromAsync(rdd), rows],
    lookup: () => [rdd.lookup(key), groups(rows).get(idOf(key))?.map(([, value]) => value) ?? []],
    aggregate: () => [rdd.aggregate([] as Pair[], (all, pair) => (all.push(pair), all), (a, b) => a.concat(b)), rows],
    treeReduce: () =>
      rows.length === 0 ? actions.count() : [rdd.treeReduce((a, b) => [a[0], b[1]], 3), [rows[0][0], rows.at(-1)![1]]],
    countByKey: () => [
      rdd.countByKey().then(counts),
      counts(groups(rows).values().map((pairs) => [pairs[0][0], pairs.length])),
    ],
  };
  // As in Spark, a function that keeps a record itself sees it change if the record is reused.
  if (trail.includes("reusedObject")) actions.aggregate = actions.treeReduce = actions.take;
  const name = dice.pick(Object.keys(actions)), [actual, expected] = actions[name]();
  assertSameTexts((await actual).map(bitsOf), expected.map(bitsOf), `${trail} → ${name}`);
}

async function checkChain(sc: SparkContext, dice: Dice, most: number): Promise<void> {
  const [first, others] = randomSources(dice, most), [n, m] = [dice.pick([1, 2, 3, 5]), dice.pick([1, 2, 4])];
  const sources = () => [sc.parallelize(first, n), sc.parallelize(others, m)];
  const links: Link[] = [], [source, other] = sources();
  let rdd = source, trail = `${first.length} records such as ${bitsOf(first[0]).slice(0, 100)} in ${n} partitions`;
  let parts = await observe(rdd, first, undefined, trail);
  for (let left = 2 + dice.below(5); left > 0 && bitsOf(parts).length < MOST_TEXT; left--) {
    const name = dice.pick(Object.keys(LINKS)), link = LINKS[name](dice), rows = parts.flat();
    if (isTooLarge(link, rows, others)) continue;
    links.push(link);
    rdd = link.rdd(rdd, other);
    parts = await observe(rdd, link.model(rows, others, parts), link.anyOrder, trail += ` → ${name}`);
  }
  // Built anew, the whole chain is one job, and must give the very same records in the same order.
  const [start, second] = sources(), whole = links.reduce((rdd, link) => link.rdd(rdd, second), start);
  assertSameTexts((await whole.collect()).map(bitsOf), parts.flat().map(bitsOf), `${trail}, as one job`);
  await checkAction(dice, whole, parts.flat(), trail);
}

for (const [at, { options, sizes }] of SETUPS.entries()) {
  const own = seeds(25).filter((seed) => seed % SETUPS.length === at);
  Deno.test(
    `random chains equal the model under ${JSON.stringify(options)}`,
    { ignore: own.length === 0 },
    async () => {
      await using sc = new SparkContext({ master: "local[2]", maxTaskFailures: 1, localityWait: 50, ...options });
      await forSeeds(own, (dice) => checkChain(sc, dice, dice.pick(sizes)));
      if (options.batchSize === 1 && own.length >= 5) {
        assert((await sc.status()).stages.some(({ spilledBytes }) => spilledBytes > 0), "nothing spilled");
      }
    },
  );
}
