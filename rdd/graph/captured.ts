import { Buffer } from "node:buffer";
import { checkArgument } from "../../core/arguments.ts";
import { KindlingError } from "../../core/errors.ts";
import { capture } from "../../serde/closure/capture.ts";
import { callSite } from "../../serde/closure/stack.ts";
import type { Shipped, Snapshot } from "../plan.ts";
import type { Engine } from "./engine.ts";

/** A broadcast or an accumulator, as what captured it sees it. */
export interface SharedParts {
  /** Its id means something to this context alone. */
  readonly engine: Engine;
  /** The classes of instances that it holds. */
  readonly classes?: readonly object[];
  /** An accumulator's id and merge function. */
  readonly merge?: readonly [id: number, fn: Captured];
}

/** What each broadcast and accumulator brings along. */
export const sharedParts: WeakMap<object, SharedParts> = new WeakMap();

let nextSnapshotId = 0;

/** A user's function or value in a plan. It is read once, and cloning it gives only its {@link Shipped} fields. */
export class Captured implements Shipped {
  snapshot: Snapshot | undefined;
  index = 0;
  readonly #root: { value: unknown; site: string; effectsOnly?: boolean };
  #reading: Promise<void> | undefined;
  #classes: readonly object[] = [];
  /** Broadcasts are released once they are unreachable, so whatever may still use them holds them. */
  #shared: readonly object[] = [];

  /** With `effectsOnly`, filling a captured collection is refused, as that could be the function's only purpose. */
  constructor(value: unknown, site: string = callSite(), effectsOnly = false) {
    this.#root = { value, site, effectsOnly };
  }

  /** The classes that it uses, once it is read. */
  get classes(): readonly object[] {
    return this.#classes;
  }

  /** Throws if it uses a broadcast or an accumulator of another context than `engine`'s. */
  checkOwner(engine: Engine): void {
    if (this.#shared.every((variable) => sharedParts.get(variable)!.engine === engine)) return;
    throw new KindlingError(
      `The function given at ${this.#root.site} uses a broadcast or an accumulator of another SparkContext. ` +
        "Make it from the context that runs the job.",
    );
  }

  /** Whether what it captures has changed since it was read, which must have been on its own. */
  async hasChanged(): Promise<boolean> {
    if (!this.snapshot) return false;
    const now = await capture([this.#root]).catch(() => undefined);
    return now === undefined || Buffer.compare(now.bytes, this.snapshot.bytes) !== 0;
  }

  /** Reads those that are still unread into one snapshot, before it returns. */
  static read(all: readonly Captured[]): Promise<unknown> {
    const unread = [...new Set(all)].filter((captured) => !captured.#reading);
    if (unread.length > 0) {
      const reading = Captured.#readTogether(unread);
      for (const captured of unread) captured.#reading = reading;
      reading.catch(() => unread.forEach((captured) => captured.#reading = undefined));
    }
    return Promise.all(new Set(all.map((captured) => captured.#reading)));
  }

  static async #readTogether(unread: Captured[]): Promise<void> {
    const { bytes, shared, classes } = await capture(unread.map((captured) => captured.#root));
    const parts = shared.map((variable) => sharedParts.get(variable)!);
    const merges = new Map(parts.flatMap(({ merge }) => merge ? [merge] : []));
    for (const merge of merges.values()) await Captured.read([merge]);
    const snapshot: Snapshot = { id: nextSnapshotId++, bytes, merges };
    const used = [...classes, ...parts.flatMap((part) => [...part.classes ?? [], ...part.merge?.[1].classes ?? []])];
    unread.forEach((captured, index) => {
      Object.assign(captured, { snapshot, index });
      captured.#classes = used;
      captured.#shared = [...captured.#shared, ...shared];
    });
  }
}

function isAsync(fn: unknown): boolean {
  return /^\[object Async/.test(Object.prototype.toString.call(fn));
}

/** A function given to an operator that waits for it if it is async. */
export function anyFunction(operator: string, fn: unknown, site: string = callSite(), effectsOnly = false): Captured {
  checkArgument(typeof fn === "function", `${operator}: the argument`, "a function", fn);
  return new Captured(fn, site, effectsOnly);
}

/** A function given to an operator that can't wait for it. */
export function syncFunction(operator: string, fn: unknown, site: string = callSite()): Captured {
  if (isAsync(fn)) {
    throw new TypeError(
      `${operator} can't wait for an async function. Do the async work first, in mapAsync or mapPartitions.`,
    );
  }
  return anyFunction(operator, fn, site);
}

/**
 * A function that is called with one argument. An arrow written in place with two counts on an index, as arrays give,
 * or on a pair's parts. A helper may well have an optional second parameter, and so may a package's nameless export.
 */
export function unaryFunction(operator: string, fn: unknown, wrap = syncFunction): Captured {
  const isInline = typeof fn === "function" && fn.name === "" && /^(async\s*)?\((?![^)]*,\s*(_|opt))/.test(String(fn));
  if (isInline && fn.length > 1) {
    throw new TypeError(
      `${operator} calls its function with one argument, but it takes ${fn.length}. ` +
        "Take a pair apart with ([key, value]) => …, and number the records with zipWithIndex.",
    );
  }
  return wrap(operator, fn);
}

/** A function that gives what records are ordered by. A comparator in its place would give every record NaN. */
export function keyFunction(operator: string, fn: unknown): Captured {
  if (typeof fn === "function" && fn.length === 2 && fn !== parseInt) {
    throw new TypeError(
      `${operator} takes a function from one record to its key, such as (row) => row.price, not a comparator.`,
    );
  }
  return syncFunction(operator, fn);
}

/** The captured values in an op, an action or an aggregator. */
export function capturedIn(part: object): Captured[] {
  return Object.entries(part).flatMap(([name, field]): Captured[] => {
    if (field instanceof Captured) return [field];
    const isNested = name === "args" || name === "action" || field?.builtin !== undefined;
    return isNested ? capturedIn(field) : [];
  });
}
