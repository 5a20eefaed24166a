import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { promisify } from "node:util";
import { Parser } from "npm:acorn@8.19.2";
import { SHIP } from "../serde/closure/hooks.ts";
import { callSite } from "../serde/closure/stack.ts";
import * as helpers from "./fixtures/closures/helpers.ts";
import { run, snap, test } from "./fixtures/closures/remote.ts";

const lines = Deno.readTextFileSync(import.meta.filename!).split("\n");

/** The `file:line` of the line that ends with this comment. */
function marked(mark: string): string {
  return `closures_errors_test.ts:${lines.findIndex((line) => line.endsWith(`// ${mark}`)) + 1}`;
}

Parser.extend();

let total = 0;
const squares = new Map<number, number>();
function square(x: number): number {
  if (!squares.has(x)) squares.set(x, x * x);
  return squares.get(x)!;
}

test("a refusal names the operator, the variables, the line and the way out", async () => {
  const pending = Promise.resolve();
  const helper = (): unknown => [
    pending, // use
  ];
  await assert.rejects(snap(() => helper()), { // operator
    name: "KindlingError",
    message:
      `The function given at ${marked("operator")} uses \`helper\`, which uses \`pending\` (${marked("use")}), ` +
      "which can't be sent to executors: it is or holds a Promise. Await it first.",
  });
  assert.equal(callSite(), marked("site")); // site
});

test("what can't be shipped faithfully is refused", async () => {
  class Secret {
    #key = 1;
    reveal() {
      return this.#key;
    }
  }
  const key = "k";
  class Keyed {
    [key] = 1;
  }
  class Child extends Secret {
    override reveal() {
      return super.reveal();
    }
    arrow() {
      return () => super.reveal();
    }
  }
  const secret = new Secret(), hash = createHash("md5"), proxy = new Proxy({}, {}), iterator = [1].values();
  const shared = new Int32Array(new SharedArrayBuffer(4)),
    made = promisify(() => {}),
    controller = new AbortController();
  const rdd = {
    [SHIP]() {
      throw new Error("an RDD can't be used inside a task");
    },
  };
  const outerArguments = function () {
    return () => arguments;
  }();
  const cases: [unknown, RegExp][] = [
    [() => secret, /`secret`.*#key.*private key/],
    [() => hash, /`hash`.*inside the function/],
    [() => controller, /`controller`.*AbortController.*inside the function/],
    [() => helpers.unshippable, /`helpers`.*Promise/],
    [() => controller.signal, /`controller`/],
    [() => Parser, /`Parser.extend` stays on the driver/],
    [() => proxy, /`proxy`.*Proxy/],
    [() => iterator, /`iterator`.*Spread/],
    [() => shared, /`shared`.*SharedArrayBuffer/],
    [() => made, /`made`.*does not export/],
    [() => [rdd], /`rdd`.*an RDD can't be used inside a task/],
    [() => Object.keys(helpers), /`helpers`.*Promise/],
    [() => eval("key"), /eval/],
    [() => Keyed, /`Keyed`.*computed key/],
    [() => import.meta.resolve("./a"), /import\.meta\.resolve outside/],
    [Secret.prototype.reveal, /#private/],
    [Child.prototype.reveal, /super/],
    [new Child().arrow(), /super/],
    [outerArguments, /arguments/],
    [new Intl.Collator().compare, /method of its object/],
    [() => late, /`late`.*declaration has not run yet/],
  ];
  for (const [fn, message] of cases) await assert.rejects(snap(fn), message);
  const late = 1;
  assert.equal(await run(() => Parser.extend().name), "Parser");
});

test("counting in a captured variable is refused", async () => {
  let n = 0;
  const bump = () => n++;
  const message = /`(n|total)`.* and assigns it.*accumulator/;
  for (const fn of [() => n++, () => total++, () => void (total += 1), () => bump(), () => [total] = [1]]) {
    await assert.rejects(snap(fn, true), message);
  }
  await assert.rejects(snap((x: number) => (n++, x)), message);
  await assert.rejects(snap((x: number) => (total++, x)), message);
});

test("a foreach that fills captured data fails before it runs, or else at its end", async () => {
  const list: number[] = [], set = new Set(), counts: Record<string, number> = {}, state = { map: new Map() };
  const record = (x: number) => {
    state.map.set(x, (state.map.get(x) ?? 0) + 1);
  };
  const plain = [
    (x: number) => list.push(x),
    (x: number) => set.add(x),
    (x: number) => counts[x] = (counts[x] ?? 0) + 1,
    (x: number) => state.map.set(x, x),
    (x: number) => record(x),
  ];
  class Job {
    results: number[] = [];
    filler = (x: number) => this.results.push(x);
  }
  for (const fn of [...plain, new Job().filler]) await assert.rejects(snap(fn, true), /and changes it.*accumulator/);

  class Stats {
    static seen = 0;
    static note() {
      this.seen++;
    }
    sum = 0;
    add(x: number) {
      this.sum += x;
    }
  }
  const stats = new Stats(), append = (to: number[], x: number) => to.push(x);
  const hidden = [(x: number) => append(list, x), (x: number) => stats.add(x), () => Stats.note()];
  for (const fn of hidden) {
    await assert.rejects(run(fn, 1, true), /In the worker.*changed `(list|stats|Stats)`.*accumulator/);
  }
});

test("a foreach may use caches, seeds and lazily made things", async () => {
  let client: string[] | undefined, seed = 1;
  const send = (x: number) => {
    if (!client) client = [];
    client.push(String(x));
  };
  const random = () => (seed = seed * 48271 % 2147483647) / 2147483647;
  class Stemmer {
    cache = new Map<number, number>();
    stem(x: number) {
      return this.cache.getOrInsert(x, x);
    }
  }
  const stemmer = new Stemmer(), pattern = /1/g, table = [1, 2], accumulator = { [SHIP]: () => 0, add() {} };
  const result = await run(
    (x: number) => {
      const local = [];
      send(x);
      square(x);
      pattern.test("11");
      local.push(stemmer.stem(x), table[1], random() < 1);
      if (x < 0) accumulator.add();
      return local;
    },
    3,
    true,
  );
  assert.deepEqual(result, [3, 2, true]);
});

test("a stack points at the TypeScript that the user wrote", async () => {
  interface Padding {
    erased: true;
  }
  class Thrower {
    static padding?: Padding = { erased: true };
    go(x: number): void {
      helpers.fail(x); // method
    }
  }
  const failing = run((x: number) => {
    new Thrower().go(x); // lambda
  }, 1);
  await assert.rejects(failing, ({ message }: Error) => {
    const places = Array.from(message.matchAll(/\w+\.ts:\d+:\d+/g), ([place]) => place).slice(0, 3);
    assert.deepEqual(places, ["helpers.ts:30:9", `${marked("method")}:15`, `${marked("lambda")}:19`]);
    return true;
  });
  const lonely = (x: { a?: { b: 1 } }) => x.a!.b; // lonely
  await assert.rejects(run(lonely, {}), new RegExp(`${marked("lonely")}:`));
});
