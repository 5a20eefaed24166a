/**
 * Cuts a web server's access log into sessions: a visitor's requests with no pause of over half an hour.
 *
 *     deno run -A examples/log_sessions.ts [ACCESS_LOG...]
 * @module
 */
import { SparkContext } from "../mod.ts";

const LONGEST_PAUSE = 30 * 60_000;
/** The Common Log Format, with which Apache's and nginx's default lines begin. */
const LINE = /^(\S+) \S+ \S+ \[([^:]+):([^\]]+)\] "\S+ (\S+)/;

interface Hit {
  time: number;
  page: string;
}

function sessionsOf(hits: Hit[]): Hit[][] {
  const sessions: Hit[][] = [];
  hits.sort((a, b) => a.time - b.time).forEach((hit, i) => {
    if (i === 0 || hit.time - hits[i - 1].time > LONGEST_PAUSE) sessions.push([]);
    sessions.at(-1)!.push(hit);
  });
  return sessions;
}

await using sc = new SparkContext();
const malformed = sc.accumulator(0);

const sessions = sc.textFile(Deno.args.length > 0 ? Deno.args : import.meta.resolve("./data/access.log"))
  .flatMap((line): [string, Hit][] => {
    const [, visitor, day, clock, page] = LINE.exec(line) ?? [];
    const time = Date.parse(`${day} ${clock}`);
    if (!Number.isNaN(time)) return [[visitor, { time, page }]];
    malformed.add(1);
    return [];
  })
  .groupByKey()
  .flatMap(([, hits]) => sessionsOf(hits))
  .cache();

const minutes = await sessions.map((hits) => (hits.at(-1)!.time - hits[0].time) / 60_000).stats();
const landings = await sessions.map((hits) => [hits[0].page, 1])
  .reduceByKey((a, b) => a + b)
  .takeOrdered(3, ([page, count]) => [-count, page]);

console.log(`sessions: ${minutes.count}, of ${minutes.mean.toFixed(1)} minutes on average`);
console.log(`malformed lines: ${malformed.value}`);
for (const [page, count] of landings) console.log(`began at ${page}: ${count}`);
