import assert from "node:assert/strict";
import { forSeeds, seeds } from "../tests/model/dice.ts";
import { randomShape } from "../tests/model/shapes.ts";
import { bitsOf } from "../tests/model/values.ts";
import { copierFor } from "./copier.ts";

function objectsIn(value: unknown): object[] {
  if (typeof value !== "object" || value === null) return [];
  const parts = value instanceof Map || value instanceof Set ? [...value] : Object.values(value);
  return [value, ...parts.flatMap(objectsIn)];
}

Deno.test("a copier gives an equal value that shares nothing, whether or not it is shaped like the sample", () =>
  forSeeds(seeds(300), (dice) => {
    const [usual, odd] = [randomShape(dice), randomShape(dice)], copy = copierFor([usual()]);
    for (const value of [[usual()], [usual()], [odd()], { usual: usual() }, [usual(), odd()]]) {
      const copied = copy(value), originals = new Set(objectsIn(value));
      assert.equal(bitsOf(copied), bitsOf(value));
      assert(!objectsIn(copied).some((object) => originals.has(object)));
    }
  }));

Deno.test("a copier keeps holes, and names that look like code", () => {
  assert.deepEqual(copierFor([1, 2])(Object.assign(new Array(2), { 1: 5 })), Object.assign(new Array(2), { 1: 5 }));
  const value = JSON.parse('{ "__proto__": { "a": 1 }, "\\"]; throw 1; //": 2, "${x}\\u2028`": 3 }');
  assert.deepEqual(copierFor(value)(value), value);
});

Deno.test("a copier keeps the groups of a match, as `retain` does", () => {
  const match = /(?<word>\w+)/.exec("a b")!;
  for (const sample of [match, ["a", "b"]]) assert.equal((copierFor(sample)(match) as typeof match).groups?.word, "a");
});
