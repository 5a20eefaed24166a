import assert from "node:assert/strict";
import { SparkContext, type SparkContextOptions } from "../../mod.ts";
import { SHUFFLE_NAMES } from "../../shuffle/built_in.ts";
import { conformanceFailures } from "../conformance/runner.ts";

const SETTINGS: SparkContextOptions[] = [
  ...SHUFFLE_NAMES.filter((name) => name !== "auto").map((shuffle) => ({ shuffle })),
  { master: "local-cluster[2]" },
];

for (const options of SETTINGS) {
  Deno.test(`every conformance case gives Spark's answer with ${JSON.stringify(options)}`, async () => {
    await using sc = new SparkContext({ master: "local[2]", progress: false, ...options });
    assert.deepEqual(await conformanceFailures(sc), []);
  });
}

Deno.test("conformance cases give Spark's answer under a budget that makes them spill", async () => {
  await using sc = new SparkContext({ master: "local[2]", progress: false, executorMemory: 1024, batchSize: 2 });
  // Some cases count how often a cached partition is computed, and no block fits this budget.
  const countsCacheHits = (js: string) => /\.(cache|persist)\(/.test(js) && js.includes("accumulator");
  assert.deepEqual(await conformanceFailures(sc, ({ js }) => !countsCacheHits(js)), []);
  assert.ok((await sc.status()).stages.some(({ spilledBytes }) => spilledBytes > 0));
});
