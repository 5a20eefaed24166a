import assert from "node:assert/strict";
import { simulate } from "./testing/simulation.ts";

Deno.test("500 random schedules of faults end with the right outcomes", () => {
  const outcomes = new Set(Array.from({ length: 500 }, (_, seed) => simulate(seed)).flat());
  assert.deepEqual([...outcomes].sort(), ["cancelled", "changed", "failed", "succeeded"]);
});

Deno.test("a seed replays the same schedule", () => {
  const trace = (seed: number) => {
    const lines: string[] = [];
    simulate(seed, (line, detail) => lines.push(line + JSON.stringify(detail)));
    return lines;
  };
  assert.deepEqual(trace(6), trace(6));
  assert.notDeepEqual(trace(6), trace(7));
});
