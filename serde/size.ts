const SAMPLED_ITEMS = 8;
const MAX_DEPTH = 6;

/** About the heap that a live value takes, with its pointer. Large collections are judged by a few items. */
export function estimateSize(value: unknown, depth = 0): number {
  if (typeof value === "string") return 32 + value.length;
  if (typeof value !== "object" || value === null) return Number.isInteger(value) ? 8 : 24;
  if (ArrayBuffer.isView(value)) return 200 + value.byteLength;
  if (depth > MAX_DEPTH) return 64;
  if (value instanceof Map || value instanceof Set) {
    return 200 + value.size * (24 + meanSize(value[Symbol.iterator]().take(SAMPLED_ITEMS).toArray(), depth));
  }
  const items = Array.isArray(value) ? value : Object.values(value);
  // Arrays that grew by `push` have spare room.
  return 64 + items.length * (4 + meanSize(items, depth));
}

function meanSize(items: unknown[], depth: number): number {
  const count = Math.min(items.length, depth < 2 ? 4 * SAMPLED_ITEMS : SAMPLED_ITEMS);
  let total = 0;
  for (let i = 0; i < count; i++) total += estimateSize(items[Math.floor(i * items.length / count)], depth + 1);
  return count === 0 ? 0 : total / count;
}
