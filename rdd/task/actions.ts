import type { Batch } from "../../serde/batch.ts";
import { toBatches } from "../../serde/batch_builder.ts";
import { copyValue } from "../../serde/copy.ts";
import type { Action } from "../plan.ts";
import { sampleKeys } from "./key_sample.ts";
import { drain, drainBatches, type Input, recordsOf, runsOf } from "./pipeline.ts";
import { countSink, foldSink, recordSink } from "./sinks.ts";
import type { Task } from "./task.ts";
import { writePart } from "./write_part.ts";

/** Runs an action on one partition, and gives its results. */
export async function runAction(task: Task, input: Input, action: Action, label: string): Promise<Batch[]> {
  if (action.kind !== "collect") return [...toBatches(await summarise(task, input, action, label))];
  const batches: Batch[] = [];
  await drainBatches(task, input, label, (batch) => batches.push(batch), action.limit);
  return batches;
}

async function summarise(
  task: Task,
  input: Input,
  action: Exclude<Action, { kind: "collect" }>,
  label: string,
): Promise<unknown[]> {
  const { partition } = input;
  switch (action.kind) {
    case "count": {
      const state = { count: 0 };
      await drain(task, input, countSink(label, state));
      return [state.count];
    }
    case "fold": {
      const state: { zero?: [unknown]; cell?: [unknown] } = { zero: undefined, cell: undefined };
      if (action.zero) state.zero = [copyValue(await task.resolve(action.zero, partition))];
      await drain(task, input, foldSink(label, await task.resolve(action.fn, partition), state));
      return state.cell ?? state.zero ?? [];
    }
    case "foreach": {
      const fn = await task.resolve(action.fn, partition);
      for await (const run of await runsOf(task, input, label)) {
        for (const record of run) {
          const result = fn(record);
          if (isPending(result)) await finish(result);
        }
      }
      return [];
    }
    case "foreachPartition": {
      const fn = await task.resolve(action.fn, partition);
      await finish(fn(await recordsOf(task, input, label)));
      return [];
    }
    case "save": {
      const written = await writePart(task, action.save, partition, (writer) => {
        const target = action.save.format === "object" ? writer : { add: writer.add.bind(writer) };
        return task.guard(() => drain(task, input, recordSink(label, target)));
      });
      return [written];
    }
    case "sampleKeys":
      return [await sampleKeys(task, input, action.size, label)];
  }
}

/** Whether a function's work is still to be done: it gave a promise, or it is a generator. */
function isPending(result: unknown): boolean {
  return typeof result === "object" && result !== null && ("then" in result || "throw" in result);
}

async function finish(result: unknown): Promise<void> {
  const awaited = await result;
  if (isPending(awaited) && "next" in (awaited as object)) { for await (const _ of awaited as AsyncIterable<unknown>); }
}
