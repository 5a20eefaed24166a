import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "npm:fast-check@5.0.1";
import { DamagedDataError } from "../core/errors.ts";
import { collectClasses } from "./classes.ts";
import { decodeGraph, encodeGraph } from "./graph.ts";

const copy = <T>(value: T) => decodeGraph(encodeGraph(value)) as T;

class Point {
  constructor(public x: number, public y: number) {}
}

Deno.test("any plain data comes back equal", () => {
  const anything = fc.anything({
    withBigInt: true,
    withBoxedValues: true,
    withMap: true,
    withSet: true,
    withNullPrototype: true,
    withSparseArray: true,
    withTypedArray: true,
    stringUnit: "binary",
  });
  fc.assert(fc.property(anything, (value) => assert.deepEqual(copy(value), value)), { seed: 1, numRuns: 500 });
});

Deno.test("odd values come back to the bit", () => {
  class Tally extends Map<string, number> {
    label = "t";
  }
  class Failure extends RangeError {
    code = 7;
  }
  const long = Array.from({ length: 1000 }, (_, i) => i);
  const holey = [...long];
  delete holey[500];
  const values = [
    [-0, NaN, 2 ** 31, -1, 0.5],
    [1, -0],
    [undefined, -(2n ** 80n), "\ud800", "\ufeffé", "é".repeat(100), "\udc00".repeat(100), new Date(5)],
    "a1".match(/(?<digit>\d)/),
    Object.assign(/a/gy, { lastIndex: 3 }),
    Object.assign([...long], { total: 1 }),
    Object.assign(new Float32Array(100), { rows: 10 }),
    holey,
    new Array(2 ** 30),
    JSON.parse('[{ "__proto__": 1 }, { "__proto__": { "a": 2 } }]'),
    [Buffer.from("abc"), new DataView(new ArrayBuffer(3)), new Uint16Array([1, 2, 3]).subarray(1)],
    [new Point(1, 2), new Tally([["a", 1]])],
    [new Failure("no", { cause: new Point(0, 0) }), new AggregateError([1], "x"), new Deno.errors.NotFound("gone")],
  ];
  for (const value of values) assert.deepEqual(copy(value), value);
  const error = new TypeError("kept");
  assert.equal(copy(error).stack, error.stack);
});

Deno.test("cycles, shared references and any depth are kept", () => {
  const shared = [1.5];
  const root = new Map<unknown, unknown>([["a", shared], ["b", shared]]);
  const back = copy(root.set(root, root));
  assert.equal(back.get("a"), back.get("b"));
  assert.equal(back.get(back), back);

  type List = { next?: List };
  let list: List = {}, depth = 0;
  for (let i = 0; i < 100_000; i++) list = { next: list };
  for (let node = copy(list); node.next; node = node.next) depth++;
  assert.equal(depth, 100_000);
});

Deno.test("decoded values do not view the bytes, and cut bytes are an error", () => {
  const bytes = encodeGraph([new Uint8Array([1, 2]), "text"]);
  const back = decodeGraph(bytes);
  for (let end = 0; end < bytes.length; end++) assert.throws(() => decodeGraph(bytes.slice(0, end)), DamagedDataError);
  bytes.fill(0);
  assert.deepEqual(back, [new Uint8Array([1, 2]), "text"]);
});

Deno.test("the stored format stays as it is", () => {
  assert.equal(encodeGraph({ a: [1, "b"] }).toHex(), "0a001b07064f626a656374010701610b020401070162");
});

Deno.test("what can't be kept is refused by name", () => {
  class Secret {
    #key = 1;
    reveal = () => this.#key;
  }
  const cases: [unknown, RegExp][] = [
    [function helper() {}, /function \(helper\)/],
    [Symbol("s"), /Symbol\(s\)/],
    [{ [Symbol("key")]: 1 }, /Symbol\(key\)/],
    [Promise.resolve(), /mapAsync/],
    [new URL("file:///a"), /URL/],
    [new WeakMap(), /WeakMap/],
    [new Intl.Collator(), /Collator/],
    [new Map().keys(), /iterator/],
    [new Secret(), /Secret.*#key/],
  ];
  for (const [value, message] of cases) assert.throws(() => encodeGraph({ value }), message);
});

Deno.test("the classes of encoded instances can be collected", () => {
  assert.deepEqual(collectClasses(() => encodeGraph([new Point(1, 2), new Date()])), [Point]);
});
