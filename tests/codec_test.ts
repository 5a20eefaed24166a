// What goes in comes out, to the bit, through every place that stores records.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { type RDD, SparkContext, StorageLevel } from "../mod.ts";
import { STRICT } from "./api_support.ts";
import { Folder } from "./folder_support.ts";
import { forSeeds, seeds } from "./model/dice.ts";
import { Point, randomShape } from "./model/shapes.ts";
import { assertSameTexts, bitsOf } from "./model/values.ts";

/** `records` after each way of storing them, by its name. */
async function* roundTrips(sc: SparkContext, records: unknown[]): AsyncGenerator<[way: string, unknown[]]> {
  using folder = new Folder();
  const source = sc.parallelize(records, 2), rebuilt = (): RDD<unknown> => source.map((record) => record);
  const keyed = rebuilt().keyBy(() => 0), shared = sc.broadcast(records), path = folder.path("objects");
  yield ["parallelize", await source.collect()];
  yield ["glom", (await source.glom().collect()).flat()];
  yield ["a shuffle", await keyed.partitionBy(2).values().collect()];
  yield ["a group", await keyed.groupByKey().flatMap(([, all]) => all).collect()];
  yield ["a broadcast", await sc.range(0, 1, 1, 1).flatMap(() => shared.value).collect()];
  for (const level of [StorageLevel.MEMORY_ONLY, StorageLevel.OFF_HEAP, StorageLevel.DISK_ONLY]) {
    const kept = rebuilt().persist(level);
    await kept.count();
    yield [level.name, await kept.map((record) => record).collect()];
  }
  await rebuilt().saveAsObjectFile(path);
  // A reader must know the classes, which the union brings along.
  yield ["an object file", await sc.objectFile(path).union(source.filter(() => false)).collect()];
}

Deno.test("records of random shapes are kept to the bit", async () => {
  await using sc = new SparkContext({ ...STRICT, batchSize: 50, localityWait: 0 });
  await forSeeds(seeds(8), async (dice) => {
    // Runs of one shape, so that a batch has both whole columns and changes of shape.
    const records = dice.some(8, () => dice.some(dice.pick([3, 70]), randomShape(dice, 2))).flat();
    const expected = records.map(bitsOf);
    for await (const [way, copies] of roundTrips(sc, records)) assertSameTexts(copies.map(bitsOf), expected, way);
  });
});

Deno.test("so are records that don't lie in columns", async () => {
  await using sc = new SparkContext({ ...STRICT, localityWait: 0 });
  const cycle: Record<string, unknown> = { name: "loop" };
  cycle.self = [cycle];
  const odd = [
    cycle,
    Array.from({ length: 100 }).reduce((inner) => [inner], 0),
    Object.assign([], { 2: "after holes" }),
    Object.assign(Object.create(null), { bare: true }),
    Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`field${at}`, at])),
    "k=v".match(/(?<key>\w)=(\w)/),
    { match: /b/.exec("abc") },
    new RangeError("as data"),
    Buffer.from("bytes"),
    new DataView(Uint8Array.of(1, 2).buffer),
    Float16Array.of(0.5, -0),
    Uint8Array.of(3).buffer,
    Object(1n),
    new Point(new Point(undefined, -0), new Map([[{}, new Set([NaN])]])),
    "é".repeat(300_000),
    2n ** 4000n,
  ];
  for await (const [way, copies] of roundTrips(sc, odd)) assert.deepEqual(copies, odd, way);
});
