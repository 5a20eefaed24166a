import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { gzipSync } from "node:zlib";
import * as fc from "npm:fast-check@5.0.1";
import { MAX_OPEN_BYTES } from "../storage/formats/csv_records.ts";
import type { BadRecord, CsvOptions, CsvType } from "../storage/input.ts";
import { read, readCutAt, save } from "./files_support.ts";
import { Folder } from "./folder_support.ts";

async function csv(text: string, options: CsvOptions = {}) {
  using folder = new Folder();
  const path = folder.write("a.csv", text);
  const records = await read("csv", path, options);
  assert.deepEqual(await read("csv", path, options, 3), records);
  return records;
}

/** One typed column, in a file whose delimiter is a tab unless another is given. */
async function typed(type: CsvType, cells: string[], options: CsvOptions = {}) {
  const records = await csv(["v", ...cells].join("\n"), { delimiter: "\t", types: { v: type }, ...options });
  return records.map((record) => (record as { v: unknown }).v);
}

const textOf = (...parts: string[]) =>
  fc.array(fc.constantFrom(...parts), { maxLength: 4 }).map((chosen) => chosen.join(""));

Deno.test("CSV with quoted newlines gives the same rows wherever it is split", async () => {
  using folder = new Folder();
  const cell = textOf("a", "😀", ",", '"', "\n", "\r\n", "\ufeff");
  const rows = fc.array(fc.record({ a: cell, b: cell }, { noNullPrototype: true }), { maxLength: 4 });
  const quote = (text: string) => /^$|^"|[,\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  await fc.assert(
    fc.asyncProperty(rows, fc.constantFrom("\n", "\r\n", "\r"), async (rows, ending) => {
      const text = ["\ufeffa,b", ...rows.map(({ a, b }) => `${quote(a)},${quote(b)}`)].join(ending);
      const path = folder.write("a.csv", text);
      for (let cut = 1; cut <= Buffer.byteLength(text); cut++) {
        assert.deepEqual(await readCutAt("csv", path, cut), rows);
      }
    }),
    { seed: 3, numRuns: 30 },
  );
});

Deno.test("malformed CSV gives the same rows and the same bad lines wherever it is split", async () => {
  using folder = new Folder();
  const soup = fc.array(fc.constantFrom("a", "\\", ",", ",", '"', '"', " ", "\n", "\n", "\r"), {
    maxLength: 25,
    size: "max",
  });
  await fc.assert(
    fc.asyncProperty(fc.constantFrom("a,b\n", "a, b\n"), soup, fc.nat(30), async (header, parts, cut) => {
      const path = folder.write("a.csv", header + parts.join(""));
      const outcome = async (cut: number) => {
        const bad: BadRecord[] = [];
        return [
          await readCutAt("csv", path, cut, { delimiter: ",", skipLines: 0, onError: (record) => bad.push(record) }),
          bad,
        ];
      };
      assert.deepEqual(await outcome(cut), await outcome(0));
    }),
    { seed: 4, numRuns: 400 },
  );
});

Deno.test("a split deep inside a long quoted cell that looks like rows invents none", async () => {
  using folder = new Folder();
  const cells = ["1,2\n".repeat(60_000), "\n", "x", "\n".repeat(70_000) + ","];
  const rows = [...cells, ...cells].map((b, i) => ({ a: `${i}`, b }));
  const text = "a,b\n" + rows.map(({ a, b }) => `${a},"${b}"\n`).join("");
  for (const n of [1, 9]) assert.deepEqual(await read("csv", folder.write("a.csv", text), {}, n), rows);
  assert.deepEqual(await read("csv", folder.write("a.csv.gz", gzipSync(text))), rows);
  // Here every quote could be an opening or a closing one, right back to the header.
  const mirror = folder.write("b.csv", "a\n" + '"\n"\n'.repeat(30_000));
  assert.deepEqual(await readCutAt("csv", mirror, 100_003), Array(30_000).fill({ a: "\n" }));
});

Deno.test("a quote that is never closed is refused at the limit, whatever onError says", async () => {
  using folder = new Folder();
  const path = folder.write("a.csv", 'a,b\n1,2\n3,"4\n' + `${"5".repeat(1000)},6\n`.repeat(MAX_OPEN_BYTES / 950));
  await assert.rejects(
    read("csv", path, { onError: "skip" }),
    /a\.csv:3: a quoted cell is not closed within the limit/,
  );
});

Deno.test("CSV as people save it", async () => {
  const rows = [{ name: "Ana", city: "São Paulo, SP" }, { name: "Bo", city: '5" Road' }];
  for (
    const text of [
      '\ufeff"name","city"\r\nAna,"São Paulo, SP"\r\n\r\nBo,5" Road',
      'name;city\nAna;São Paulo, SP\n;\nBo;"5"" Road"\n  \n',
      'name\tcity\nAna\tSão Paulo, SP\nBo\t5" Road\n',
      'name|city|\nAna|São Paulo, SP|\nBo|5" Road|\n',
      'name, city\nAna, "São Paulo, SP"\nBo, 5" Road\n',
      'name,city\nAna,"São Paulo, SP",\nBo,5" Road,\n',
      'sep=;\nname;city\nAna;São Paulo, SP\nBo;5" Road\n',
      'People, March\n\nname;city\nAna;São Paulo, SP\nBo;5" Road\n',
      '\nPeople,\n"As of\nMarch",\n,\nname,city\nAna,"São Paulo, SP"\nBo,5" Road\n',
      '# by a tool\nname,city\nAna,"São Paulo, SP"\nBo,5" Road\n',
    ]
  ) assert.deepEqual(await csv(text), rows, text);
  assert.deepEqual(await csv("Sales\nland,2023,2024\nNO,1,2"), [{ land: "NO", 2023: "1", 2024: "2" }]);
  assert.deepEqual(await csv('"open\na b\na,b\n1,2', { skipLines: 2 }), [{ a: "1", b: "2" }]);
  assert.deepEqual(await csv("name\nA; B\nC\nD"), [{ name: "A; B" }, { name: "C" }, { name: "D" }]);
  assert.deepEqual(await csv("a,b\n 1 , 2 "), [{ a: " 1 ", b: " 2 " }]);
  for (const empty of ["", "\n\n", "a,b", "a,b\n"]) assert.deepEqual(await csv(empty), []);
});

Deno.test("a backslash escapes a quote where only that fits, or where the option says so", async () => {
  assert.deepEqual(await csv('a,b\n"5\\"","x\\\\y, \\"z\\""\nc:\\d,""'), [{ a: '5"', b: 'x\\y, "z"' }, {
    a: "c:\\d",
    b: "",
  }]);
  assert.deepEqual(await csv('a,b\n"c:\\","d:\\\\"\n1,2'), [{ a: "c:\\", b: "d:\\\\" }, { a: "1", b: "2" }]);
  assert.deepEqual(await csv('a\n"x\\\\"', { escape: "\\" }), [{ a: "x\\" }]);
});

Deno.test("columns are named by the header, by position or by the options", async () => {
  assert.deepEqual(await csv(",a,a,__proto__\n0,1,2,3"), [{ _c0: "0", a: "1", a_2: "2", ["__proto__"]: "3" }]);
  assert.deepEqual(await csv("1,2\n3,4", { header: false, types: { 1: "number" } }), [["1", 2], ["3", 4]]);
  assert.deepEqual(await csv("1,2", { header: false, columns: ["x", "y"] }), [{ x: "1", y: "2" }]);
  assert.deepEqual(await csv("a,b,c\n1,2,3", { columns: ["c", "a"] }), [{ c: "3", a: "1" }]);
  assert.deepEqual(await csv("a,b\n1,2", { columns: ["x", "y"] }), [{ x: "1", y: "2" }]);
  await assert.rejects(csv("a,b\n1,2", { columns: ["x"] }), /no column "x".*\["a","b"\]/);
  await assert.rejects(csv("a,b\n1,2", { types: { c: "number" } }), /no column "c"/);
});

Deno.test("a name in the options finds the one column that differs from it in case", async () => {
  assert.deepEqual(await csv("ID,Name\n1,x", { types: { id: "number" } }), [{ id: 1, Name: "x" }]);
  assert.deepEqual(await csv("A,B\n1,2", { columns: ["b", "a"] }), [{ b: "2", a: "1" }]);
  assert.deepEqual(await csv("a,A\n1,2", { types: { A: "number" } }), [{ a: "1", A: 2 }]);
  await assert.rejects(csv("Id,ID\n1,2", { types: { id: "number" } }), /no column "id"/);
});

Deno.test("a malformed row names its line, and skipping loses no other row", async () => {
  await assert.rejects(csv('a,b\n"1\n",2\n3\n'), /a\.csv:4: expected 2 cells but found 1/);
  await assert.rejects(csv("a,b\n1,2,3\n4,5,6\n"), /a\.csv:2: expected 2 cells but found 3/);
  await assert.rejects(csv("a,b\nx,y,z\n"), /a\.csv:2: expected 2 cells but found 3/);
  await assert.rejects(csv('a,b\n1,"2"x\n'), /a\.csv:2: text follows a closing quote/);
  await assert.rejects(csv('a,b\n1,"2\n3,4\n'), /a\.csv:2: a quoted cell is not closed/);
  const kept = await csv('a,b\n1,"2\n3,4\n5,"6"\n7\n8,"9\n10,11', { onError: "skip" });
  assert.deepEqual(kept, [{ a: "3", b: "4" }, { a: "5", b: "6" }, { a: "10", b: "11" }]);
});

Deno.test("typed columns read the usual spellings", async () => {
  assert.deepEqual(
    await typed("number", [
      "1,234.5",
      "1,234",
      " -7 ",
      "$1,000",
      "(2.5)",
      "1e3",
      "12.5%",
      "1 234",
      "n/a",
      '""',
      "NaN",
      ".5",
    ]),
    [1234.5, 1234, -7, 1000, -2.5, 1000, 0.125, 1234, null, null, NaN, 0.5],
  );
  assert.deepEqual(await typed("number", ["1.234", "1.234,5 €", "−0,5"]), [1234, 1234.5, -0.5]);
  assert.deepEqual(await typed("number", ["1.234"]), [1.234]);
  assert.deepEqual(await typed("bigint", ["9007199254740993", "-1,000,000"]), [9007199254740993n, -1000000n]);
  assert.deepEqual(await typed("boolean", ["TRUE", "no", "1"]), [true, false, true]);
  const days = [
    "2024-03-04",
    "2024/3/4",
    "20240304",
    "4 March 2024",
    "Mar 4, 2024",
    "04-Mar-24",
    "Mon, 04 Mar 2024",
    "4.3.2024",
  ];
  assert.deepEqual(await typed("date", days), days.map(() => new Date("2024-03-04")));
  const times = ["2024-03-04T13:05:00Z", "2024-03-04 15:05:00.000+02:00", "2024-03-04 1:05 PM", "2024-03-04 13:05"];
  assert.deepEqual(await typed("date", times), times.map(() => new Date("2024-03-04T13:05Z")));
  assert.deepEqual(await typed("date", ["01/02/2024", "12/31/2024"]), [new Date("2024-01-02"), new Date("2024-12-31")]);
  assert.deepEqual(await typed("date", ["01/02/2024"], { dateOrder: "dmy" }), [new Date("2024-02-01")]);
});

Deno.test("typed times and numbers come back from their plain spellings", async () => {
  const dates = await fc.sample(fc.date({ min: new Date("0100"), max: new Date("3100"), noInvalidDate: true }), {
    seed: 7,
    numRuns: 300,
  });
  assert.deepEqual(await typed("date", dates.map((date) => date.toJSON())), dates);
  assert.deepEqual(await typed("date", dates.map((date) => date.toJSON().replace("T", " ").slice(0, -1))), dates);
  await assert.rejects(typed("date", ["2023-02-30T00:00:00Z"]), /is not a date/);
  const numbers = await fc.sample(fc.integer().map((n) => n / 100), { seed: 8, numRuns: 100 });
  assert.deepEqual(await typed("number", numbers.map((n) => String(n).replace(".", ","))), numbers);
});

Deno.test("a cell that is ambiguous or not of its type is named", async () => {
  await assert.rejects(
    typed("number", ["5", "1,234"], { onError: "skip" }),
    /a\.csv:3: "1,234" in column "v".*decimal/,
  );
  await assert.rejects(typed("number", ["1.234"], { delimiter: ";" }), /a\.csv:2: "1.234".*decimal/);
  assert.deepEqual(await typed("number", ["1,234"], { decimal: "," }), [1.234]);
  await assert.rejects(typed("date", ["01/02/2024"]), /a\.csv:2: "01\/02\/2024".*dateOrder/);
  for (const cell of ["0x10", "1,2,3", "-", "1.5.2", "12abc"]) {
    await assert.rejects(typed("number", [cell]), /is not a number/);
  }
  for (const cell of ["2023-02-29", "2024-01-01 25:00", "45293", "1 Foo 2024", "March 2024"]) {
    await assert.rejects(typed("date", [cell]), /is not a date/, cell);
  }
  await assert.rejects(typed("bigint", ["1.5"]), /is not a whole number/);
  assert.deepEqual(await typed("number", ["1", "x", "2"], { onError: "skip" }), [1, 2]);
});

Deno.test("any strings come back from saved CSV", async () => {
  using folder = new Folder();
  const cell = textOf("a", "1", ",", ";", "|", "\t", '"', "'", "=", "-", " ", "\n", "\r", "#");
  const tables = fc.uniqueArray(cell.filter((name) => name !== ""), { minLength: 1, maxLength: 3 }).chain((names) =>
    fc.array(
      fc.tuple(...names.map(() => cell)).map((cells) => Object.fromEntries(names.map((name, i) => [name, cells[i]]))),
    )
  );
  await fc.assert(
    fc.asyncProperty(tables, fc.constantFrom(",", ";", "\t", ":"), async (rows, delimiter) => {
      await save("csv", folder.path("out"), [rows, []], { overwrite: true, delimiter });
      assert.deepEqual(await read("csv", folder.path("out"), {}, 3), rows);
    }),
    { seed: 5, numRuns: 150 },
  );
});

Deno.test("formulas are escaped in saved CSV, and only our own files are unescaped", async () => {
  using folder = new Folder();
  const rows = ["=1+1", "@a", "'=b", "-5", "'c"].map((text) => ({ text, n: -5 }));
  await save("csv", folder.path("out"), [rows]);
  const saved = Deno.readTextFileSync(folder.path("out/part-00000"));
  assert.equal(saved, "text,n\n'=1+1,-5\n'@a,-5\n''=b,-5\n-5,-5\n'c,-5\n");
  const types = { n: "number" } as const;
  for (const path of ["out", "out/part-*", "out/part-00000"]) {
    assert.deepEqual(await read("csv", folder.path(path), { types }), rows);
  }
  for (const path of ["out/part-00001", "theirs/part-00000"]) {
    assert.deepEqual((await read("csv", folder.write(path, saved), { types }))[0], { text: "'=1+1", n: -5 });
  }
  await save("csv", folder.path("raw"), [rows], { escapeFormulas: false });
  assert.match(Deno.readTextFileSync(folder.path("raw/part-00000")), /^=1\+1,-5$/m);
  assert.deepEqual(await read("csv", folder.path("raw"), { types }), rows);
});

Deno.test("saved CSV takes objects, arrays and lone values, and drops no property", async () => {
  using folder = new Folder();
  const saved = async (records: unknown[], options = {}) => {
    await save("csv", folder.path("out"), [records], { overwrite: true, ...options });
    return Deno.readTextFileSync(folder.path("out/part-00000"));
  };
  assert.equal(
    await saved([{ a: new Date(0), b: [1, 2] }, { b: 1n }, {}]),
    'a,b\n1970-01-01T00:00:00.000Z,"[1,2]"\n,1\n,""\n',
  );
  assert.equal(await saved([["a", 1]]), "_1,_2\na,1\n");
  assert.equal(await saved([["a", 1]], { columns: ["word", "n"], delimiter: ";" }), "word;n\na;1\n");
  assert.equal(await saved([1, null], { header: false }), '1\n""\n');
  assert.equal(await saved([{ a: 1, b: 2 }], { columns: ["b"] }), "b\n2\n");
  assert.equal(await saved([{ a: 1 }, { a: 2, b: 3 }, { c: 4 }]), "a,b,c\n1,,\n2,3,\n,,4\n");
  assert.equal(await saved([{ a: 1, b: 2 }, { a: 3, c: 4 }, { b: 5, a: 6, c: 7 }]), "a,b,c\n1,2,\n3,,4\n6,5,7\n");
  assert.equal(await saved([{ a: 1 }, [2], [3, 4], [5, 6, 7]]), "a,_1,_2,_3\n1,,,\n,2,,\n,3,4,\n,5,6,7\n");
  assert.equal(await saved([{ a: new URL("http://a/") }]), "a\nhttp://a/\n");
  const numbers = [0, 9, 10, 99, 100, 999_999_999, 1e9, 2 ** 31 - 1, 2 ** 31, -1, 0.5];
  assert.equal(await saved([numbers, numbers], { header: false }), `${numbers}\n${numbers}\n`);
  await assert.rejects(saved([[1, 2]], { columns: ["a"] }), /does not fit the columns/);
});

Deno.test("a lone column's name is no title, and a comment with a delimiter is no header", async () => {
  using folder = new Folder();
  const rows = (text: string) => read("csv", folder.write("a.csv", text));
  for (const delimiter of ["|", "; ", "\t"]) {
    const cells = [`Drama${delimiter}War`, `Crime${delimiter}Noir`, "Comedy"];
    assert.deepEqual(await rows(["genres", ...cells].join("\n")), cells.map((genres) => ({ genres })));
  }
  for (const above of ["Report\n", "Report\n\n", "# by x; y\n# more\n", "# by x; y; z\n"]) {
    assert.deepEqual(await rows(`${above}a;b\n1;2\n3;4\n`), [{ a: "1", b: "2" }, { a: "3", b: "4" }], above);
  }
  assert.deepEqual(await rows("# of items,b\n1,2\n"), [{ "# of items": "1", b: "2" }]);
});

Deno.test("with quote: false a quote is text, in every split", async () => {
  using folder = new Folder();
  const titles = ['"Weird" live', '"open', "plain", '"whole"', 'a\\"b""', 'close"'];
  const path = folder.write("a.tsv", ["id\ttitle", ...titles.map((title, id) => `${id}\t${title}`)].join("\n"));
  await assert.rejects(read("csv", path), /a\.tsv:2: text follows a closing quote.* quote\)/);
  for (const n of [1, 3, 20]) {
    assert.deepEqual(await read("csv", path, { quote: false }, n), titles.map((title, id) => ({ id: `${id}`, title })));
  }
});
