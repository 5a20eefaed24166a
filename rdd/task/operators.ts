import { KindlingError } from "../../core/errors.ts";
import type { Op } from "../plan.ts";
import { runAction } from "./actions.ts";
import { mapAsync, pipe } from "./async_operators.ts";
import { notIterable, type Stream } from "./loop.ts";
import { buffer, labelOf, opOf, parentsOf, type Part, recordsOf, runsOf } from "./pipeline.ts";
import { readFiles, readPayloads, readRange } from "./sources.ts";
import { writeCheckpoint } from "./stored.ts";
import type { Task } from "./task.ts";
import { combine, group, join, sort } from "./wide_operators.ts";

/** Computes a partition with its node's operator. */
export async function computeOp(task: Task, part: Part): Promise<Stream> {
  const op = opOf(part.node), label = labelOf(part.node);
  switch (op.kind) {
    case "step":
    case "concat":
      return await runsOf(task, part, label);
    case "range":
      return readRange(task, part, op);
    case "payloads":
      return await readPayloads(task, part, op);
    case "files":
      return await readFiles(task, part, op);
    case "partitions":
      return await mapPartitions(task, part, op);
    case "mapAsync":
      return mapAsync(task, part, op);
    case "pipe":
      return pipe(task, part, op);
    case "cartesian":
      return await cartesian(task, part);
    case "summary":
      return await runAction(task, parentsOf(task, part)[0], op.action, label);
    case "combine":
      return await combine(task, part, op);
    case "sort":
      return await sort(task, part, op);
    case "group":
      return await group(task, part);
    case "join":
      return await join(task, part, op);
    case "checkpoint":
      return await (op.save ? writeCheckpoint(task, part, op) : runsOf(task, parentsOf(task, part)[0], label));
    case "irreplaceable":
      throw new KindlingError(
        `Partition ${part.partition} of the ${label} was lost with its executor, and its lineage is cut. ` +
          "Use checkpoint(), which outlives executors.",
      );
  }
}

async function mapPartitions(task: Task, part: Part, op: Op & { kind: "partitions" }): Promise<Stream> {
  const label = labelOf(part.node), fn = await task.resolve(op.fn, part.partition);
  const args: unknown[] = op.indexed ? [part.partition] : [];
  for (const input of parentsOf(task, part)) args.push(await recordsOf(task, input, label));
  const result = await fn(...args);
  if (result?.[Symbol.iterator]) return [result];
  if (!result?.[Symbol.asyncIterator]) notIterable(result, label);
  return (async function* () {
    for await (const record of result) yield [record];
  })();
}

async function cartesian(task: Task, part: Part): Promise<Stream> {
  const label = labelOf(part.node), [left, right] = parentsOf(task, part);
  const lefts = await buffer(task, left, label), rights = await buffer(task, right, label);
  function* pairs(): Generator<unknown> {
    for (const a of lefts) {
      for (let i = 0; i < a.length; i++) {
        for (const b of rights) for (let j = 0; j < b.length; j++) yield [a.get(i), b.get(j)];
      }
    }
    lefts.clear();
    rights.clear();
  }
  return [pairs()];
}
