/**
 * Ten jobs of the kinds that people run, written with no thought of the engine. Their twins are in Applications.scala.
 * @module
 */
import { Partitioner, type RDD, type SparkContext } from "../../mod.ts";
import { add, draw, type Job, PARTS } from "./job.ts";

const REQUEST = /^(\S+) \S+ \S+ \[(\d+)\] "\S+ (\S+) [^"]*" (\d+) \d+$/;
const COUNTRIES = ["BR", "CN", "DE", "FR", "IN", "JP", "NG", "US"];
const SEGMENTS = ["AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"];
const FEATURES = 10;

interface LineItem {
  order: number;
  quantity: number;
  cents: number;
  discount: number;
  flag: string;
  status: string;
  shipDay: number;
}

function table<T extends object>(sc: SparkContext, count: number, row: (i: number) => T): RDD<T> {
  return sc.range(0, count, 1, PARTS).map(row);
}

function lineItem(i: number): LineItem {
  return {
    order: i >> 2,
    quantity: 1 + draw(i, 1, 50),
    cents: 100 + draw(i, 2, 10_000),
    discount: draw(i, 3, 11),
    flag: ["A", "N", "R"][draw(i, 4, 3)],
    status: ["F", "O"][draw(i, 5, 2)],
    shipDay: draw(i, 6, 2500),
  };
}

class BySensor extends Partitioner<[number, number]> {
  readonly numPartitions = PARTS;

  getPartition([sensor]: [number, number]): number {
    return sensor % PARTS;
  }
}

/** The jobs, by name. */
export const APPLICATIONS: Record<string, Job> = {
  // Cuts each visitor's requests into sessions at pauses of half an hour.
  sessions: (sc, { data }) =>
    sc.textFile(`${data}/access.log`, PARTS).map((line) => {
      const [, address, time, path, status] = REQUEST.exec(line)!;
      return { address, time: Number(time), path, status: Number(status) };
    }).filter((hit) => hit.status < 400).map((hit) => [hit.address, { time: hit.time, path: hit.path }])
      .groupByKey(PARTS).map(([, hits]) => {
        hits.sort((a, b) => a.time - b.time);
        const sessions = hits.filter((hit, i) => i === 0 || hit.time - hits[i - 1].time > 1800).length;
        return sessions * 1000 + new Set(hits.map((hit) => hit.path)).size;
      }).reduce(add),

  "inverted-index": (sc, { data }) =>
    sc.textFile(`${data}/articles.txt`, PARTS).flatMap((line) => {
      const [id, text] = line.split("\t");
      return [...new Set(text.split(" "))].map((word): [string, number] => [word, Number(id)]);
    }).groupByKey(PARTS).mapValues((ids) => ids.sort((a, b) => a - b))
      .map(([word, ids]) => word.length * ids.length + ids[ids.length >> 1]).reduce(add),

  // The commonest pairs of words, in text of three scripts.
  async bigrams(sc, { data }) {
    const commonest = await sc.textFile(`${data}/articles.txt`, PARTS).flatMap((line) => {
      const words = line.split("\t")[1].toLowerCase().split(" ");
      return words.slice(1).map((word, i) => `${words[i]} ${word}`);
    }).map((bigram) => [bigram, 1]).reduceByKey(add, PARTS).top(1000, ([bigram, n]) => [n, bigram]);
    return commonest.map(([bigram, n]) => bigram.charCodeAt(0) * n).reduce(add);
  },

  // After TPC-H's query 1: a few groups, with several totals each.
  async pricing(sc, { size }) {
    const groups = await table(sc, size(30_000_000), lineItem).filter((item) => item.shipDay <= 2400)
      .map((item) => [
        [item.flag, item.status],
        { quantity: item.quantity, net: item.cents * (100 - item.discount), count: 1 },
      ])
      .reduceByKey(
        (a, b) => ({ quantity: a.quantity + b.quantity, net: a.net + b.net, count: a.count + b.count }),
        PARTS,
      )
      .collect();
    return groups.map(([[flag], { quantity, net, count }]) => flag.charCodeAt(0) * count + quantity + net).reduce(add);
  },

  // After TPC-H's query 3: joins three tables to find the largest orders that have not shipped.
  async shipping(sc, { size }) {
    const customerCount = size(150_000), orderCount = size(1_500_000);
    const customers = table(sc, customerCount, (id) => ({ id, name: `Customer ${id}`, segment: SEGMENTS[id % 5] }))
      .filter((customer) => customer.segment === "BUILDING").keyBy((customer) => customer.id);
    const orders = table(sc, orderCount, (id) => ({ id, customer: draw(id, 7, customerCount), day: draw(id, 8, 2500) }))
      .filter((order) => order.day < 1250).keyBy((order) => order.customer)
      .join(customers, PARTS).map(([, [order, customer]]) => [order.id, { day: order.day, name: customer.name }]);
    const largest = await table(sc, orderCount * 4, lineItem).filter((item) => item.shipDay > 1250)
      .keyBy((item) => item.order).join(orders, PARTS)
      .map(([id, [item, { day, name }]]) => [{ id, day, name }, item.cents * (100 - item.discount)])
      .reduceByKey(add, PARTS).top(100, ([order, revenue]) => [revenue, order.id]);
    return largest.map(([order, revenue]) => revenue + order.day + order.name.length).reduce(add);
  },

  // Each country's ten pages with the most distinct users.
  "top-pages"(sc, { size }) {
    const users = size(100_000);
    return table(sc, size(1_500_000), (i) => {
      const user = draw(i, 1, users), page = draw(i, 2, 1 + draw(i, 3, 200));
      return { country: COUNTRIES[user % 8], page: `/wiki/${page}`, user: `user-${user}` };
    }).distinct(PARTS).map((view) => [[view.country, view.page], 1]).reduceByKey(add, PARTS)
      .map(([[country, page], visitors]) => [country, { page, visitors }])
      .topByKey(10, ({ visitors }) => visitors)
      .map(([, pages]) => pages.map(({ visitors }, rank) => visitors * (rank + 1)).reduce(add)).reduce(add);
  },

  // How far each sensor's readings move, taken in order of time.
  "secondary-sort"(sc, { size }) {
    const count = size(2_500_000), sensors = size(10_000);
    return sc.range(0, count, 1, PARTS)
      .map((i): [[number, number], number] => [[draw(i, 1, sensors), draw(i, 2, 100_000) * count + i], draw(i, 3, 500)])
      .repartitionAndSortWithinPartitions(new BySensor()).mapPartitions((readings) => {
        let lastSensor = -1, lastValue = 0, moved = 0;
        for (const [[sensor], value] of readings) {
          if (sensor === lastSensor) moved += Math.abs(value - lastValue);
          [lastSensor, lastValue] = [sensor, value];
        }
        return [moved];
      }).reduce(add);
  },

  // Connected components: each vertex takes the least label among its neighbours, until none changes.
  async components(sc, { size }) {
    const vertices = size(40_000);
    const edges = sc.range(0, 2 * vertices, 1, PARTS).flatMap((i): [number, number][] => {
      const from = draw(i, 1, vertices), to = from - from % 20 + draw(i, 2, 20);
      return [[from, to], [to, from]];
    }).partitionBy(PARTS).cache();
    let labels = edges.reduceByKey((a, b) => Math.min(a, b)).cache(), total = Infinity;
    for (let changed = true; changed;) {
      const previous = labels;
      labels = edges.join(previous).values().union(previous).reduceByKey((a, b) => Math.min(a, b), PARTS).cache();
      const sum = await labels.values().reduce(add);
      [changed, total] = [sum < total, sum];
      await previous.unpersist();
    }
    await Promise.all([labels.unpersist(), edges.unpersist()]);
    return total;
  },

  // Matches a ledger with a bank's statement, where either may lack a payment or have another amount.
  async reconcile(sc, { size }) {
    const count = size(1_500_000);
    const payments = (source: number) =>
      sc.range(0, count, 1, PARTS).filter((i) => draw(i, source, 50) > 0).map((i) => [
        `PAY-${draw(i, 3, 10_000)}-${i}`,
        { cents: draw(i, 4, 100_000) + (draw(i, source + 4, 100) === 0 ? 1 : 0), country: COUNTRIES[i % 8] },
      ]);
    const outcomes = await payments(1).fullOuterJoin(payments(2), PARTS).map(([, [ours, theirs]]) =>
      !ours ? "not booked" : !theirs ? "not received" : ours.cents === theirs.cents ? "matched" : "different"
    ).countByValue();
    return outcomes.entries().map(([outcome, n]) => outcome.length * n).reduce(add);
  },

  // Logistic regression by gradient descent, on cached samples.
  async regression(sc, { size }) {
    const count = size(1_000_000);
    const samples = table(sc, count, (i) => {
      const features = Array.from({ length: FEATURES }, (_, d) => draw(i, d, 2001) / 1000 - 1);
      return { label: features[0] - 2 * features[1] + draw(i, FEATURES, 100) / 100 > 0.5 ? 1 : 0, features };
    }).cache();
    let weights = new Array<number>(FEATURES).fill(0);
    for (let round = 0; round < 20; round++) {
      const current = weights;
      const gradient = await samples.treeAggregate(new Array<number>(FEATURES).fill(0), (sum, { label, features }) => {
        let margin = 0;
        for (let d = 0; d < FEATURES; d++) margin += current[d] * features[d];
        const error = 1 / (1 + Math.exp(-margin)) - label;
        for (let d = 0; d < FEATURES; d++) sum[d] += error * features[d];
        return sum;
      }, (a, b) => a.map((x, d) => x + b[d]));
      weights = current.map((weight, d) => weight - gradient[d] / count);
    }
    await samples.unpersist();
    return Math.round(1e6 * weights.map(Math.abs).reduce(add));
  },
};
