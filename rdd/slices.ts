/** Where slice `index` of `slices` starts among `count` items. The product may not fit a number. */
export function sliceStart(index: number, slices: number, count: number): number {
  return Number(BigInt(index) * BigInt(count) / BigInt(slices));
}
