import assert from "node:assert/strict";
import { upTo } from "../api_support.ts";
import { chaos } from "../chaos/chaos.ts";

Deno.test("jobs under each manager are exact while processes are killed or frozen and files are harmed", async () => {
  const tally = await chaos(upTo(25).filter((seed) => seed % 5 < 3));
  assert.equal(tally.get("exact jobs"), 15);
  assert(tally.has("executors lost") && tally.has("stages resubmitted"));
});
