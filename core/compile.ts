let compiled = 0;

/**
 * Runs `body` as a function of the names in `scope`, and gives what it returns.
 * The body is made of fixed fragments; anything that comes from a user goes in `scope`, or is quoted as JSON.
 */
export function compile<T>(label: string, scope: Record<string, unknown>, body: string): T {
  // V8 shares type feedback between identical sources, which makes the second user of a loop slow.
  const source = `"use strict";\n${body}\n//# sourceURL=kindling:${label}-${compiled++}`;
  return new Function(...Object.keys(scope), source)(...Object.values(scope));
}

const MAX_RECENT = 512;

/** Keeps the generated code that was used most recently, so that it stays optimised. */
export class Recent<T> {
  readonly #byKey = new Map<string, T>();
  #lastKey: string | undefined;
  #last!: T;

  /** What is kept under `key`, or else what `make` gives. */
  get(key: string, make: () => T): T {
    if (key === this.#lastKey) return this.#last;
    const value = this.#last = this.#byKey.get(key) ?? make();
    this.#lastKey = key;
    this.#byKey.delete(key);
    this.#byKey.set(key, value);
    if (this.#byKey.size > MAX_RECENT) this.#byKey.delete(this.#byKey.keys().next().value!);
    return value;
  }
}
