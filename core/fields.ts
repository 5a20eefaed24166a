/**
 * Generated code for objects with known fields. Named loads and stores of its own keep V8's caches to one hidden
 * class, where shared code would look up every field of every record.
 * @module
 */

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

/** Assigns a property, even one named `__proto__`. */
export function setOwn(target: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== "__proto__") target[key] = value;
  else Object.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true });
}
