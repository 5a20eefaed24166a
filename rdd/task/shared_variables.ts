/**
 * Broadcasts and accumulators, as tasks see them.
 * @module
 */
import { describe } from "../../core/describe.ts";
import { KindlingError } from "../../core/errors.ts";
import type { HostEnvironment } from "../../core/execution.ts";
import { copyValue } from "../../serde/copy.ts";
import { decodeGraph, encodeGraph } from "../../serde/graph.ts";
import { TYPED_ARRAYS } from "../../serde/shape.ts";
import type { SharedToken } from "../plan.ts";
import type { Callable } from "./loop.ts";

/** The value in a broadcast's bytes. A typed array is a view on them. */
export function decodeBroadcast(bytes: Uint8Array, view: string | undefined): unknown {
  if (view === undefined) return decodeGraph(bytes);
  const Type = TYPED_ARRAYS[view as "Uint8Array"];
  return new Type(bytes.buffer as ArrayBuffer, bytes.byteOffset, bytes.length / Type.BYTES_PER_ELEMENT);
}

/** What an executor has made from the driver's payloads. Each is made once, and kept until it is released. */
export class ExecutorPayloads {
  readonly #made = new Map<number, unknown>();

  constructor(private readonly environment: HostEnvironment) {}

  /** What `make` gives for a payload's bytes. */
  async decoded<T>(id: number, make: (bytes: Uint8Array) => T): Promise<T> {
    if (!this.#made.has(id)) this.#made.set(id, make(await this.environment.payload(id, true)));
    return this.#made.get(id) as T;
  }

  /** A broadcast's handle. */
  async broadcast({ id, view }: SharedToken & { kind: "broadcast" }): Promise<{ id: number; value: unknown }> {
    let fetched = false;
    try {
      return await this.decoded(
        id,
        (bytes) => (fetched = true, Object.freeze({ id, value: decodeBroadcast(bytes, view) })),
      );
    } catch (cause) {
      throw fetched ? cause : new KindlingError(destroyedMessage(id), { cause });
    }
  }

  /** Forgets what was made from these payloads. */
  release(ids: readonly number[]): void {
    for (const id of ids) this.#made.delete(id);
  }
}

/** The error for using a broadcast after `destroy()`. */
export function destroyedMessage(id: number): string {
  return `Broadcast ${id} was used after destroy(). Call unpersist() instead if an RDD may need it again.`;
}

/** What accumulators do when no merge function is given. */
export function sum(a: unknown, b: unknown): unknown {
  return (a as number) + (b as number);
}

/** What kind of value an accumulator's zero or update is. */
export function typeOf(value: unknown): string {
  if (typeof value !== "object") return typeof value;
  return [Array, Set, Map].find((type) => value instanceof type)?.name ?? "object";
}

/** Gives `update` if it has the `type` that its accumulator needs, if any. */
export function checkUpdate<T>(update: T, type: string | undefined): T {
  if (type === undefined || typeOf(update) === type) return update;
  throw new TypeError(
    `An accumulator's update must have the type of its zero, ${type}, but is ${describe(update)}. ` +
      "To collect items, add a collection of one, as in add([item]).",
  );
}

/** One attempt's accumulator updates. Each starts from its first update, so the starting value counts once. */
export class Ledger {
  #totals = new Map<number, unknown>();

  /** The handle that the user's functions get. */
  accumulator({ id, type }: SharedToken & { kind: "accumulator" }, merge: Callable = sum): object {
    const add = (update: unknown): void => {
      const totals = this.#totals, total = totals.get(id), copy = copyValue(checkUpdate(update, type));
      totals.set(id, total === undefined && !totals.has(id) ? copy : merge(total, copy));
    };
    return {
      id,
      add,
      record: add,
      get value(): never {
        throw new KindlingError(
          "An accumulator's value can't be read in a task. Read it on the driver, after the action.",
        );
      },
    };
  }

  /** The updates so far, encoded; undefined if there are none. */
  encode(): Uint8Array | undefined {
    return this.#totals.size > 0 ? encodeGraph([...this.#totals]) : undefined;
  }

  /** Runs `work`, and gives its updates instead of keeping them. */
  async apart(work: () => Promise<void>): Promise<Uint8Array | undefined> {
    const outer = this.#totals;
    this.#totals = new Map();
    try {
      await work();
      return this.encode();
    } finally {
      this.#totals = outer;
    }
  }
}
