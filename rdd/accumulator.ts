import { checkArgument } from "../core/arguments.ts";
import { collectClasses } from "../serde/classes.ts";
import { SHIP } from "../serde/closure/hooks.ts";
import { copyValue } from "../serde/copy.ts";
import { sharedParts, syncFunction } from "./graph/captured.ts";
import type { Engine } from "./graph/engine.ts";
import { Total } from "./graph/total.ts";
import type { SharedToken } from "./plan.ts";
import { checkUpdate, sum, typeOf } from "./task/shared_variables.ts";

/** A total that tasks add to and the driver reads. A task's updates count once, however often it is retried. */
export interface Accumulator<T> {
  /** Its id in the context. */
  readonly id: number;
  /** The starting value merged with every update so far. Only the driver can read it. */
  readonly value: T;
  /** Merges in an update, which has the type of the total. */
  add(update: T): void;
}

/** An accumulator on the driver. */
export class DriverAccumulator<T> implements Accumulator<T> {
  readonly id: number;
  readonly add: (update: T) => void = adderOf(this);
  readonly #engine: Engine;
  readonly #type: string | undefined;
  #total!: Total<T>;

  constructor(engine: Engine, zero: T, merge?: (total: T, update: T) => T) {
    const type = typeOf(zero), addable = ["number", "bigint", "string"].includes(type);
    checkArgument(addable || merge !== undefined, "accumulator: without a merge function, the zero", "a number", zero);
    this.#engine = engine;
    this.id = engine.nextId();
    const classes = collectClasses(() => this.#total = new Total(copyValue(zero), merge ?? sum as () => T));
    sharedParts.set(this, { engine, classes, merge: merge && [this.id, syncFunction("accumulator", merge)] });
    // A task merges updates with each other, so a lone item can't stand for a collection.
    this.#type = !merge || ["Array", "Set", "Map"].includes(type) ? type : undefined;
    engine.accumulators.set(this.id, new WeakRef(this.#total as Total));
    engine.cleaner.whenUnreachable(this, forgetter(engine, this.id));
  }

  get value(): T {
    return this.#total.value;
  }

  /** What `add` does. A task's handle has this too. */
  record(update: T): void {
    this.#total.add(checkUpdate(update, this.#type));
  }

  [SHIP](): SharedToken {
    this.#engine.checkRunning();
    return { kind: "accumulator", id: this.id, type: this.#type };
  }
}

/** It captures the accumulator alone, so it can itself be given to an operator: `foreach(total.add)`. */
function adderOf<T>(accumulator: DriverAccumulator<T>): (update: T) => void {
  return (update) => accumulator.record(update);
}

function forgetter(engine: Engine, id: number): () => void {
  return () => void engine.accumulators.delete(id);
}
