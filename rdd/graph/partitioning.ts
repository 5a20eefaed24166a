/**
 * Choosing partitioners, comparing them, and telling executors about them.
 * @module
 */
import { Buffer } from "node:buffer";
import { checkArgument, checkPartitions } from "../../core/arguments.ts";
import { KindlingError } from "../../core/errors.ts";
import { HashPartitioner, isPlainHash, Partitioner, placeByInt, placeByUser } from "../../core/partitioner.ts";
import type { Placement } from "../plan.ts";
import type { ActionRun } from "./action_run.ts";
import { Captured, capturedIn } from "./captured.ts";
import type { RddNode } from "./node.ts";

type AnyPartitioner = Partitioner<never>;

/** What a partitioner must learn from RDDs before it can place keys. */
export interface Pending {
  readonly needs: readonly RddNode[];
  /** Fixes its number of partitions. Present only while that is unknown. */
  count?(): void;
  /** Looks at the keys, and calls {@link settlePartitioner}. */
  sample?(run: ActionRun): Promise<void>;
}

/** The partitioners that are waiting for an action. */
export const pendingPartitioners: WeakMap<AnyPartitioner, Pending> = new WeakMap();

const placements = new WeakMap<AnyPartitioner, Placement>();

/** Marks a partitioner as no longer waiting, and says how executors are to place keys for it. */
export function settlePartitioner(partitioner: AnyPartitioner, placement: Placement): void {
  pendingPartitioners.delete(partitioner);
  placements.set(partitioner, placement);
}

/** How executors place keys. A user's code is read once a partitioner, so that keys never move. */
export function placementOf(partitioner: AnyPartitioner): Placement | undefined {
  if (!placements.has(partitioner) && !pendingPartitioners.has(partitioner)) {
    const custom = (): Placement => ({ kind: "custom", partitioner: new Captured(partitioner) });
    placements.set(partitioner, isPlainHash(partitioner) ? { kind: "hash" } : custom());
  }
  return placements.get(partitioner);
}

/** Its number of partitions, or NaN if that waits for an action. */
export function countOf(partitioner: AnyPartitioner): number {
  return pendingPartitioners.get(partitioner)?.count ? NaN : partitioner.numPartitions;
}

/** Whether both are known to place every key alike. */
export function placesAlike(a: AnyPartitioner | undefined, b: AnyPartitioner): boolean {
  return a === b || (a !== undefined && countOf(a) === countOf(b) && a.equals(b));
}

/** Makes `partitioner` wait for `pending`, and for its number of partitions if `count` can't give that yet. */
export function postpone(partitioner: AnyPartitioner, pending: Pending, count: () => number): void {
  if (Number.isNaN(count())) {
    Object.defineProperty(partitioner, "numPartitions", { get: uncounted });
    pending.count = () => {
      Object.defineProperty(partitioner, "numPartitions", { value: count() });
      pending.count = undefined;
      if (!pending.sample) pendingPartitioners.delete(partitioner);
    };
  }
  if (pending.count || pending.sample) pendingPartitioners.set(partitioner, pending);
}

function uncounted(): never {
  throw new KindlingError(
    "The number of partitions depends on files that are not yet listed. Await getNumPartitions().",
  );
}

/** The number of partitions of the largest of `parents`; NaN if not yet known. */
export function largestCount(parents: readonly RddNode[]): number {
  return Math.max(1, ...parents.map(({ links }) => links.numPartitions));
}

/** In Spark, these keep their parent's number of partitions whatever `defaultParallelism` is. */
const SIZE_KEEPERS = new Set(["distinct", "subtract", "subtractByKey"]);

function defaultCount(operator: string, parents: readonly RddNode[]): number {
  return !SIZE_KEEPERS.has(operator) && parents[0].engine.settings.defaultParallelism || largestCount(parents);
}

/** The partition that holds `key`; undefined if a user's code places keys, and has captured other values since. */
export async function partitionOf(partitioner: AnyPartitioner, key: unknown): Promise<number | undefined> {
  for (const captured of capturedIn(placementOf(partitioner)!)) if (await captured.hasChanged()) return undefined;
  return placeByUser(partitioner, partitioner.numPartitions, key);
}

/** The partitioner that an operator was given; else a parent's, unless it has far too few partitions; else a new one. */
export function choosePartitioner(operator: string, given: unknown, parents: readonly RddNode[]): AnyPartitioner {
  if (given instanceof Partitioner) {
    if (!pendingPartitioners.has(given)) checkPartitions(`${operator}: ${given.constructor.name}`, given.numPartitions);
    return given;
  }
  checkArgument(Object(given) !== given, `${operator}: the partitioning`, "a number or a Partitioner", given);
  if (given !== undefined) return new HashPartitioner(checkPartitions(operator, given));
  const [best] = parents.flatMap(({ links }) => links.partitioner ?? []).sort((a, b) => countOf(b) - countOf(a));
  const tooFew = best && countOf(best) * 10 <= largestCount(parents) && countOf(best) < defaultCount(operator, parents);
  if (best && !tooFew) return best;
  const partitioner = new HashPartitioner(defaultCount(operator, parents) || 1);
  postpone(partitioner, { needs: parents }, () => defaultCount(operator, parents));
  return partitioner;
}

/** Places keys by a user's function to integers. */
export class KeyFunctionPartitioner extends Partitioner {
  readonly #captured: Captured;

  constructor(readonly numPartitions: number, private readonly keyToInt: (key: never) => number, captured: Captured) {
    super();
    this.#captured = captured;
    settlePartitioner(this, { kind: "keyToInt", fn: captured });
  }

  getPartition(key: unknown): number {
    return placeByInt(this.keyToInt(key as never), this.numPartitions, key);
  }

  /** One function may have captured other values each time that it was read. */
  override equals(other: AnyPartitioner): boolean {
    if (!(other instanceof KeyFunctionPartitioner)) return false;
    const [mine, theirs] = [this, other].map((partitioner) => partitioner.#captured.snapshot?.bytes);
    return other.numPartitions === this.numPartitions && other.keyToInt === this.keyToInt &&
      (!mine || !theirs || Buffer.compare(mine, theirs) === 0);
  }
}
