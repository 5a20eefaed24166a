import type { Partitioner } from "../../core/partitioner.ts";

/** Any value. As the bound of a type parameter, it makes TypeScript infer `[key, value]` as a pair, not an array. */
// deno-lint-ignore ban-types
export type Value = [Value, Value] | {} | null | undefined | void;

/** `T`, except that `[item]`, which {@link Value} has inferred as a tuple, starts an array, and `0 | 1` a count. */
export type Growable<T> = unknown extends T ? T
  : [T] extends [[infer Item]] ? Item[]
  : [T] extends [0 | 1] ? number
  : T;

/** `never`, unless {@link Growable} changes `T`. */
export type IfGrowable<T> = unknown extends T ? never : [T] extends [[unknown] | 0 | 1] ? unknown : never;

/** `T`. As a merge function's result, it makes TypeScript read `[sum, count]` as a tuple where `T` is one. */
export type Merged<T> = T | (NoInfer<T> & [never]);

/** A record with a key. */
export type Pair<K, V> = readonly [K, V];

/** A number of partitions to hash keys over, or a partitioner. */
export type Partitioning<K> = number | Partitioner<NoInfer<K>>;

/** What a function on whole partitions may give. */
export type Records<T> = Iterable<T> | AsyncIterable<T> | Promise<Iterable<T> | AsyncIterable<T>>;

/** A partition's records, computed as they are asked for. They can be iterated once. */
export type PartitionRecords<T> = IteratorObject<T, undefined, unknown>;
