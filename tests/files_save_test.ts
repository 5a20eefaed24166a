import assert from "node:assert/strict";
import { gunzipSync, zstdDecompressSync } from "node:zlib";
import * as fc from "npm:fast-check@5.0.1";
import { emptyMetrics } from "../core/metrics.ts";
import { toBatches } from "../serde/batch_builder.ts";
import { planInput } from "../storage/input.ts";
import { beginSave } from "../storage/output.ts";
import { attempt, read, readPartitions, save } from "./files_support.ts";
import { Folder } from "./folder_support.ts";

const sorted = (records: unknown[]) => (records as { id: unknown }[]).toSorted((a, b) => Number(a.id) - Number(b.id));

Deno.test("exactly one attempt commits each part, and losers and stragglers leave nothing", async () => {
  using folder = new Folder();
  const { spec, commit } = await beginSave(folder.path("out"), "text");
  const [winner, twin, failed, straggler] = await Promise.all(
    ["win", "twin", "fail", "late"].map((text) => attempt(spec, 0, [text])),
  );
  const other = await (await attempt(spec, 1, [])).close();
  const won = await winner.close();
  await twin.close();
  await failed.abort();
  straggler.add("x".repeat(100_000));
  assert.ok(!folder.tree().some((name) => name.startsWith("out")));

  await commit([won, other]);
  straggler.add("y".repeat(100_000));
  await assert.rejects(straggler.close());
  await assert.rejects(attempt(spec, 0, ["later"]), /is over, or this executor can't see.*shared storage/);
  assert.deepEqual(folder.tree(), ["out/_SUCCESS", "out/part-00000", "out/part-00001"]);
  assert.deepEqual(await read("text", folder.path("out")), ["win"]);
});

Deno.test("an aborted attempt can't be committed, and old output stays whole until the new is complete", async () => {
  using folder = new Folder();
  const out = folder.path("out");
  await save("text", out, [["a"], ["b"]]);
  await assert.rejects(save("text", out, [["c"]]), /already exists.*overwrite: true/);

  const { spec, commit } = await beginSave(out, "text", { overwrite: true });
  const writer = await attempt(spec, 0, ["c"]);
  const result = await writer.close();
  await writer.abort();
  await assert.rejects(commit([result]));
  assert.deepEqual(folder.tree(), ["out/_SUCCESS", "out/part-00000", "out/part-00001"]);
  assert.deepEqual(await read("text", out), ["a", "b"]);

  await save("text", out, [["c"]], { overwrite: true });
  assert.deepEqual(folder.tree(), ["out/_SUCCESS", "out/part-00000"]);
});

Deno.test("of two saves to one target the first to finish wins, and clears away the other", async () => {
  using folder = new Folder();
  const slow = await beginSave(folder.path("out"), "text");
  const result = await (await attempt(slow.spec, 0, ["slow"])).close();
  await save("text", folder.path("out"), [["fast"]]);
  assert.deepEqual(folder.tree(), ["out/_SUCCESS", "out/part-00000"]);
  await assert.rejects(slow.commit([result]), /finished first/);
  assert.deepEqual(await read("text", folder.path("out")), ["fast"]);
});

Deno.test("a save refuses bad options, a URL, and to replace the working directory", async () => {
  using folder = new Folder();
  await assert.rejects(beginSave(folder.path("out"), "text", { header: true }), /Unknown option "header"/);
  await assert.rejects(beginSave(folder.path("out"), "csv", { compression: "snappy" }), /"none", "gzip", "zstd"/);
  await assert.rejects(beginSave("http://127.0.0.1/out", "text"), /local folder or to s3/);
  const script = folder.write(
    "work/job.ts",
    `import { beginSave } from "${import.meta.resolve("../storage/output.ts")}";
    await beginSave("unfinished", "text");
    for (const path of [".", ".."]) await beginSave(path, "text", { overwrite: true }).catch((e) => console.log(e.message));`,
  );
  const { stdout } = await new Deno.Command(Deno.execPath(), { args: ["run", "-A", script], cwd: folder.path("work") })
    .output();
  assert.equal(new TextDecoder().decode(stdout).match(/holds the working directory/g)?.length, 2);
  assert.deepEqual(folder.tree(), ["work/job.ts"]);
});

Deno.test("text is written as String would, but for dates and objects", async () => {
  using folder = new Folder();
  await save("text", folder.path("out"), [[1, null, 2n, ["a", { b: 1 }], new Date(0), new Set([1])]]);
  assert.deepEqual(await read("text", folder.path("out")), [
    "1",
    "null",
    "2",
    'a,{"b":1}',
    "1970-01-01T00:00:00.000Z",
    "[1]",
  ]);
});

Deno.test("a compressed part is one stream, which any reader understands", async () => {
  using folder = new Folder();
  const lines = Array.from({ length: 30_000 }, (_, i) => `line ${i}`);
  for (
    const [compression, ending, decompress] of [["gzip", "gz", gunzipSync], [
      "zstd",
      "zst",
      zstdDecompressSync,
    ]] as const
  ) {
    await save("text", folder.path(ending), [lines, []], { compression });
    assert.equal(
      decompress(Deno.readFileSync(folder.path(`${ending}/part-00000.${ending}`))).toString(),
      lines.join("\n") + "\n",
    );
    assert.deepEqual(await read("text", folder.path(ending)), lines);
  }
});

for (const format of ["csv", "jsonLines", "parquet", "object"] as const) {
  Deno.test(`${format}: a reused object is copied, and partitionBy values stay inside the folder and come back`, async () => {
    using folder = new Folder();
    const keys = ["../../up", "/", "..", "a=b%20", "é ü", "007", "", null, 7, "7", true, new Date(0), 5n];
    const rows = keys.flatMap((key, i) => [0, 1].map((half) => ({ id: `${2 * i + half}`, key, half })));
    function* reusing(part: typeof rows) {
      const record = {};
      for (const row of part) yield Object.assign(record, row);
    }
    await save(format, folder.path("a/out"), [reusing(rows.slice(0, 9)), reusing(rows.slice(9))], {
      partitionBy: ["key", "half"],
    });
    for (const name of folder.tree()) {
      assert.match(name, /^a\/out\/(_SUCCESS|key=[^/]+\/half=[01]\/part-0000[01](-1)?)$/);
    }
    const asText = (key: unknown) => key instanceof Date ? "1970-01-01" : String(key ?? "");
    const expected = format === "csv" ? rows.map((row) => ({ ...row, key: asText(row.key) })) : rows;
    const options = format === "csv" ? { types: { half: "number" as const } } : {};
    assert.deepEqual(sorted(await read(format, folder.path("a/out"), options)), expected);
    await assert.rejects(save(format, folder.path("b"), [rows], { partitionBy: "no" }), /Cannot partition by "no"/);
    await assert.rejects(save(format, folder.path("b"), [[{ k: "k".repeat(300) }]], { partitionBy: "k" }), /255 bytes/);
  });
}

Deno.test("column=value folders from elsewhere give numbers only where every value is one", async () => {
  using folder = new Folder();
  folder.write("t/year=2024/zip=01234/part-0.json", '{"id":1}');
  folder.write("t/year=__HIVE_DEFAULT_PARTITION__/zip=98765/part-0.json", '{"id":2}');
  const rows = [{ id: 1, year: 2024, zip: "01234" }, { id: 2, year: null, zip: "98765" }];
  assert.deepEqual(await read("jsonLines", folder.path("t")), rows);
  assert.deepEqual(await read("jsonLines", folder.path("t/year=2*/*")), rows.slice(0, 1));
  assert.deepEqual(await read("jsonLines", folder.path("t/year=2024")), [{ id: 1, zip: "01234" }]);
});

Deno.test("object files keep values exactly, and a partition for each part", async () => {
  using folder = new Folder();
  const values = fc.anything({ withBigInt: true, withMap: true, withSet: true, withTypedArray: true, maxDepth: 2 });
  await fc.assert(
    fc.asyncProperty(fc.array(fc.array(values), { maxLength: 3 }), async (parts) => {
      await save("object", folder.path("out"), parts, { overwrite: true });
      const plan = await planInput("object", folder.path("out"), { exact: true }, { parallelism: 1 });
      assert.deepEqual(await Promise.all(plan.map((partition) => readPartitions("object", [partition]))), parts);
    }),
    { seed: 6, numRuns: 30 },
  );
  const { spec, commit } = await beginSave(folder.path("mixed"), "object");
  const writer = await attempt(spec, 0, [1]);
  for (const batch of toBatches([2, 3])) writer.addBatch(batch);
  writer.add(4);
  await commit([await writer.close()]);
  assert.deepEqual(await read("object", folder.path("mixed")), [1, 2, 3, 4]);
});

Deno.test("an object file that is cut short or altered anywhere is refused", async () => {
  using folder = new Folder();
  await save("object", folder.path("out"), [[["a", 1]]]);
  const bytes = Deno.readFileSync(folder.path("out/part-00000"));
  for (let at = 0; at < bytes.length; at++) {
    await assert.rejects(read("object", folder.write("cut", bytes.subarray(0, at))), /cut is damaged/);
    await assert.rejects(
      read("object", folder.write("flip", bytes.with(at, bytes[at] ^ 4))),
      /flip (is damaged|is not|has version)/,
    );
  }
});

Deno.test("what Spark saves is read", async () => {
  const at = (name: string) => import.meta.resolve(`./fixtures/files/spark/${name}`);
  const first = {
    id: 1,
    text: 'é, "a"\nb\\c',
    price: 1.5,
    at: new Date("2024-03-04T05:06:07.008Z"),
    year: 2023,
    tag: "a/b c",
  };
  const nested = { bytes: new Uint8Array([0, 255]), list: [1, null], map: { k: 1 }, struct: { a: null, b: "x" } };
  const full = { ...first, ...nested, big: 2n ** 62n, exact: 12.34 };
  const nulls = Object.fromEntries(Object.keys(full).map((name) => [name, null]));
  assert.deepEqual(await read("parquet", at("parquet")), [full, { ...nulls, id: 2, year: 2024 }]);
  assert.deepEqual(await read("jsonLines", at("json")), [{ ...first, at: first.at.toJSON() }, {
    id: 2,
    year: 2024,
    tag: null,
  }]);
  const types = { id: "number", price: "number", at: "date", year: "number" } as const;
  for (const name of ["csv", "csv_backslash"]) {
    assert.deepEqual(await read("csv", at(name), { types }, 3), [first, {
      id: 2,
      text: "",
      price: null,
      at: null,
      year: 2024,
      tag: "",
    }]);
  }
});

Deno.test("a column of nulls is read from pyarrow's LZ4", async () => {
  const rows = await read("parquet", import.meta.resolve("./fixtures/files/nulls_lz4.parquet"));
  assert.deepEqual(rows, [{ text: "a", none: null }, { text: null, none: null }]);
});

Deno.test("Parquet keeps types, nesting and nulls", async () => {
  using folder = new Folder();
  const full = {
    id: 1,
    text: "\ufeffé😀",
    big: 2n ** 62n,
    flag: true,
    when: new Date(5),
    bytes: new Uint8Array([0, 255]),
    list: [[1.5, null], [], null],
    struct: { a: [{ b: "x" }], c: null },
    never: null,
  };
  const nulls = { ...Object.fromEntries(Object.keys(full).map((name) => [name, null])), id: 2 };
  for (const compression of ["snappy", "gzip", "zstd", "none"] as const) {
    await save("parquet", folder.path(compression), [[], [{ id: 2 }, full, full], [nulls]], { compression });
    const records = await read("parquet", folder.path(compression)) as typeof full[];
    // Copies, since `assert` may take an object that is expected twice for a cycle.
    assert.deepEqual(records, [nulls, full, full, nulls].map((row) => structuredClone(row)));
    assert.ok(records[1].when !== records[2].when && records[1].bytes.buffer !== records[2].bytes.buffer);
  }
  const roundTrip = async (records: unknown[], options = {}) => {
    await save("parquet", folder.path("out"), [records], { overwrite: true, ...options });
    return await read("parquet", folder.path("out"));
  };
  const long = 2n ** 62n + 1n;
  assert.deepEqual(await roundTrip([new Set([long]), long]), [{ value: [long] }, { value: long }]);
  const texts = ["é", "", null, "\ud83d", "\ude00", "😀"];
  assert.deepEqual(await roundTrip(texts), texts.map((text) => ({ value: text?.toWellFormed() ?? null })));
  const numbers = [0, -0, NaN, Infinity, 2 ** 53, 0, 0, 0, 0, -0];
  assert.deepEqual(await roundTrip(numbers), numbers.map((value) => ({ value })));
  assert.deepEqual(await roundTrip([["a", new Map([["k", 1]]), {}]]), [{ _1: "a", _2: { k: 1 }, _3: {} }]);
  assert.deepEqual(await roundTrip([{ a: 1, b: 1 }, { a: "x", b: 2 }], { types: { a: "json", b: "int64" } }), [{
    a: 1,
    b: 1n,
  }, { a: "x", b: 2n }]);
  await assert.rejects(roundTrip([{ a: 1 }, { a: "x" }]), /column "a".*both double and string/);
  await assert.rejects(roundTrip([{ a: 1.5 }], { types: { a: "int32" } }), /column "a".*not int32/);
  await assert.rejects(read("parquet", folder.write("a.csv", "a,b\n1,2\n3,4\n")), /a\.csv can't be read as Parquet/);
});

Deno.test("Parquet splits by row group, reads only the columns asked for, and keeps a column that appears late", async () => {
  using folder = new Folder();
  const rows = Array.from(
    { length: 70_000 },
    (_, id) => ({ id, root: Math.sqrt(id), ...id === 69_999 && { late: "x" } }),
  );
  await save("parquet", folder.path("out"), [rows]);
  const options = { columns: ["late", "id"] };
  const plan = await planInput("parquet", folder.path("out"), options, { partitions: 3, parallelism: 1 });
  const metrics = emptyMetrics();
  const parts = await Promise.all(plan.map((partition) => readPartitions("parquet", [partition], options, metrics)));
  assert.deepEqual(parts.map((part) => part.length), [0, 65_536, 4464]);
  assert.deepEqual(parts.flat(), rows.map(({ id, late = null }) => ({ id, late })));
  assert.ok(metrics.inputBytes < 0.7 * plan[0].splits[0].file.size!);
  await assert.rejects(read("parquet", folder.path("out"), { columns: ["no"] }), /no column "no".*"id","root"/);
});
