import { KindlingError } from "../core/errors.ts";
import { SHIP } from "../serde/closure/hooks.ts";
import { RddSaving } from "./api/saving.ts";

/**
 * A resilient distributed dataset: records in partitions, and the recipe to compute them again.
 * Transformations are lazy and give a new RDD. Actions run jobs and give promises.
 * Its members come from a chain of classes, one for each family of operators.
 */
export class RDD<T> extends RddSaving<T> {
  /** Shows the RDD in `console.log`. */
  [Symbol.for("Deno.customInspect")](): string {
    return this.toString();
  }
}

Object.defineProperty(RDD.prototype, SHIP, {
  value(): never {
    throw new KindlingError(
      "an RDD can't be used inside a task. Use a join, or collect it first and capture or broadcast the result",
    );
  },
});

// Left out of the type, so that TypeScript refuses such code. Without it `Array.from(rdd)` would give an empty array.
Object.defineProperty(RDD.prototype, Symbol.iterator, {
  value(): never {
    throw new TypeError("An RDD's records come from a job. Use `await rdd.collect()` or `for await (… of rdd)`.");
  },
});
