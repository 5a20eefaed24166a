import { KeyTable } from "./key_table.ts";

/** A `Map` that finds arrays, objects and dates by value. */
class ValueMap<K, V> extends Map<K, V> {
  /** The first object seen with each value stands for all that equal it. */
  readonly #objects = new KeyTable<K>((key) => key);

  override get(key: K): V | undefined {
    return super.get(this.#known(key));
  }

  override has(key: K): boolean {
    return super.has(this.#known(key));
  }

  override delete(key: K): boolean {
    return super.delete(this.#known(key));
  }

  override set(key: K, value: V): this {
    if (isObject(key)) this.#objects.intern(key);
    return super.set(this.#known(key), value);
  }

  #known(key: K): K {
    return isObject(key) ? this.#objects.keys[this.#objects.indexOf(key)] ?? key : key;
  }
}

function isObject(key: unknown): boolean {
  return typeof key === "object" && key !== null;
}

/** A `Map` of `entries` whose `get` and `has` go by value. Where the keys are primitives, that is a plain `Map`. */
export function mapByValue<K, V>(entries: readonly (readonly [K, V])[]): Map<K, V> {
  const map = entries.some((entry) => isObject(entry[0])) ? new ValueMap<K, V>() : new Map<K, V>();
  for (const entry of entries) map.set(entry[0], entry[1]);
  return map;
}

/** The entries of a map made by {@link mapByValue} that a plain `Map` can't stand for, or else undefined. */
export function entriesByValue(value: unknown): [unknown, unknown][] | undefined {
  return value instanceof ValueMap ? [...value] : undefined;
}
