import assert from "node:assert/strict";
import { hashKey } from "../../core/key_hash.ts";
import { compareKeys } from "../../core/key_order.ts";
import type { PairBatch } from "../../serde/batch.ts";
import { PairBuilder } from "../../serde/batch_builder.ts";
import { forSeeds, seeds } from "../../tests/model/dice.ts";
import { randomShape } from "../../tests/model/shapes.ts";
import { sortBatches } from "./batch_sort.ts";
import type { KeyOrder } from "./key_sort.ts";
import { FIRST } from "./row_list.ts";

const ORDERS: Record<KeyOrder, (a: unknown, b: unknown) => number> = {
  ascending: compareKeys,
  descending: (a, b) => compareKeys(b, a),
  hash: (a, b) => (hashKey(a) >>> 0) - (hashKey(b) >>> 0) || compareKeys(a, b),
};

/** Checks every order against a stable sort by comparison: each key's position, and whether it is the first like it. */
function check(keys: unknown[], tableBytes = 2 ** 20) {
  const builder = new PairBuilder(100), batches: PairBatch[] = [];
  for (const [at, key] of keys.entries()) {
    builder.push(key, at);
    if (builder.full || at === keys.length - 1) batches.push(builder.finish());
  }
  for (const [order, compare] of Object.entries(ORDERS)) {
    const places = [...keys.keys()].sort((a, b) => compare(keys[a], keys[b]));
    const expected = places.map((at, i) => [at, i === 0 || compare(keys[places[i - 1]], keys[at]) !== 0]);
    const actual = sortBatches(batches, order as KeyOrder, { tableBytes }).flatMap((list) =>
      Array.from({ length: list.length }, (_, at) => [list.value(at), (list.marks[at] & FIRST) !== 0])
    );
    assert.deepEqual([...actual], expected, order);
  }
}

Deno.test("random keys sort as they compare", () =>
  forSeeds(seeds(150), (dice) => {
    const key = randomShape(dice), known = Array.from({ length: dice.pick([1, 5, 60]) }, key), fresh = dice.next();
    check(dice.some(dice.pick([8, 400]), () => dice.chance(fresh) ? key() : dice.pick(known)), dice.pick([0, 2 ** 20]));
  }));

Deno.test("keys that share more and more of a long start", () => {
  const lengths = Array.from({ length: 900 }, (_, at) => at * 7 % 300 * 11);
  check(lengths.map((length) => "a".repeat(length)));
  check(lengths.map((length, at) => ["語".repeat(length), at % 2]));
  // The few keys that are sampled share more than the others do.
  check(lengths.map((length, at) => "a".repeat(at % 299 <= 2 ? 4000 : 3900 - at) + length));
});

Deno.test("unequal keys with one hash stay apart", () => {
  const twins = ["a", [1, 2], { id: 0.5 }, 2 ** 31 + 5].flatMap((key) => [key, hashKey(key)]);
  for (const tableBytes of [0, 2 ** 20]) check([...twins, ...twins.toReversed(), ...twins], tableBytes);
});
