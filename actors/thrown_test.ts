import assert from "node:assert/strict";
import { deserialize, serialize } from "node:v8";
import { DamagedDataError } from "../core/errors.ts";
import { captureThrown, reviveThrown } from "./thrown.ts";

// deno-lint-ignore no-explicit-any
const carry = (value: unknown): any => reviveThrown(deserialize(serialize(captureThrown(value))));

Deno.test("errors keep their class, stack, causes and own properties", () => {
  const errors = [
    Object.assign(new RangeError("outer", { cause: new Deno.errors.NotFound("inner") }), {
      code: 7n,
      rows: [{ a: 1 }],
    }),
    new AggregateError([new TypeError("one"), 2], "several"),
    new DamagedDataError("damaged", { cause: undefined }),
  ];
  for (const error of errors) {
    assert.deepEqual(carry(error), error);
    assert.equal(carry(error).stack, error.stack);
  }
  const timeout = carry(new DOMException("late", "TimeoutError"));
  assert.deepEqual([timeout instanceof DOMException, timeout.name, timeout.message], [true, "TimeoutError", "late"]);
});

Deno.test("a user's class becomes its nearest built-in one, under its own name", () => {
  class ParseError extends SyntaxError {
    override name = "ParseError";
    retry = () => {};
  }
  const error = new ParseError("bad row");
  error.cause = error;
  const carried = carry(error);
  assert(carried instanceof SyntaxError);
  assert.deepEqual([carried.name, carried.cause, Reflect.get(carried, "retry")], [
    "ParseError",
    "ParseError: bad row",
    "[Function: retry]",
  ]);
});

Deno.test("any other value comes back as itself, or described", () => {
  for (const value of [undefined, null, 0, "text", { a: new Map([[1, 2]]) }]) assert.deepEqual(carry(value), value);
  assert.equal(carry(Symbol("odd")), "Symbol(odd)");
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  assert.match(carry(proxy), /could not be read/);
});
