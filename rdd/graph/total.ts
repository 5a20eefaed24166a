import { copyValue } from "../../serde/copy.ts";

/**
 * An accumulator's value on the driver. Updates show at once, but until their action ends they can be replaced:
 * a partition that is computed again may hold other records than the one that was lost.
 */
export class Total<T = unknown> {
  #value: T;
  /** While any action is open: the value without their updates. */
  #settled!: T;
  /** Each open action's updates, by the partition that made them. */
  readonly #open = new Map<object, Map<string, T>>();
  #stale = false;

  constructor(zero: T, private readonly merge: (total: T, update: T) => T) {
    this.#value = zero;
  }

  /** The zero, merged with every update that stands. */
  get value(): T {
    if (this.#stale) {
      const updates = this.#open.values().flatMap((own) => own.values());
      this.#value = updates.reduce(this.#merged, copyValue(this.#settled));
      this.#stale = false;
    }
    return this.#value;
  }

  /** Merges in an update for good. */
  add(update: T): void {
    this.#value = this.#merged(this.#value, update);
    if (this.#open.size > 0) this.#settled = this.#merged(this.#settled, update);
  }

  /** Merges in a partition's update. Any earlier one must have been withdrawn. */
  report(action: object, partition: string, update: T): void {
    if (this.#open.size === 0) this.#settled = copyValue(this.#value);
    this.#value = this.#merged(this.#value, update);
    this.#open.getOrInsertComputed(action, () => new Map()).set(partition, update);
  }

  /** Takes back a partition's update, if it made one. */
  withdraw(action: object, partition: string): void {
    if (this.#open.get(action)?.delete(partition)) this.#stale = true;
  }

  /** Makes an action's updates final. */
  settle(action: object): void {
    const { value } = this, updates = this.#open.get(action)?.values().toArray() ?? [];
    this.#open.delete(action);
    this.#settled = this.#open.size > 0 ? updates.reduce(this.#merged, this.#settled) : value;
  }

  /** The merge function may change or keep either argument. */
  readonly #merged = (total: T, update: T): T => this.merge(total, copyValue(update));
}
