// The documentation's programs run and type-check, its links lead somewhere, and the API's types are inferred.

import assert from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { RDD, SparkContext } from "../../mod.ts";
import { OPTION_NAMES } from "../../context/options.ts";
import { Project, ROOT } from "../script_support.ts";

const read = (path: string) => Deno.readTextFileSync(join(ROOT, path));
const PAGES = globSync(["README.md", "docs/*.md"], { cwd: ROOT }).map((page) => ({ page, text: read(page) }));
const MOD = JSON.stringify(import.meta.resolve("../../mod.ts"));

const PROGRAMS = PAGES.flatMap(({ page, text }) =>
  Array.from(text.matchAll(/^```ts\n([^]*?)^```/gm), ({ 1: code, index }) => ({
    name: `${page}:${text.slice(0, index).split("\n").length}`,
    code: code.replaceAll('"./mod.ts"', MOD),
    // A comment that starts with an arrow is a line of the output.
    printed: Array.from(code.matchAll(/\/\/ → (.*)/g), ([, line]) => line),
  }))
);

for (const { name, code, printed } of PROGRAMS) {
  Deno.test(`the program at ${name} runs`, async () => {
    using project = new Project({ "main.ts": code, LICENSE: read("LICENSE") });
    project.env.KINDLING_MASTER = "local[2]";
    const lines = (await project.output(["run", "-A", "main.ts"])).split("\n");
    for (const line of printed) assert(lines.includes(line), `${line} is not in:\n${lines.join("\n")}`);
  });
}

Deno.test("those programs type-check, and so do the assertions on inferred types", async () => {
  const files = Object.fromEntries(PROGRAMS.map(({ name, code }) => [`${name.replace(/\W/g, "_")}.ts`, code]));
  using project = new Project(files);
  assert(PROGRAMS.length > 10);
  await project.output(["check", ...Object.keys(files), join(ROOT, "tests/types/inference.ts")]);
});

Deno.test("every public name is documented", async () => {
  using project = new Project();
  await project.output(["doc", "--lint", join(ROOT, "mod.ts")]);
});

Deno.test("the reference names every option, context method and operator", () => {
  const names: string[] = [...OPTION_NAMES], reference = read("docs/reference.md");
  for (const type of [SparkContext, RDD]) {
    for (let link = type.prototype; link !== Object.prototype; link = Object.getPrototypeOf(link)) {
      names.push(...Object.getOwnPropertyNames(link).filter((name) => !["constructor", "toString"].includes(name)));
    }
  }
  assert.deepEqual(names.filter((name) => !new RegExp(`\`(await )?${name}[(\`]`).test(reference)), []);
});

Deno.test("each link between pages leads to a file, and to its heading", () => {
  const anchorsOf = (path: string) =>
    Array.from(
      read(path).matchAll(/^#+ (.*)/gm),
      ([, title]) => title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"),
    );
  for (const { page, text } of PAGES) {
    for (const [link, target, anchor] of text.matchAll(/\]\(([\w./-]*)(?:#([\w-]+))?\)/g)) {
      const path = target ? join(dirname(page), target) : page;
      assert(existsSync(join(ROOT, path)) && (!anchor || anchorsOf(path).includes(anchor)), `${page} has ${link}`);
    }
  }
});
