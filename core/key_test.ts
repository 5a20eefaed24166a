import assert from "node:assert/strict";
import { type Dice, forSeeds, seeds } from "../tests/model/dice.ts";
import { randomShape } from "../tests/model/shapes.ts";
import { bitsOf, idOf, orderOf } from "../tests/model/values.ts";
import { hashKey } from "./key_hash.ts";
import { compareKeys, keysEqual } from "./key_order.ts";
import { HashPartitioner } from "./partitioner.ts";
import { mapByValue } from "./value_map.ts";

/** An equal key that shares no object, and differs wherever equal keys may: in the sign of zero and in order. */
function twinOf(key: unknown): unknown {
  if (key === 0) return -key;
  if (typeof key !== "object" || key === null) return key;
  if (Array.isArray(key)) return key.map(twinOf);
  if (key instanceof Map) return new Map([...key].reverse().map(twinOf) as []);
  if (key instanceof Set) return new Set([...key].reverse().map(twinOf));
  if (key instanceof Date || key instanceof RegExp || ArrayBuffer.isView(key)) return structuredClone(key);
  const fields = Object.fromEntries(Object.entries(key).reverse().map(twinOf) as []);
  return Object.setPrototypeOf(fields, Object.getPrototypeOf(key));
}

function randomKeys(dice: Dice): unknown[] {
  const shapes = [randomShape(dice, 2), randomShape(dice, 2)];
  return dice.some(8, () => dice.pick(shapes)()).flatMap((key) => [key, twinOf(key)]);
}

Deno.test("equality, hash and order of random keys agree with each other and with the model", () =>
  forSeeds(seeds(300), (dice) => {
    const keys = randomKeys(dice);
    for (const a of keys) {
      for (const b of keys) {
        const order = orderOf(a, b), actual = [Math.sign(compareKeys(a, b)) + 0, keysEqual(a, b)];
        if (actual[0] === order && actual[1] === (order === 0) && (order !== 0 || hashKey(a) === hashKey(b))) continue;
        assert.fail(`${bitsOf(a)} and ${bitsOf(b)}: order and equality are ${actual}, and the model has ${order}`);
      }
    }
  }));

Deno.test("a map by value holds random keys as the model does", () =>
  forSeeds(seeds(300), (dice) => {
    const entries = randomKeys(dice).map((key, at) => [key, at] as const), map = mapByValue(entries);
    const model = new Map(entries.map(([key, at]) => [idOf(key), at]));
    assert.equal(map.size, model.size);
    for (const [key] of entries) assert.equal(map.get(twinOf(key)), model.get(idOf(key)));
  }));

Deno.test("types have the documented order", () => {
  const keys = [null, undefined, false, true, -Infinity, 0, NaN, -1n, "", "Z", "a", "😀", "\uffff", new Date(0)];
  const all = [...keys, [], [1], [1, 0], [2], Uint8Array.of(), {}, new Map(), new Set(), /a/].map((key) => [key]);
  assert.deepEqual(all.toReversed().sort(compareKeys), all);
});

Deno.test("a non-negative 32-bit integer goes to its remainder, and other keys spread evenly", () => {
  const partitioner = new HashPartitioner(12);
  for (const key of [0, 13, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 1]) assert.equal(partitioner.getPartition(key), key % 12);
  const kinds: ((n: number) => unknown)[] = [String, BigInt, (n) => n + 0.5, (n) => [n, n], (n) => ({ n: 12 * n })];
  for (const keyOf of [...kinds, (n: number) => new Date(n * 86_400_000)]) {
    const sizes = Array(12).fill(0);
    for (let n = 0; n < 6000; n++) sizes[partitioner.getPartition(keyOf(n))]++;
    assert(Math.min(...sizes) > 400, `${keyOf}: ${sizes}`);
  }
});

Deno.test("a key that contains itself is refused", () => {
  const key: unknown[] = [];
  key.push(key);
  assert.throws(() => hashKey(key), /contains itself/);
});

Deno.test("an object's hash stays the same once its fields are spelled by generated code", () =>
  forSeeds(seeds(20), (dice) => {
    const shape = randomShape(dice), keys = Array.from({ length: 5 }, () => ({ b: shape(), a: { inner: shape() } }));
    const hashes = keys.map(hashKey);
    for (let round = 0; round < 60; round++) assert.deepEqual(keys.map(hashKey), hashes);
    assert.deepEqual(keys.map(({ a, b }) => hashKey({ a, b })), hashes);
  }));
