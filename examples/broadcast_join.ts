/**
 * Joins many orders with a few products. `join` shuffles both sides; `broadcastJoin` sends the small one to every
 * executor, and shuffles neither.
 *
 *     deno run -A examples/broadcast_join.ts
 * @module
 */
import { type RDD, SparkContext } from "../mod.ts";

await using sc = new SparkContext();

const prices = sc.parallelize<[string, number]>([["kettle", 30], ["mug", 8], ["teapot", 22]]);
const orders = sc.range(0, 300_000).map((n) => [["kettle", "mug", "teapot"][n % 3], 1 + n % 4]);

async function report(name: string, joined: RDD<[string, [number, number]]>): Promise<void> {
  const shuffled = async (): Promise<number> => (await sc.status()).totals.metrics.shuffleWriteRecords;
  const before = await shuffled();
  const revenue = await joined.map(([, [quantity, price]]) => quantity * price).sum();
  console.log(`${name}: revenue ${revenue}, with ${await shuffled() - before} records shuffled`);
}

await report("join", orders.join(prices));
await report("broadcastJoin", orders.broadcastJoin(prices));
