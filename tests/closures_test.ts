import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import path, { basename } from "node:path";
import * as util from "node:util";
import * as fc from "npm:fast-check@5.0.1";
import { parseExpressionAt, Parser, tokTypes } from "npm:acorn@8.19.2";
import { capture } from "../serde/closure/capture.ts";
import { SHIP } from "../serde/closure/hooks.ts";
import * as Engine from "./fixtures/closures/engine.ts";
import shout, * as helpers from "./fixtures/closures/helpers.ts";
import { calls, Colour, posix, scale as times, setFactor } from "./fixtures/closures/helpers.ts";
import { run, runAll, snap, test } from "./fixtures/closures/remote.ts";

/** Checks that a function gives in a worker what it gives here. */
async function same(fn: () => unknown): Promise<void> {
  const remote = await run(fn);
  assert.deepEqual(remote, await fn());
}

const OFFSET = 10;
let moduleCount = 0;
const bump = () => ++moduleCount;
const readCount = () => moduleCount;

test("variables of every scope, shadowed or not", async () => {
  const name = "outer";
  const outer = () => name;
  for (let i = 0; i < 2; i++) {
    const name = `inner ${i}`;
    const Math = { max: () => "shadowed" };
    await same(() => ({ name, outer: outer(), i, OFFSET, max: Math.max(), real: realMax() }));
  }
  function realMax() {
    return Math.max(1, 2);
  }
});

test("any captured data arrives equal", async () => {
  const anything = fc.anything({ withBigInt: true, withMap: true, withSet: true, withTypedArray: true });
  await fc.assert(fc.asyncProperty(anything, (value) => same(() => value)), { seed: 2, numRuns: 100 });
});

test("captured data keeps what a record would lose", async () => {
  const tag = Symbol("tag");
  const floats = new Float32Array(1), bits = new Uint32Array(floats.buffer);
  const frozen = Object.freeze({ list: Object.freeze([1, 2]) });
  const object = {
    [tag]: 1,
    [Symbol.for("shared")]: 2,
    base: 3,
    get double() {
      return this.base * 2;
    },
    *[Symbol.iterator]() {
      yield this.base;
    },
  };
  const child = Object.create(object, { hidden: { value: 4 } });
  await same(() => {
    floats[0] = 1;
    child.base = 5;
    return [bits[0], Object.isFrozen(frozen.list), child[tag], child[Symbol.for("shared")], child.double, [...child]];
  });
});

test("recursion, generators, async functions and bound functions", async () => {
  const isEven = (n: number): boolean => n === 0 || isOdd(n - 1);
  const isOdd = (n: number): boolean => n !== 0 && isEven(n - 1);
  function* upTo(n: number): Generator<number> {
    if (n > 0) yield* upTo(n - 1);
    yield n;
  }
  async function* slowly() {
    yield await Promise.resolve(OFFSET);
  }
  const bound = function (this: { k: number }, a: number, b: number) {
    return this.k + a + b;
  }.bind({ k: 1 }, 2);
  const { max } = Math, log = Math.log.bind(null);
  await same(async () => [isEven(7), [...upTo(2)], await Array.fromAsync(slowly()), bound(3), max(1, 2), log(1)]);
  assert.equal(await run(Number, "4"), 4);
  assert.equal(await run(JSON.stringify, "a"), '"a"');
  assert.equal(await run(shout, "a"), "A");
});

test("a function's name means what the variable holds now", async () => {
  function count(n: number): string {
    return n === 0 ? "" : count(n - 1);
  }
  const plain = count;
  // @ts-ignore: JavaScript allows it
  // deno-lint-ignore no-func-assign
  count = (n) => plain(n) + "x";
  const other = function count(n: number): string {
    return n === 0 ? "" : count(n - 1) + "y";
  };
  await same(() => [count(3), other(3)]);
});

test("functions share the variables that they assign, and every task starts afresh", async () => {
  const counter = (n = 0) => ({ next: () => ++n, read: () => n });
  const [a, b] = [counter(), counter()];
  const snapshot = await snap(() => [bump(), bump(), readCount(), a.next(), a.next(), a.read(), b.read(), b.next()]);
  for (let task = 0; task < 2; task++) assert.deepEqual((await runAll([snapshot])).value, [1, 2, 2, 1, 2, 2, 0, 1]);
  assert.deepEqual([moduleCount, a.read(), b.read()], [0, 0, 0]);
});

test("values are read when capture is called", async () => {
  const list = [1];
  let k = 1;
  const pending = snap(() => [k, list, basename("a/b")]);
  k = 2;
  list.push(2);
  assert.deepEqual((await runAll([await pending])).value, [1, [1], "b"]);
});

test("local modules travel with their present state", async () => {
  setFactor(5);
  const before = calls;
  assert.deepEqual(await run(() => [times(2), calls, helpers.scale(1), calls]), [10, before + 1, 5, before + 2]);
  await same(() => [Colour.Green, Colour[0], helpers.default("a"), helpers.Colour.Red]);
});

test("packages and built-in modules are imported", async () => {
  const { join } = path, holder = { parse: parseExpressionAt };
  const token = tokTypes.num;
  await same(() => [path.extname("a.b"), basename("a/b"), join("a", "b"), posix.sep, util.format("%d", 1)]);
  await same(() => [createHash("md5").update("a").digest("hex"), Buffer.from("a").toString("hex")]);
  await same(() => [holder.parse("1 + 2", 0, { ecmaVersion: 2020 }).type, Parser.name, token.label]);
  await same(() => fc.sample(fc.nat(), { seed: 1, numRuns: 2 }));
  await same(
    async () => [(await import("node:os")).EOL, (await import("./fixtures/closures/helpers.ts")).default("a")],
  );
  assert.equal(await run(basename, "a/b"), "b");
  const { bytes } = await snap(() => parseExpressionAt);
  assert.match(new TextDecoder().decode(bytes), /npm:acorn@8\.19\.2/);
});

test("the public API and shared variables travel by name", async () => {
  class Mine extends Engine.Base {}
  const level = Engine.Levels.DISK, mine = new Mine();
  const use = (K: typeof Engine) => () => [new K.Base().side(), mine.side(), mine instanceof K.Base, level.onDriver];
  assert.deepEqual(await run(use(Engine)), ["executor", "executor", true, false]);

  const variable = { [SHIP]: () => 7, big: Promise.resolve() };
  const snapshot = await snap(() => variable);
  assert.deepEqual(snapshot.shared, [variable]);
  assert.deepEqual((await runAll([snapshot])).value, { token: 7 });
});

test("classes keep their parents, statics and patches, and nothing runs twice", async () => {
  let made = 0;
  const key = "computed";
  class Shape {
    static id = ++made;
    static #secret = made * 10;
    static all: string[] = [];
    static {
      this.all.push("block");
    }
    static secret() {
      return Shape.#secret++;
    }
    constructor(public name: string) {}
    describe() {
      return this.name;
    }
  }
  const mixin = (Base: typeof Shape) =>
    class extends Base {
      mixed = true;
    };
  class Square extends mixin(Shape) {
    override describe() {
      return `${super.describe()} ${OFFSET}`;
    }
    [key]() {
      return made;
    }
  }
  class Counter {
    #n = OFFSET;
    next() {
      return ++this.#n;
    }
  }
  Object.assign(Shape.prototype, { patched: () => "patch" });
  const square = new Square("s") as Square & { patched(): string };
  const describe = square.describe.bind(square);
  const snapshot = await snap(() => {
    Shape.all.push("task");
    const { id, all } = Shape;
    return [id, all, Shape.secret(), describe(), square.computed(), square.patched(), new Counter().next(), square];
  });
  for (let task = 0; task < 2; task++) {
    assert.deepEqual((await runAll([snapshot])).value, [1, ["block", "task"], 10, "s 10", 1, "patch", 11, square]);
  }
  assert.ok(snapshot.classes.includes(Square) && snapshot.classes.includes(Shape));
});

test("constructor functions, error classes and properties of functions", async () => {
  function Old(this: { n: number }) {
    this.n = 1;
  }
  Old.prototype.twice = function () {
    return this.n * 2;
  };
  Old.version = 3;
  class Failure extends Error {
    override name = "Failure";
  }
  await same(() => [Reflect.construct(Old, []).twice(), Old.version, Old.name, String(new Failure("x"))]);
  assert.ok(await run(() => Reflect.construct(Old, [])) instanceof Old);
});

test("instanceof holds across snapshots, and methods see their own snapshot's values", async () => {
  let rate = 1;
  class Price {
    total() {
      return rate;
    }
  }
  const make = await snap(() => new Price());
  rate = 2;
  const check = await snap((
    price: Price,
  ) => [price instanceof Price, {} instanceof Price, price.total(), new Price().total()]);
  assert.deepEqual((await runAll([make, check])).value, [true, false, 1, 2]);
  assert.deepEqual(
    (await runAll([await snap((price: Price) => price instanceof Price && price.total())], new Price())).value,
    2,
  );
});

test("an arrow takes the members of `this` that it uses, without being run", async () => {
  let runs = 0;
  const note = () => ++runs;
  class Job {
    connection = Promise.resolve();
    factor = 3;
    #offset = 1;
    get double() {
      return this.factor * 2;
    }
    #shift(x: number) {
      return x + this.#offset;
    }
    apply(x: number) {
      return this.#shift(x * this.double);
    }
    start() {
      return run(([x]: number[]) => note() && this.apply(x) + this.#offset + this.factor, [2]);
    }
  }
  assert.equal(await new Job().start(), 17);
  assert.equal(runs, 0);

  class Tally {
    n = 0;
    add = () => ++this.n;
    whole() {
      return run(() => this);
    }
  }
  const tally = new Tally();
  assert.deepEqual(await run(() => [tally.add(), tally.n]), [1, 1]);
});

test("what leads to something unshippable is left behind if the function never touches it", async () => {
  const connection = Promise.resolve();
  const config = { connection, limit: 3 };
  class Model {
    #weight = 2;
    predict(x: number) {
      return x * this.#weight;
    }
  }
  class Trainer {
    rate = 5;
    async train() {
      await connection;
    }
    again() {
      return this.rate;
    }
  }
  const model = new Model(), trainer = new Trainer();
  await same(() => [config.limit, model.predict(2), trainer, trainer.again()]);
  await assert.rejects(snap(() => [trainer, trainer.train()]), /`connection`.*Promise/);
  await assert.rejects(run((name) => Reflect.get(trainer, name)(), "train"), /In the worker.*`connection`.*Promise/);
});

test("objects of the runtime are made again", async () => {
  const encoder = new TextEncoder(), decoder = new TextDecoder("latin1"), url = new URL("https://a.example/b?c=1");
  const money = new Intl.NumberFormat("de", { style: "currency", currency: "EUR" });
  const day = new Intl.DateTimeFormat("en-GB", { dateStyle: "long", timeZone: "UTC" });
  const collator = new Intl.Collator("sv", { numeric: true }), date = Temporal.PlainDate.from("2020-02-29");
  const owner = {}, weak = new WeakMap([[owner, "kept"]]), { env } = Deno, random = crypto;
  await same(
    () => [decoder.decode(encoder.encode("é")), url.searchParams.get("c"), money.format(1234.5), day.format(0)],
  );
  await same(
    () => [collator.compare("a10", "a9"), date.dayOfYear, weak.get(owner), env === Deno.env, random === crypto],
  );
  await same(() => [import.meta.url, import.meta.dirname]);
});

test("the user's globals and additions to built-ins are there during the task only", async () => {
  const global = globalThis as unknown as Record<string, number>;
  Object.assign(globalThis, { bareGlobal: 1, memberGlobal: 2 });
  Object.assign(Math, { triple: (x: number) => x * 3 });
  try {
    // @ts-ignore: they are not declared
    await same(() => [bareGlobal, globalThis.memberGlobal, Math.triple(2)]);
  } finally {
    delete global.bareGlobal, delete global.memberGlobal, Reflect.deleteProperty(Math, "triple");
  }
  assert.equal(await run(() => "memberGlobal" in globalThis), false);
});

test("released functions are used again with other data, and live ones never", async () => {
  const round = (centres: number[], step: number) => snap((x = 0) => x + centres[0] + step);
  const [first, second] = [await round([1], 1), await round([2], 2)];
  const a = await runAll([first]), b = await runAll([second]), both = await runAll([first, second]);
  assert.deepEqual([a.value, b.value, both.value], [2, 4, 6]);
  assert.deepEqual(b.identities, a.identities);
  assert.notEqual(both.identities[0], both.identities[1]);
});

test("what a task hangs on a function is gone in the next", async () => {
  function tally(): number {
    return (tally as { n?: number }).n = ((tally as { n?: number }).n ?? 0) + 1;
  }
  const snapshot = await snap(() => tally());
  assert.deepEqual([(await runAll([snapshot])).value, (await runAll([snapshot])).value], [1, 1]);
});

test("a long chain of helpers and many roots", async () => {
  let chain = (x: number) => x;
  for (let i = 0; i < 1000; i++) {
    const inner = chain;
    chain = (x) => inner(x) + 1;
  }
  const roots = [chain, { zero: 1 }, 5].map((value) => ({ value, site: "a.ts:1" }));
  assert.equal((await runAll([await capture(roots)], 0)).value, 1000);
});
