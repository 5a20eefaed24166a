/** Applies `work` to every item, a few at a time. After a failure it starts no more, and lets the others finish. */
export async function mapConcurrently<T, U>(items: T[], width: number, work: (item: T) => Promise<U>): Promise<U[]> {
  const results: U[] = [];
  const errors: unknown[] = [];
  let next = 0;
  const lane = async (): Promise<void> => {
    while (next < items.length && errors.length === 0) {
      const index = next++;
      await work(items[index]).then((result) => results[index] = result, (error) => errors.push(error));
    }
  };
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, lane));
  if (errors.length > 0) throw errors[0];
  return results;
}
