import assert from "node:assert/strict";
import { SparkContext } from "../mod.ts";
import { conformanceFailures } from "./conformance/runner.ts";

Deno.test("every conformance case gives Spark's answer", async () => {
  await using sc = new SparkContext({ master: "local[2]", progress: false });
  assert.deepEqual(await conformanceFailures(sc), []);
});
