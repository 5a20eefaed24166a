import assert from "node:assert/strict";
import { classIdOf, prototypeOf } from "./classes.ts";

Deno.test("a class's id is its name, with a suffix only for a second live class of that name", () => {
  const [first, second] = [1, 2].map(() => class Twin {}.prototype);
  assert.deepEqual([first, second, first].map(classIdOf), ["Twin", "Twin#2", "Twin"]);
  assert.equal(prototypeOf("Twin#2"), second);
  assert.throws(() => prototypeOf("Missing"), /class Missing, which this job does not know/);
});

Deno.test("only a class whose instances can be copied has an id", () => {
  class Hidden {
    #n = 1;
    get n() {
      return this.#n;
    }
  }
  class Heir extends Hidden {}
  class Address extends URL {}
  class Palette {
    static #made = 0;
    selector = "a.#fff";
    serial = Palette.#made++;
  }
  const ids = [Hidden, Heir, Address, TextEncoder, Palette].map((type) => classIdOf(type.prototype));
  assert.deepEqual(ids, [undefined, undefined, undefined, undefined, "Palette"]);
});
