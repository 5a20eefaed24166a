/**
 * Generated code for objects with known fields. Named loads and stores of its own keep V8's caches to one hidden
 * class, where shared code would look up every field of every record.
 * @module
 */
import { compile } from "../core/compile.ts";
import { adoptions, prototypeOf } from "./classes.ts";

/** A field's name as it may stand in an object literal or between brackets. It stays text, whatever it holds. */
export function quoted(key: string): string {
  return JSON.stringify(String(key));
}

/** An object literal with these fields, whose values are code. */
export function objectLiteral(keys: readonly string[], values: readonly string[]): string {
  // Only in brackets is `__proto__` a field like any other.
  return `{ ${keys.map((key, n) => `${key === "__proto__" ? `["__proto__"]` : quoted(key)}: ${values[n]}`)} }`;
}

/** Code that returns `otherwise` unless `object` has the prototype `prototype` and just these keys, in order. */
export function fieldsGuard(object: string, prototype: string, keys: readonly string[], otherwise: string): string {
  // Any named load tells V8 the hidden class, from which it knows the prototype without a call.
  return `${object}.constructor;
    if (Object.getPrototypeOf(${object}) !== ${prototype}) return ${otherwise};
    { let count = 0;
      for (const key in ${object}) {
        if (!Object.prototype.hasOwnProperty.call(${object}, key)) break;
        switch (count++) { ${
    keys.map((key, n) => `case ${n}: if (key === ${quoted(key)}) continue; break;`).join(" ")
  } }
        return ${otherwise};
      }
      if (count !== ${keys.length}) return ${otherwise}; }`;
}

type Constructor = new (...values: unknown[]) => object;

/** Gives a function that gives a constructor: it makes an instance of the class from its fields' values. */
export function instanceMaker(classId: string, keys: readonly string[]): () => Constructor {
  let made: Constructor | undefined, checkedAt = -1;
  return () => {
    if (checkedAt === adoptions()) return made!;
    const prototype = prototypeOf(classId);
    if (made?.prototype !== prototype) {
      const stores = keys.map((key, n) => `this[${quoted(key)}] = v${n};`).join(" ");
      made = compile<Constructor>("instance", {}, `return function (${keys.map((_, n) => `v${n}`)}) { ${stores} };`);
      made.prototype = prototype;
    }
    checkedAt = adoptions();
    return made!;
  };
}
