/**
 * Local files are read synchronously and remote ones are not. So that each format is written once, it is a generator
 * that yields a promise where it would await one. Over local files it yields none, and is a plain iterable.
 * @module
 */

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
