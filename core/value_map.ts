import { KeyTable } from "./key_table.ts";

/** The first object seen with each value, which stands for all that equal it. */
class Index {
  readonly #table = new KeyTable();
  readonly #objects: unknown[] = [];

  add(key: unknown): void {
    if (this.#table.intern(key) < 0) this.#objects.push(key);
  }

  find(key: unknown): unknown {
    return this.#objects[this.#table.indexOf(key)];
  }
}

const indexes = new WeakMap<Map<unknown, unknown>, Index>();

/** A `Map` that finds arrays, objects and dates by value. It has no state but its entries, so a copy works too. */
export class ValueMap<K, V> extends Map<K, V> {
  override get(key: K): V | undefined {
    return super.get(known(this, key));
  }

  override has(key: K): boolean {
    return super.has(known(this, key));
  }

  override delete(key: K): boolean {
    return super.delete(known(this, key));
  }

  override set(key: K, value: V): this {
    if (isObject(key)) indexOf(this).add(key);
    return super.set(known(this, key), value);
  }

  override getOrInsert(key: K, value: V): V {
    return this.getOrInsertComputed(key, () => value);
  }

  override getOrInsertComputed(key: K, make: (key: K) => V): V {
    if (!this.has(key)) this.set(key, make(key));
    return this.get(key)!;
  }
}

function indexOf(map: Map<unknown, unknown>): Index {
  return indexes.getOrInsertComputed(map, () => {
    const index = new Index();
    for (const key of map.keys()) if (isObject(key)) index.add(key);
    return index;
  });
}

function known<K>(map: Map<K, unknown>, key: K): K {
  return isObject(key) ? indexOf(map).find(key) as K ?? key : key;
}

function isObject(key: unknown): boolean {
  return typeof key === "object" && key !== null;
}

/** A `Map` of `entries` whose `get` and `has` go by value. Where the keys are primitives, that is a plain `Map`. */
export function mapByValue<K, V>(entries: readonly (readonly [K, V])[]): Map<K, V> {
  return entries.some((entry) => isObject(entry[0])) ? new ValueMap(entries) : new Map(entries);
}
