import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { ROOT } from "./script_support.ts";

/** Each may import only from itself and those after it. */
const LAYERS = ["cli.ts", "cli", "mod.ts", "context", "status", "actors", "rdd", "shuffle", "storage", "serde", "core"];
const IMPORT = /^(?:(?:import|export)\b[^;"]*\bfrom |import )"(.+?)"|^(?! *(?:\/\/|\/?\*)).*?\bimport\("(.+?)"\)/gm;

/** Each import of the engine's own code, as paths from the root. */
function engineImports(): { file: string; specifier: string }[] {
  const files = globSync(LAYERS.map((layer) => layer.endsWith(".ts") ? layer : `${layer}/**/*.ts`), { cwd: ROOT });
  return files.filter((file) => !file.endsWith("_test.ts")).flatMap((file) =>
    Array.from(Deno.readTextFileSync(join(ROOT, file)).matchAll(IMPORT), ([, a, b]) => ({ file, specifier: a ?? b }))
  );
}

Deno.test("imports point down the list of layers, and packages come through deps.ts", () => {
  const levelOf = (path: string) => [...LAYERS, "deps.ts", "deno.json"].indexOf(path.split(sep)[0]),
    imports = engineImports();
  const wrong = imports.filter(({ file, specifier }) =>
    specifier.startsWith(".") ? levelOf(join(dirname(file), specifier)) < levelOf(file) : !specifier.startsWith("node:")
  );
  assert.deepEqual(wrong, []);
  assert.deepEqual(new Set(imports.map(({ file }) => levelOf(file))).size, LAYERS.length);
});
