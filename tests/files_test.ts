import assert from "node:assert/strict";
import { loadHyparquet } from "../deps.ts";
import { SparkContext, TaskContext } from "../mod.ts";
import { FILLED_ROWS, SPARSE_ROWS } from "./files_support.ts";
import { Folder } from "./folder_support.ts";

const rows = Array.from({ length: 500 }, (_, id) => ({ id, text: ["=a", 'b,\n"c"', "é"][id % 3], odd: id % 2 === 1 }));

for (const master of ["local[2]", "local-cluster[2]"]) {
  Deno.test(`files under ${master}`, async (t) => {
    await using sc = new SparkContext({ master });

    await t.step("every format comes back as it was saved", async () => {
      using folder = new Folder();
      const rdd = sc.parallelize(rows, 3);
      await rdd.saveAsCsv(folder.path("csv"));
      await rdd.saveAsJsonLines(folder.path("json"), { compression: "gzip" });
      await rdd.saveAsParquet(folder.path("parquet"), { partitionBy: "odd" });
      await rdd.saveAsObjectFile(folder.path("object"));
      await rdd.map(({ id }) => id).saveAsTextFile(folder.path("text"), { compression: "zstd" });
      assert.deepEqual(await sc.csv(folder.path("csv"), { types: { id: "number", odd: "boolean" } }).collect(), rows);
      assert.deepEqual(await sc.jsonLines(folder.path("json")).collect(), rows);
      assert.deepEqual(await sc.parquet<{ id: number }>(folder.path("parquet")).sortBy(({ id }) => id).collect(), rows);
      assert.deepEqual(await sc.objectFile(folder.path("object")).collect(), rows);
      assert.deepEqual(await sc.textFile(folder.path("text")).take(2), ["0", "1"]);
      const path = folder.write("é a.txt", "x\n");
      assert.deepEqual(await sc.wholeTextFiles(path).collect(), [[path, "x\n"]]);
      assert.deepEqual(await sc.binaryFiles(path).collect(), [[path, new Uint8Array([120, 10])]]);
    });

    await t.step(
      "Parquet parts share one schema, though each sees only some of it, and are computed once",
      async () => {
        using folder = new Folder();
        const path = folder.path("out");
        await sc.parallelize(SPARSE_ROWS, 5).map((row) => {
          Deno.writeTextFileSync(path + row.id, "", { createNew: true });
          return row;
        }).saveAsParquet(path, { partitionBy: "key" });
        assert.deepEqual(await sc.parquet(path).sortBy(({ id }) => id).collect(), FILLED_ROWS);
        const { parquetMetadata } = await loadHyparquet();
        const schemas = (await sc.binaryFiles(path).values().collect()).map((bytes) =>
          parquetMetadata(bytes.buffer as ArrayBuffer).schema
        );
        assert.equal(schemas.length, 4);
        for (const schema of schemas) assert.deepEqual(schema, schemas[0]);

        const deep = [{ a: { at: new Date(0), b: {} } }, { a: { at: null, b: { c: 1 } } }];
        await sc.parallelize(deep, 2).saveAsParquet(folder.path("deep"));
        assert.deepEqual(await sc.parquet(folder.path("deep")).first(), { a: { at: new Date(0), b: { c: null } } });

        const mixed = sc.parallelize([{ a: 1 }, { a: "x" }], 2);
        await assert.rejects(mixed.saveAsParquet(path, { overwrite: true }), /column "a".*both double and string/);
        assert.equal(await sc.parquet(path).count(), 4);
      },
    );

    await t.step("CSV parts share one header, though each sees only some of it", async () => {
      using folder = new Folder();
      const rdd = sc.parallelize([{ k: 0, a: "=1" }, { k: null, b: "x;\n" }, { k: 0, b: -2, a: 3 }, { k: 0, c: 4 }], 3);
      const expected = [[0, "=1", "", ""], [0, "3", "-2", ""], [0, "", "", "4"], [null, "", "x;\n", ""]];
      await rdd.saveAsCsv(folder.path("a"), { partitionBy: "k", delimiter: ";", compression: "gzip" });
      const headers = sc.textFile(folder.path("a")).filter((line) => line.startsWith("a"));
      assert.deepEqual(await headers.collect(), ["a;b;c", "a;b;c", "a;b;c"]);
      const rows = sc.csv(folder.path("a"), { types: { k: "number" } }).map(({ k, a, b, c }) => [k, a, b, c]);
      assert.deepEqual(await rows.collect(), expected);

      await rdd.saveAsCsv(folder.path("b"), { header: false });
      const arrays = sc.csv<string[]>(folder.path("b"), { header: false, types: { 0: "number" } });
      assert.deepEqual(await arrays.sortBy(([k]) => k ?? 1).collect(), expected);
    });

    await t.step("bad input fails by name, or goes to onError once", async () => {
      using folder = new Folder();
      const path = folder.write("a.jsonl", "1\n2\nno\n4\n");
      await assert.rejects(sc.jsonLines(path).count(), /a\.jsonl:3: /);
      const lines = sc.accumulator(0);
      assert.deepEqual(await sc.jsonLines(path, { onError: ({ line }) => lines.add(line) }).collect(), [1, 2, 4]);
      assert.equal(lines.value, 3);
      const missing = sc.textFile(folder.path("*.txt"));
      await assert.rejects(missing.count(), /No file matches/);
      assert.throws(() => sc.csv(path, { delimiter: ";;" }), /one ASCII character/);
    });

    await t.step(
      "a retried task commits once, a failed job harms nothing, and a job may replace its input",
      async () => {
        using folder = new Folder();
        const out = folder.path("out");
        const files = ["out/_SUCCESS", "out/part-00000", "out/part-00001"];
        await sc.range(0, 60_000, 1, 2).map((n) => {
          if (n === 59_999 && TaskContext.get()!.attemptNumber < 2) throw new Error("not yet");
          return n;
        }).saveAsTextFile(out);
        assert.deepEqual(folder.tree(), files);

        const failing = sc.range(0, 4, 1, 4).map((n) => {
          if (n === 3) throw new Error("never");
          return n;
        });
        await assert.rejects(failing.saveAsTextFile(out, { overwrite: true }), /never/);
        await assert.rejects(failing.saveAsTextFile(folder.path("new")), /never/);
        assert.deepEqual(folder.tree(), files);

        await sc.textFile(out).map((line) => -Number(line)).saveAsTextFile(out, { overwrite: true });
        assert.equal(await sc.textFile(out).map(Number).sum(), -59_999 * 30_000);
      },
    );
  });
}

Deno.test("a killed driver leaves the old output whole, and the next save clears up after it", async () => {
  using folder = new Folder();
  using scratch = new Folder();
  folder.write("out/part-00000", "old\n");
  const script = scratch.write(
    "job.ts",
    `import { SparkContext } from "${import.meta.resolve("../mod.ts")}";
    const sc = new SparkContext({ master: "local", localDir: import.meta.dirname });
    await sc.range(0, 2, 1, 2).map((n) => n === 1 ? Deno.kill(Deno.pid, "SIGKILL") : n)
      .saveAsTextFile(Deno.args[0], { overwrite: true });`,
  );
  const { signal } = await new Deno.Command(Deno.execPath(), { args: ["run", "-A", script, folder.path("out")] })
    .output();
  assert.equal(signal, "SIGKILL");
  assert.deepEqual(folder.tree("out"), ["part-00000"]);

  await using sc = new SparkContext({ master: "local" });
  assert.deepEqual(await sc.textFile(folder.root).collect(), ["old"]);
  await sc.parallelize(["new"], 1).saveAsTextFile(folder.path("out"), { overwrite: true });
  assert.deepEqual(folder.tree(), ["out/_SUCCESS", "out/part-00000"]);
});
