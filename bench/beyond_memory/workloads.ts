/**
 * Wide operators over records of 100 bytes. A value follows from its key, so each answer is checked as it streams by.
 * @module
 */
import assert from "node:assert/strict";
import { hashKey, mixHash } from "../../core/key_hash.ts";
import type { RDD, SparkContext } from "../../mod.ts";

const [KEY_BYTES, VALUE_BYTES] = [10, 90];
/** The size of a record's key and value. */
export const RECORD_BYTES: number = KEY_BYTES + VALUE_BYTES;
const GROUP_SIZE = 10;
const TEXT = Array.from({ length: 1024 }, (_, i) => mixHash(i).toString(36)).join("");

/** Distinct ids give distinct keys, in no order. */
function keyOf(id: number): string {
  const bits = mixHash(id);
  return (bits >>> 16).toString(36).padStart(KEY_BYTES / 2, "-") + (bits & 0xffff).toString(36).padEnd(KEY_BYTES / 2);
}

function valueOf(key: string): string {
  const start = hashKey(key) & 4095;
  return TEXT.substring(start, start + VALUE_BYTES);
}

/** `count` records, whose keys repeat after `keys`. */
function records(sc: SparkContext, count: number, keys = count): RDD<[string, string]> {
  return sc.range(0, count).map((id) => keyOf(id % keys)).map((key) => [key, valueOf(key)]);
}

/** What a partition of an answer holds. */
interface Digest {
  count: number;
  /** The sum of the keys' hashes. */
  checksum: number;
  wrongValues: number;
  descents: number;
  first?: string;
  last?: string;
}

function digests<V>(answer: RDD<[string, V]>, isRight: (value: V, expected: string) => boolean): Promise<Digest[]> {
  return answer.mapPartitions((pairs) => {
    const digest: Digest = { count: 0, checksum: 0, wrongValues: 0, descents: 0 };
    for (const [key, value] of pairs) {
      digest.count++;
      digest.checksum = digest.checksum + hashKey(key) | 0;
      if (!isRight(value, valueOf(key))) digest.wrongValues++;
      if (key < (digest.last ?? "")) digest.descents++;
      digest.first ??= key;
      digest.last = key;
    }
    return [digest];
  }).collect();
}

/** Throws unless the partitions hold each of the first `keys` keys once, with the right value. */
async function checkKeys(sc: SparkContext, parts: Digest[], keys: number): Promise<void> {
  const total = (name: "count" | "checksum" | "wrongValues"): number => parts.reduce((sum, p) => sum + p[name], 0);
  const checksum = await sc.range(0, keys).map((id) => hashKey(keyOf(id))).fold(0, (a, b) => a + b | 0);
  assert.deepEqual([total("count"), total("checksum") | 0, total("wrongValues")], [keys, checksum, 0]);
}

/** Runs a job over `count` records, and gives a function that throws if the answer was wrong. */
export type Workload = (sc: SparkContext, count: number) => Promise<() => Promise<void> | void>;

/** The workloads, by name. */
export const WORKLOADS: Record<string, Workload> = {
  async sortByKey(sc, count) {
    const parts = await digests(records(sc, count).sortByKey(), (value, expected) => value === expected);
    return () => {
      assert(parts.every((part, i) => part.descents === 0 && (i === 0 || parts[i - 1].last! < part.first!)));
      return checkKeys(sc, parts, count);
    };
  },

  async groupByKey(sc, count) {
    const keys = Math.ceil(count / GROUP_SIZE);
    const parts = await digests(
      records(sc, keys * GROUP_SIZE, keys).groupByKey(),
      (group, expected) => group.length === GROUP_SIZE && group.every((value) => value === expected),
    );
    return () => checkKeys(sc, parts, keys);
  },

  async reduceByKey(sc, count) {
    const parts = await digests(records(sc, count).reduceByKey((a, b) => a + b), (sum, expected) => sum === expected);
    return () => checkKeys(sc, parts, count);
  },

  async join(sc, count) {
    const keys = Math.ceil(count / 2);
    const parts = await digests(
      records(sc, keys).join(records(sc, keys)),
      ([left, right], expected) => left === expected && right === expected,
    );
    return () => checkKeys(sc, parts, keys);
  },

  /** Every key twice, in one partition. */
  async onePartition(sc, keys) {
    const counts = sc.range(0, 2 * keys).map((n) => [n % keys, 1]).reduceByKey((a, b) => a + b, 1);
    const sum = await counts.map(([key, count]) => count === 2 ? key + 1 : NaN).sum();
    return () => assert.equal(sum, keys * (keys + 1) / 2);
  },
};
