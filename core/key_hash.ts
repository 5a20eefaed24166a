import { KindlingError } from "./errors.ts";
import { Kind, kindOf } from "./key_order.ts";

const MAX_DEPTH = 200;
const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);

/** A 32-bit hash that equal keys share, in any process. A 32-bit integer is its own hash. */
export function hashKey(key: unknown): number {
  if (typeof key === "number") return (key | 0) === key ? key | 0 : hashNumber(key);
  return typeof key === "string" ? hashString(key) : hashOther(key, 0);
}

/** Spreads every bit of `hash` over all 32, one to one. */
export function mixHash(hash: number): number {
  hash = Math.imul(hash ^ hash >>> 16, 0x85ebca6b);
  hash = Math.imul(hash ^ hash >>> 13, 0xc2b2ae35);
  return hash ^ hash >>> 16;
}

function hashNumber(key: number): number {
  if (key >>> 0 === key || key !== key) return key | 0;
  float[0] = key;
  return mixHash(floatWords[0] ^ mixHash(floatWords[1]));
}

function hashString(key: string): number {
  let hash = 0x2545f491;
  for (let i = 0; i < key.length; i++) hash = Math.imul(hash ^ key.charCodeAt(i), 0x01000193);
  return mixHash(hash);
}

function hashPart(key: unknown, depth: number): number {
  return typeof key === "object" ? hashOther(key, depth + 1) : hashKey(key);
}

function hashOther(key: unknown, depth: number): number {
  if (depth > MAX_DEPTH) throw new KindlingError(`A key contains itself, or is nested over ${MAX_DEPTH} deep.`);
  const kind = kindOf(key);
  let hash = kind;
  switch (kind) {
    case Kind.array:
    case Kind.typedArray: {
      const items = key as ArrayLike<unknown>;
      for (let i = 0; i < items.length; i++) hash = mixHash(hash) + hashPart(items[i], depth) | 0;
      break;
    }
    // Sums, so that the order of fields and items doesn't matter.
    case Kind.object:
      for (const name of Object.keys(key as object)) {
        hash = hash + mixHash(hashString(name) + hashPart((key as Record<string, unknown>)[name], depth) | 0) | 0;
      }
      break;
    case Kind.map:
    case Kind.set:
      for (const item of key as Iterable<unknown>) hash = hash + mixHash(hashPart(item, depth)) | 0;
      break;
    case Kind.date:
      hash = hashNumber((key as Date).getTime());
      break;
    default:
      hash = hashString(String(key));
  }
  return mixHash(hash);
}
