// Local files are read synchronously and remote ones are not. So that each format is written once, it is a generator
// that yields a promise where it would await one. Over local files it yields none, and is a plain iterable.

/** Work that gives out values of type `Out`, and may wait on promises in between. */
export type Steps<Out, Result = void> = Generator<Out | Promise<unknown>, Result, unknown>;

/** The `await` of {@linkcode Steps}: `const value = yield* wait(source)`. */
export function* wait<T>(value: T | Promise<T>): Steps<never, T> {
  return value instanceof Promise ? (yield value) as T : value;
}

/** Runs steps that may wait, giving out their values. */
export async function* settle<Out, Result>(steps: Steps<Out, Result>): AsyncGenerator<Out, Result> {
  try {
    let step = steps.next();
    while (!step.done) {
      if (step.value instanceof Promise) {
        step = await step.value.then((value) => steps.next(value), (error) => steps.throw(error));
      } else {
        yield step.value;
        step = steps.next();
      }
    }
    return step.value;
  } finally {
    steps.return(undefined as Result);
  }
}

/** Runs steps that give out nothing, for their result. */
export async function resultOf<Result>(steps: Steps<never, Result>): Promise<Result> {
  return (await settle(steps).next()).value;
}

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
