import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { SparkContext } from "../mod.ts";
import { TYPED_ARRAYS } from "../serde/shape.ts";
import { batchesIn } from "../storage/formats/object.ts";
import { OBJECT_FILE_PARTS, Point } from "./fixtures/files/make_object_file.ts";
import { Folder } from "./folder_support.ts";

const VERSION_1 = fileURLToPath(import.meta.resolve("./fixtures/files/object_v1"));

Deno.test("object files of format version 1 open, and a checkpoint has that format", async () => {
  using folder = new Folder();
  await using sc = new SparkContext({ master: "local" });
  // Mentioning the class gives its instances their prototype back.
  const rdd = sc.objectFile(VERSION_1).filter(() => Point !== undefined);
  assert.deepEqual(await rdd.collect(), OBJECT_FILE_PARTS.flat());

  sc.setCheckpointDir(folder.root);
  await rdd.checkpoint().count();
  const [written, kept] = [rdd.getCheckpointFile(), VERSION_1].map((path) => Deno.readFileSync(`${path}/part-00000`));
  assert.deepEqual(written.slice(0, 8), kept.slice(0, 8));

  const later = sc.objectFile(folder.write("later", kept.with(4, 2)));
  await assert.rejects(later.count(), /later has version 2 of the object format, and this release reads 1/);
});

Deno.test("those files have every kind of column", () => {
  const shapes = OBJECT_FILE_PARTS.flatMap((_, i) => [...batchesIn(`${VERSION_1}/part-0000${i}`)])
    .map(({ shape }) => shape).join();
  const kinds = "null undefined int32 float64 boolean date string bigint tuple fixed object union Point";
  for (const kind of [...`${kinds} list set map dict graph`.split(" "), ...Object.keys(TYPED_ARRAYS)]) {
    assert.ok(shapes.includes(`"${kind}"`), kind);
  }
});
