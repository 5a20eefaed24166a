/**
 * Nine workloads that each stress one part of an engine. Their twins are in Core.scala.
 * @module
 */
import type { RDD, SparkContext } from "../../mod.ts";
import { add, type Job, mix, PARTS } from "./job.ts";

const range = (sc: SparkContext, count: number): RDD<number> => sc.range(0, count, 1, PARTS);

/** The index of the centre that is nearest to a point. */
export function nearest(point: number[], centres: number[][]): number {
  let best = 0, bestDistance = Infinity;
  for (let c = 0; c < centres.length; c++) {
    let distance = 0;
    for (let d = 0; d < 8; d++) {
      const x = point[d] - centres[c][d];
      distance += x * x;
    }
    if (distance < bestDistance) [best, bestDistance] = [c, distance];
  }
  return best;
}

/** A checksum of records that falls short unless they are in order. */
export function sortedChecksum(records: Iterable<[string, string]>): number {
  let previous = "", total = 0;
  for (const [key, value] of records) {
    if (key >= previous) total += value.charCodeAt(0);
    previous = key;
  }
  return total;
}

/** The workloads, by name. */
export const CORE: Record<string, Job> = {
  wordcount: (sc, { data }) =>
    sc.textFile(`${data}/words.txt`, PARTS).flatMap((line) => line.split(" ")).map((word) => [word, 1])
      .reduceByKey(add, PARTS).map(([word, n]) => word.length * n).reduce(add),

  reduce(sc, { size }) {
    const keys = size(1_000_000);
    return range(sc, size(10_000_000)).map((i) => [mix(i, keys), i % 100]).reduceByKey(add, PARTS)
      .map(([key, sum]) => sum * (key % 7)).reduce(add);
  },

  group(sc, { size }) {
    const keys = size(400_000);
    return range(sc, size(8_000_000)).map((i) => [mix(i, keys), i]).groupByKey(PARTS)
      .map(([, values]) => values.reduce((a, b) => Math.max(a, b))).reduce(add);
  },

  sort: (sc, { data }) =>
    sc.textFile(`${data}/tera.txt`, PARTS).map((line) => [line.slice(0, 10), line.slice(10)]).sortByKey(true, PARTS)
      .mapPartitions((records) => [sortedChecksum(records)]).reduce(add),

  join(sc, { size }) {
    const users = size(1_000_000);
    return range(sc, size(4_000_000)).map((i) => [mix(i, users), i % 100])
      .join(range(sc, users).map((i) => [i, "user" + i]), PARTS)
      .map(([, [amount, name]]) => amount + name.length).reduce(add);
  },

  async pagerank(sc, { size }) {
    const pages = size(200_000);
    const links = range(sc, size(2_000_000)).map((i) => [i % pages, mix(i, pages)]).groupByKey(PARTS).cache();
    let ranks = links.mapValues((): number => 1);
    for (let round = 0; round < 5; round++) {
      ranks = links.join(ranks).values()
        .flatMap(([targets, rank]) => targets.map((target): [number, number] => [target, rank / targets.length]))
        .reduceByKey(add, PARTS).mapValues((sum) => 0.15 + 0.85 * sum);
    }
    const total = await ranks.values().map((rank) => rank * rank).reduce(add);
    await links.unpersist();
    return Math.round(total);
  },

  async kmeans(sc, { size }) {
    const points = range(sc, size(1_000_000)).map((i) => [0, 1, 2, 3, 4, 5, 6, 7].map((d) => mix(i * 8 + d, 1000)))
      .cache();
    let centres = await points.take(10);
    for (let round = 0; round < 10; round++) {
      const current = centres;
      const sums = await points.map((point) => [nearest(point, current), [point, 1]])
        .reduceByKey((a, b): [number[], number] => [a[0].map((x, d) => x + b[0][d]), a[1] + b[1]], PARTS).collect();
      centres = sums.sort((a, b) => a[0] - b[0]).map(([, [sum, n]]) => sum.map((x) => x / n));
    }
    await points.unpersist();
    return Math.round(centres.map((centre) => centre.reduce(add)).reduce(add));
  },

  pipeline: (sc, { size }) =>
    range(sc, size(100_000_000)).map((i) => i * 3).filter((i) => i % 2 === 0).map((i) => i % 1000).reduce(add),

  async "small-jobs"(sc) {
    let total = 0;
    for (let j = 1; j <= 100; j++) total += await range(sc, 1000).map((i) => i + j).count();
    return total;
  },
};
