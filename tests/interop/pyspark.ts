/**
 * Has PySpark read what Kindling saves, and Kindling read what PySpark saves, in each open format.
 * It is run by hand, since it needs Java and installs Spark:
 *
 *     deno test -A tests/interop/pyspark.ts
 * @module
 */
import assert from "node:assert/strict";
import { runPySpark } from "../../bench/spark.ts";
import { SparkContext } from "../../mod.ts";
import { Folder } from "../folder_support.ts";

const flat = Array.from({ length: 3000 }, (_, id) => ({
  id,
  text: ['é, "a"\nb\\c', "😀", "plain"][id % 3] + id,
  kind: "same",
  price: id % 5 === 0 ? null : id / 4,
  odd: id % 2 === 1,
  at: new Date(1.7e12 + 1001 * id),
  group: `a/${id % 2}`,
}));
const nested = flat.map((row) => ({
  ...row,
  big: 2n ** 62n + BigInt(row.id),
  bytes: Uint8Array.of(0, row.id),
  list: [[row.id, null], [], null],
  struct: { a: [{ b: row.text }], c: row.price },
}));
/** Only the last of three parts shows the type of each column. */
const sparse = flat.map(({ id }) =>
  id < 2500
    ? { id, late: null, list: [], struct: { a: id, b: null } }
    : { id, late: id, list: [id], struct: { a: id, b: true } }
);
/** Each part sees other properties, or sees them in another order. */
const uneven = [{ id: 0 }, { late: "x", id: 1 }, { id: 2, last: "y" }];
const lines = flat.map(({ id }) => `line é ${id}`);

const SCHEMA = "id int, text string, kind string, price double, odd boolean, at timestamp, group string";
const CODECS = ["snappy", "gzip", "zstd", "none"] as const;

/** Reads each of our folders, and saves it again below `theirs`. */
const copying = (root: string) => `
import os
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
ours, theirs = (lambda name, side=side: os.path.join(${
  JSON.stringify(root)
}, side, name) for side in ("ours", "theirs"))
spark.read.text(ours("text")).write.text(theirs("text"), compression="gzip")
spark.read.schema("${SCHEMA}").json(ours("json")).write.json(theirs("json"), ignoreNullFields=False)
table = spark.read.schema("${SCHEMA}").csv(ours("csv"), header=True, multiLine=True, escape='"', enforceSchema=False)
table.write.csv(theirs("csv"), header=True)
for codec in ${JSON.stringify(CODECS)}:
    spark.read.parquet(ours(codec)).write.partitionBy("group").parquet(theirs(codec), compression=codec)
spark.read.csv(ours("uneven"), header=True).write.json(theirs("uneven"))
spark.read.parquet(ours("sparse")).write.parquet(theirs("sparse"))
`;

Deno.test("records come back unchanged from PySpark", async (t) => {
  using folder = new Folder();
  await using sc = new SparkContext({ master: "local[2]" });
  const [ours, theirs] = ["ours", "theirs"].map((side) => (name: string) => folder.path(`${side}/${name}`));
  await sc.parallelize(lines, 3).saveAsTextFile(ours("text"), { compression: "gzip" });
  await sc.parallelize(flat, 3).saveAsJsonLines(ours("json"), { compression: "zstd", partitionBy: "group" });
  await sc.parallelize(flat, 3).saveAsCsv(ours("csv"));
  for (const compression of CODECS) {
    await sc.parallelize(nested, 3).saveAsParquet(ours(compression), { compression, partitionBy: "group" });
  }
  await sc.parallelize(uneven, 3).saveAsCsv(ours("uneven"));
  await sc.parallelize(sparse, 3).saveAsParquet(ours("sparse"));

  await runPySpark(copying(folder.root));

  const types = { id: "number", price: "number", odd: "boolean", at: "date" } as const;
  const checks = [
    ["JSON Lines", sc.jsonLines(theirs("json")).map((row) => ({ ...row, at: new Date(row.at) })), flat],
    ["CSV", sc.csv(theirs("csv"), { types }), flat],
    ["CSV of uneven records", sc.jsonLines(theirs("uneven")).map((row) => ({ ...row, id: +row.id })), uneven],
    ...CODECS.map((codec) => [`Parquet, ${codec}`, sc.parquet(theirs(codec)), nested] as const),
    ["Parquet whose first parts have only nulls in a column", sc.parquet(theirs("sparse")), sparse],
  ] as const;
  await t.step("text", async () => {
    assert.deepEqual((await sc.textFile(theirs("text")).collect()).sort(), lines.toSorted());
  });
  for (const [name, rdd, expected] of checks) {
    await t.step(name, async () => assert.deepEqual(await rdd.sortBy((row) => row.id).collect(), expected));
  }
});
