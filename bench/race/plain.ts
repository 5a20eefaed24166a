/**
 * The large core workloads as one would write them with no engine: one thread, loops and `Map`, all in memory.
 * @module
 */
import { nearest, sortedChecksum } from "./core.ts";
import { add, mix, type Setup } from "./job.ts";

const readLines = (path: string): string[] => Deno.readTextFileSync(path).trimEnd().split("\n");

function append<K, V>(groups: Map<K, V[]>, key: K, value: V): void {
  const group = groups.get(key);
  if (group) group.push(value);
  else groups.set(key, [value]);
}

/** A script, and the records that it reads at full size. */
interface Script {
  records: number;
  run(setup: Setup): number;
}

/** The scripts, by the name of their workload. */
export const PLAIN: Record<string, Script> = {
  wordcount: {
    records: 2_000_000,
    run({ data }) {
      const counts = new Map<string, number>();
      for (const line of readLines(`${data}/words.txt`)) {
        for (const word of line.split(" ")) counts.set(word, (counts.get(word) ?? 0) + 1);
      }
      let total = 0;
      for (const [word, n] of counts) total += word.length * n;
      return total;
    },
  },

  reduce: {
    records: 10_000_000,
    run({ size }) {
      const count = size(this.records), keys = size(1_000_000), sums = new Map<number, number>();
      for (let i = 0; i < count; i++) {
        const key = mix(i, keys);
        sums.set(key, (sums.get(key) ?? 0) + i % 100);
      }
      let total = 0;
      for (const [key, sum] of sums) total += sum * (key % 7);
      return total;
    },
  },

  group: {
    records: 8_000_000,
    run({ size }) {
      const count = size(this.records), keys = size(400_000), groups = new Map<number, number[]>();
      for (let i = 0; i < count; i++) append(groups, mix(i, keys), i);
      let total = 0;
      for (const values of groups.values()) total += values.reduce((a, b) => Math.max(a, b));
      return total;
    },
  },

  sort: {
    records: 3_000_000,
    run({ data }) {
      const records = readLines(`${data}/tera.txt`).map((
        line,
      ): [string, string] => [line.slice(0, 10), line.slice(10)]);
      return sortedChecksum(records.sort((a, b) => a[0] < b[0] ? -1 : a[0] > b[0] ? 1 : 0));
    },
  },

  join: {
    records: 4_000_000,
    run({ size }) {
      const count = size(this.records), users = size(1_000_000), names = new Map<number, string>();
      for (let i = 0; i < users; i++) names.set(i, "user" + i);
      let total = 0;
      for (let i = 0; i < count; i++) {
        const name = names.get(mix(i, users));
        if (name !== undefined) total += i % 100 + name.length;
      }
      return total;
    },
  },

  pagerank: {
    records: 2_000_000,
    run({ size }) {
      const count = size(this.records), pages = size(200_000), links = new Map<number, number[]>();
      for (let i = 0; i < count; i++) append(links, i % pages, mix(i, pages));
      let ranks = new Map(links.keys().map((page) => [page, 1]));
      for (let round = 0; round < 5; round++) {
        const sums = new Map<number, number>();
        for (const [page, rank] of ranks) {
          const targets = links.get(page) ?? [];
          for (const target of targets) sums.set(target, (sums.get(target) ?? 0) + rank / targets.length);
        }
        for (const [page, sum] of sums) sums.set(page, 0.15 + 0.85 * sum);
        ranks = sums;
      }
      return Math.round(ranks.values().reduce((total, rank) => total + rank * rank, 0));
    },
  },

  kmeans: {
    records: 1_000_000,
    run({ size }) {
      const points = Array.from(
        { length: size(this.records) },
        (_, i) => [0, 1, 2, 3, 4, 5, 6, 7].map((d) => mix(i * 8 + d, 1000)),
      );
      let centres = points.slice(0, 10);
      for (let round = 0; round < 10; round++) {
        const clusters = centres.map(() => ({ sum: new Array<number>(8).fill(0), n: 0 }));
        for (const point of points) {
          const cluster = clusters[nearest(point, centres)];
          for (let d = 0; d < 8; d++) cluster.sum[d] += point[d];
          cluster.n++;
        }
        centres = clusters.filter(({ n }) => n > 0).map(({ sum, n }) => sum.map((x) => x / n));
      }
      return Math.round(centres.map((centre) => centre.reduce(add)).reduce(add));
    },
  },

  pipeline: {
    records: 100_000_000,
    run({ size }) {
      const count = size(this.records);
      let total = 0;
      for (let i = 0; i < count; i++) if (i * 3 % 2 === 0) total += i * 3 % 1000;
      return total;
    },
  },
};
