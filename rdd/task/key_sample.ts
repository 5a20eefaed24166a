/**
 * Samples a partition's keys, from which the driver chooses a sort's bounds.
 * @module
 */
import { Random } from "../../core/random.ts";
import { retain } from "../../serde/copy.ts";
import type { Op } from "../plan.ts";
import type { Sink, SinkCode } from "./loop.ts";
import { drain, drainPiece, type Input, isStored, opOf, type Piece, piecesOf } from "./pipeline.ts";
import { rangeSlice } from "./sources.ts";
import type { Task } from "./task.ts";

/** A glance reads this many source records for each key wanted, in case a filter drops most. */
const GLANCE_FACTOR = 16;

const SAMPLE: SinkCode = { name: "sample", pairs: true, each: "if (++sink.seen >= sink.next) sink.keep(key);" };

/** An even sample of a stream of unknown length, which skips ahead between the keys that it keeps (Li's algorithm L). */
class Reservoir {
  readonly keys: unknown[] = [];
  seen = 0;
  next = 1;
  #threshold = 1;

  constructor(private readonly size: number, private readonly random: Random) {}

  keep(key: unknown): void {
    const { keys, size, random } = this;
    keys[keys.length < size ? keys.length : Math.floor(random.next() * size)] = retain(key);
    if (keys.length < size) return;
    this.#threshold *= (1 - random.next()) ** (1 / size);
    this.next = this.seen + 1 + Math.floor(Math.log(1 - random.next()) / Math.log1p(-this.#threshold));
  }

  sink(label: string): Sink {
    return { code: SAMPLE, label, state: this };
  }
}

/** A few of a source's records from all over it, if they can be had without reading the rest. */
async function glance(
  task: Task,
  { source, steps }: Piece,
  size: number,
  random: Random,
): Promise<{ records: unknown[]; fraction: number } | undefined> {
  // The engine's functions that take arguments go by a record's position, which skipping would change.
  const positional = steps.some(({ node }) => {
    const { fn } = opOf(node) as Op & { kind: "step" };
    return fn && "builtin" in fn && fn.args.length > 0;
  });
  if (positional || !("node" in source) || isStored(source)) return undefined;
  const op = opOf(source.node);
  if (op.kind === "files") {
    const { sampleInput } = await import("../../storage/input.ts");
    const windows = Math.min(1024, Math.max(32, size >> 2));
    return await sampleInput(op.format, op.partitions[source.partition], op.options, task.scope, windows);
  }
  if (op.kind !== "range") return undefined;
  const [first, count] = rangeSlice(source, op), length = size * GLANCE_FACTOR;
  if (count < 4 * length) return undefined;
  const records = Array.from({ length }, (_, i) => first + Math.floor((i + random.next()) * count / length) * op.step);
  return { records, fraction: length / count };
}

/** Up to `size` keys, and the number of records that each stands for. */
export async function sampleKeys(task: Task, input: Input, size: number, label: string): Promise<[number, unknown[]]> {
  const random = new Random(0, input.partition), pieces = piecesOf(task, input);
  const few = pieces.length === 1 ? await glance(task, pieces[0], size, random) : undefined;
  if (few) {
    const reservoir = new Reservoir(size, random);
    await drainPiece(task, pieces[0], reservoir.sink(label), [few.records]);
    if (reservoir.seen >= size) return [reservoir.seen / few.fraction / size, reservoir.keys];
  }
  const reservoir = new Reservoir(size, random);
  await drain(task, input, reservoir.sink(label));
  return [reservoir.seen / Math.max(1, reservoir.keys.length), reservoir.keys];
}
