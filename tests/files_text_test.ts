import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { pathToFileURL } from "node:url";
import { gzipSync, zstdCompressSync } from "node:zlib";
import * as fc from "npm:fast-check@5.0.1";
import { emptyMetrics } from "../core/metrics.ts";
import { PIECE_BYTES, readerOf } from "../storage/files/file_system.ts";
import { settle } from "../storage/files/steps.ts";
import { MAX_LINE_BYTES, readLines } from "../storage/formats/lines.ts";
import { type BadRecord, checkInputOptions, planInput, readInput, sampleInput } from "../storage/input.ts";
import { read, readCutAt, readPartitions, save } from "./files_support.ts";
import { Folder } from "./folder_support.ts";

const texts = fc.array(fc.constantFrom("a", "é", "😀", "\ufffd", "\n", "\r", "\r\n", "\ufeff"), { maxLength: 10 })
  .map((parts) => parts.join(""));

function linesOf(text: string) {
  const lines = text.replace(/^\ufeff/, "").split(/\r\n|\r|\n/);
  return lines.at(-1) === "" ? lines.slice(0, -1) : lines;
}

Deno.test("text gives the same lines wherever it is split, and drops a BOM only at the start", async () => {
  using folder = new Folder();
  await fc.assert(
    fc.asyncProperty(texts, async (text) => {
      const path = folder.write("a.txt", text);
      for (let cut = 0; cut <= Buffer.byteLength(text); cut++) {
        assert.deepEqual(await readCutAt("text", path, cut), linesOf(text));
      }
    }),
    { seed: 1, numRuns: 120 },
  );
});

Deno.test("text gives the same lines in whatever pieces its bytes arrive", async () => {
  await fc.assert(
    fc.asyncProperty(texts, fc.integer({ min: 1, max: 5 }), fc.nat(30), async (text, piece, at) => {
      const bytes = Buffer.from(text);
      async function* pieces(start: number, end: number) {
        for (let i = start; i < Math.min(end, bytes.length); i += piece) {
          yield bytes.subarray(i, Math.min(i + piece, end));
        }
      }
      const source = {
        file: { path: "a", size: bytes.length },
        options: {},
        open: (start: number, end: number) => readerOf(pieces(start, end)),
      };
      const cut = Math.min(at + 1, bytes.length + 1);
      const before = await Array.fromAsync(settle(readLines({ ...source, start: 0, end: cut })));
      const after = await Array.fromAsync(settle(readLines({ ...source, start: cut, end: Infinity })));
      assert.deepEqual([before, after].flat(2), linesOf(text));
    }),
    { seed: 2, numRuns: 500 },
  );
});

Deno.test("a CRLF across two reads, and lines longer than a read, are kept", async () => {
  using folder = new Folder();
  const lines = ["a".repeat(PIECE_BYTES - 1), "", "😀".repeat(PIECE_BYTES), "b"];
  const path = folder.write("a.txt", lines.join("\r\n"));
  for (const n of [1, 2, 7]) assert.deepEqual(await read("text", path, {}, n), lines);
  for (const cut of [-1, 0, 1, 2]) assert.deepEqual(await readCutAt("text", path, PIECE_BYTES + cut), lines);
});

Deno.test("a line past the limit is refused", async () => {
  using folder = new Folder();
  const path = folder.write("a.txt", "a\n");
  Deno.truncateSync(path, 64 * MAX_LINE_BYTES);
  const partitions = await planInput("text", path, {}, { parallelism: 2 });
  await assert.rejects(readPartitions("text", [partitions[1]]), /a\.txt.*longer than the limit of 128 MiB/);
});

Deno.test("other encodings are an option, and wrong bytes name the file and line", async () => {
  using folder = new Folder();
  const latin = folder.write("latin.txt", Buffer.from("one\ntwo\ncafé\n", "latin1"));
  const wide = folder.write("wide.txt", Buffer.from("\ufeffĊa\r\n火\n", "utf16le"));
  for (const n of [1, 3]) {
    assert.deepEqual(await read("text", latin, { encoding: "windows-1252" }, n), ["one", "two", "café"]);
    assert.deepEqual(await read("text", wide, { encoding: "utf-16le" }, n), ["Ċa", "火"]);
    await assert.rejects(read("text", latin, {}, n), /latin\.txt:3: the bytes are not valid utf-8.*encoding/);
  }
  await assert.rejects(read("wholeText", latin), /latin\.txt: the bytes are not valid utf-8/);
  assert.deepEqual(await read("wholeText", wide, { encoding: "utf-16le" }), [[wide, "Ċa\r\n火\n"]]);
});

for (const [ending, compress] of [["gz", gzipSync], ["zst", zstdCompressSync]] as const) {
  Deno.test(`every member of a .${ending} file is read, and a damaged one fails`, async () => {
    using folder = new Folder();
    const many = Array.from({ length: 40_000 }, (_, i) => (i * 2654435761).toString(36));
    const members = ["a\nb", "", "c\n" + "\n".repeat(300_000), many.join("\n")].map((text) => compress(text));
    const path = folder.write(`a.${ending}`, Buffer.concat(members));
    assert.deepEqual(await read("text", path, {}, 3), ["a", "bc", ...Array(300_000).fill(""), ...many]);
    assert.deepEqual(await read("binary", path), [[path, Deno.readFileSync(path)]]);

    const small = Buffer.concat([members[0], compress("some more\n")]);
    for (let length = 1; length < small.length; length++) {
      if (length === members[0].length) continue;
      folder.write(`a.${ending}`, small.subarray(0, length));
      await assert.rejects(read("text", path), /a\.\w+ is not a whole/, `cut at ${length}`);
    }
    await assert.rejects(read("text", folder.write(`b.${ending}`, "plain text\n")), /b\.\w+ is not a whole/);
  });
}

Deno.test("paths are files, folders, globs and URLs", async () => {
  using folder = new Folder();
  const names = [
    "a.txt",
    "b.log",
    "d [1]/é ü.txt",
    "d [1]/deep/c.txt",
    "_id=1/e.txt",
    "_skip/f.txt",
    ".g.txt",
    "_h.txt",
  ];
  for (const name of names) folder.write(name, name);
  Deno.symlinkSync(folder.root, folder.path("d [1]/loop"));
  const at = (pattern: string) => read("text", folder.path(pattern));
  assert.deepEqual(await at(""), ["_id=1/e.txt", "a.txt", "b.log", "d [1]/deep/c.txt", "d [1]/é ü.txt"]);
  assert.deepEqual(await at("*.txt"), ["a.txt"]);
  assert.deepEqual(await at("?.{txt,log}"), ["a.txt", "b.log"]);
  assert.deepEqual(await at("d [1]/*.txt"), ["d [1]/é ü.txt"]);
  assert.deepEqual(await at("**/[ac].txt"), ["a.txt", "d [1]/deep/c.txt"]);
  assert.deepEqual(await at("d*/deep"), ["d [1]/deep/c.txt"]);
  assert.deepEqual(await at("_h.txt"), ["_h.txt"]);
  assert.deepEqual(await at(".*.txt"), [".g.txt"]);
  const url = pathToFileURL(folder.path(names[2]));
  assert.deepEqual(await read("text", [folder.path("b.log"), url, url.href]), ["b.log", names[2], names[2]]);
  for (const missing of ["no.txt", "*.csv", "a.txt/*", "no/*"]) await assert.rejects(at(missing), /No file matches/);
  await assert.rejects(read("text", "hdfs://a/b"), /starts with file:, http:, https: or s3:/);
  await assert.rejects(read("text", ""), /not empty/);
});

Deno.test("small files are packed, and a large one is split into as many partitions as asked", async () => {
  using folder = new Folder();
  for (let i = 0; i < 200; i++) folder.write(`small/${1000 + i}`, `${i}\n`);
  const plan = (name: string, partitions?: number) =>
    planInput("text", folder.path(name), {}, { partitions, parallelism: 2 });
  assert.equal((await plan("small")).length, 2);
  assert.deepEqual(await readPartitions("text", await plan("small")), Array.from({ length: 200 }, (_, i) => `${i}`));
  for (const n of [1, 3, 7, 49, 300]) {
    assert.equal((await plan("small/1000", n)).length, n);
    assert.ok((await plan("small", n)).length >= n);
  }
  Deno.truncateSync(folder.write("large", ""), 600 * 2 ** 20);
  assert.equal((await plan("large")).length, 6);
});

Deno.test("local text is read synchronously, counted, sampled, and closed when the reader stops early", async () => {
  using folder = new Folder();
  const path = folder.write("a.txt", Array.from({ length: 100_000 }, (_, i) => 1_000_000 + i + "\n").join(""));
  const [partition] = await planInput("text", path, {}, { partitions: 1, parallelism: 1 });
  const io = { metrics: emptyMetrics(), directory: "" };
  const [first] = await readInput("text", partition, {}, io) as Iterable<string[]>;
  assert.equal(first[0], "1000000");
  assert.equal(io.metrics.inputBytes, PIECE_BYTES);

  const { records, fraction } = (await sampleInput("text", partition, {}, io, 4))!;
  assert.equal(records.length, Math.round(fraction * 100_000));
  assert.deepEqual(new Set(records.map((line) => Math.floor((Number(line) - 1e6) / 25_000))), new Set([0, 1, 2, 3]));
  assert.equal(await sampleInput("text", partition, {}, io, 1000), undefined);
});

Deno.test("a file that has shrunk, or that the task can't see, is an error", async () => {
  using folder = new Folder();
  const partitions = await planInput("text", folder.write("a.txt", "one\ntwo\n"), {}, { parallelism: 1 });
  folder.write("a.txt", "one\n");
  await assert.rejects(readPartitions("text", partitions), /a\.txt has shrunk/);
  Deno.removeSync(folder.path("a.txt"));
  await assert.rejects(readPartitions("text", partitions), /a\.txt was there.*shared storage/);
});

Deno.test("JSON Lines passes over blank lines, and names a bad line at any partition count", async () => {
  using folder = new Folder();
  const path = folder.write("a.jsonl", '\ufeff{"a":1}\r\n\n  \n[2]\n{"a":\n3\n1, 2\n"x"');
  const good = [{ a: 1 }, [2], 3, "x"];
  for (const n of [1, 2, 5, 40]) {
    await assert.rejects(read("jsonLines", path, {}, n), /a\.jsonl:5: Unexpected end of JSON/);
    assert.deepEqual(await read("jsonLines", path, { onError: "skip" }, n), good);
    const bad: BadRecord[] = [];
    assert.deepEqual(await read("jsonLines", path, { onError: (record) => bad.push(record) }, n), good);
    assert.deepEqual(bad.map(({ path, line, text }) => [path, line, text]), [[path, 5, '{"a":'], [path, 7, "1, 2"]]);
  }
});

Deno.test("JSON Lines keeps long integers, and what JSON.stringify would drop", async () => {
  using folder = new Folder();
  const ids = Array.from(
    { length: 20 },
    (_, i) => ({ ["k".repeat(i)]: 9007199254740993n, n: 2 ** 60, s: "9007199254740993" }),
  );
  const odd = { set: new Set([1]), map: new Map([["a", NaN]]), pairs: new Map([[1, 2]]), bytes: new Uint8Array([7]) };
  await save("jsonLines", folder.path("out"), [ids, [-(2n ** 64n), odd, undefined, new Date(0)]]);
  assert.deepEqual(await read("jsonLines", folder.path("out")), [
    ...ids,
    -(2n ** 64n),
    { set: [1], map: { a: "NaN" }, pairs: [[1, 2]], bytes: [7] },
    null,
    "1970-01-01T00:00:00.000Z",
  ]);
  await assert.rejects(save("jsonLines", folder.path("bad"), [[{ run() {} }]]), /Cannot save .* in "run"/);
});

Deno.test("JSON Lines reads the NaN and Infinity that Python writes", async () => {
  using folder = new Folder();
  const path = folder.write(
    "a.jsonl",
    '{"a":NaN,"NaN":"\\" NaN \\\\","b":[Infinity, -Infinity,0.0]}\n1NaN\n[NaN\n-NaN',
  );
  assert.deepEqual(await read("jsonLines", path, { onError: "skip" }), [
    { a: NaN, NaN: '" NaN \\', b: [Infinity, -Infinity, 0] },
  ]);
});

Deno.test("unknown options and values are refused, naming the valid ones", () => {
  assert.throws(() => checkInputOptions("csv", { sep: ";" }), /Unknown option "sep".*delimiter, header/);
  assert.throws(() => checkInputOptions("csv", { types: { a: "int" } }), /"string", "number"/);
  assert.throws(() => checkInputOptions("jsonLines", { onError: "ignore" }), /"fail", "skip" or a function/);
  assert.throws(() => checkInputOptions("text", { encoding: "utf-9" }), /an encoding such as/);
  assert.throws(() => checkInputOptions("parquet", 4), /must be an object/);
});

Deno.test("a file whose first bytes show another encoding or format is refused, not garbled", async () => {
  using folder = new Folder();
  for (const text of ["a,b\r\n1,2\r\n", "no line end", "имя\nПётр\nАнна\n", "\ufeffa\n"]) {
    const little = Buffer.from(text, "utf16le");
    for (const [encoding, bytes] of [["utf-16le", little], ["utf-16be", Buffer.from(little).swap16()]] as const) {
      const path = folder.write("wide.txt", bytes);
      const message = new RegExp(`wide\\.txt is read as .* Pass { encoding: "${encoding}" }`);
      for (const format of ["text", "csv", "wholeText"] as const) await assert.rejects(read(format, path), message);
      await assert.rejects(read("jsonLines", path, { onError: "skip" }, 3), message);
      await assert.rejects(read("text", path, { encoding: "latin1" }), message);
      assert.deepEqual(await read("wholeText", path, { encoding }), [[path, text.replace("\ufeff", "")]]);
    }
  }
  const big = folder.write("big.csv", Buffer.from("\ufeffa\n1\n", "utf16le").swap16());
  await assert.rejects(read("csv", big, { encoding: "utf-16" }), /byte order mark says utf-16be/);
  await assert.rejects(read("text", folder.write("a.txt", "\ufeffé"), { encoding: "latin1" }), /mark says utf-8/);
  await assert.rejects(read("text", folder.write("a.txt", gzipSync("a"))), /a\.txt is compressed with gzip/);
  await assert.rejects(read("csv", folder.write("a.xlsx", "PK\x03\x04")), /a\.xlsx is a ZIP archive or a workbook/);
  assert.deepEqual(await read("text", folder.write("a.txt", "one\0two\0three\n")), ["one\0two\0three"]);
  assert.deepEqual(await read("text", folder.write("a.txt", "a\0b\0"), { encoding: "utf-8" }), ["a\0b\0"]);
});
