/**
 * How many frames a map task wrote for each partition. With it a reducer skips empty blocks, and notices one that
 * lost whole frames. Counts take as few bits as the largest needs, since the driver holds them for every map task.
 * @module
 */

/** Packs counts. The first byte is the bits that each takes. */
export function packCounts(counts: Int32Array): Uint8Array {
  const width = 32 - Math.clz32(counts.reduce((a, b) => a | b, 0));
  const packed = new Uint8Array(1 + Math.ceil(counts.length * width / 8));
  packed[0] = width;
  for (let bit = 0; bit < counts.length * width; bit++) {
    packed[1 + (bit >>> 3)] |= (counts[Math.floor(bit / width)] >>> bit % width & 1) << (bit & 7);
  }
  return packed;
}

/** One count of those packed. */
export function countAt(packed: Uint8Array, partition: number): number {
  const width = packed[0];
  let count = 0;
  for (let i = 0, bit = partition * width; i < width; i++, bit++) {
    count |= (packed[1 + (bit >>> 3)] >>> (bit & 7) & 1) << i;
  }
  return count;
}
