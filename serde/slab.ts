const SLAB_BYTES = 8 * 1024;
const LARGEST_SHARED = SLAB_BYTES / 8;

let slab = new ArrayBuffer(0), used = 0;

/** A type of typed array. */
export interface LeafType<T> {
  new (buffer: ArrayBuffer, offset: number, length: number): T;
  readonly BYTES_PER_ELEMENT: number;
}

/** A new column of zeros. Small ones share a buffer, since a buffer costs ten times as much to make as a view. */
export function allocateLeaf<T>(Type: LeafType<T>, length: number): T {
  const bytes = length * Type.BYTES_PER_ELEMENT;
  if (bytes > LARGEST_SHARED) return new Type(new ArrayBuffer(bytes), 0, length);
  if (used + bytes > slab.byteLength) [slab, used] = [new ArrayBuffer(SLAB_BYTES), 0];
  const leaf = new Type(slab, used, length);
  used += bytes + 7 & ~7;
  return leaf;
}
