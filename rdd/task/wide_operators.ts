/**
 * Operators that bring a key's records together. Each input is a shuffle, or a parent that is partitioned alike.
 * @module
 */
import type { PlanShuffle } from "../../core/lineage.ts";
import { MapSideCombiner, ReduceSideCombiner } from "../../shuffle/combiner.ts";
import { groupSorted } from "../../shuffle/grouping.ts";
import { joinSorted } from "../../shuffle/joining.ts";
import type { KeyOrder } from "../../shuffle/sorting/key_sort.ts";
import { Sorter } from "../../shuffle/sorting/sorter.ts";
import type { Op, ShuffleWrite } from "../plan.ts";
import type { Stream } from "./loop.ts";
import { drain, type Input, labelOf, parentsOf, type Part } from "./pipeline.ts";
import { combineSink, sorterSink } from "./sinks.ts";
import type { Task } from "./task.ts";

async function sorterOf(task: Task, part: Part, order: KeyOrder, inputs: Input[]): Promise<Sorter> {
  const sorter = new Sorter(task.scope, order), sink = sorterSink(labelOf(part.node), sorter);
  await drain(task, inputs[0], sink);
  if (inputs.length > 1) {
    sorter.startSecondInput();
    await drain(task, inputs[1], sink);
  }
  return sorter;
}

/** A partition in key order. */
export async function sort(task: Task, part: Part, op: Op & { kind: "sort" }): Promise<Stream> {
  return (await sorterOf(task, part, op.ascending ? "ascending" : "descending", parentsOf(task, part))).sorted();
}

/** `groupByKey`, or with two inputs `cogroup`. */
export async function group(task: Task, part: Part): Promise<Stream> {
  const inputs = parentsOf(task, part);
  const sorter = await sorterOf(task, part, "hash", inputs);
  return groupSorted(sorter.sorted(true), inputs.length > 1);
}

/** Any of the joins. */
export async function join(task: Task, part: Part, op: Op & { kind: "join" }): Promise<Stream> {
  const sorter = await sorterOf(task, part, "hash", parentsOf(task, part).reverse());
  return joinSorted(sorter.sorted(), op.keep, task.scope);
}

function isCombined(shuffle: PlanShuffle): boolean {
  return (shuffle.write as ShuffleWrite).aggregator !== undefined;
}

/** One combined value for each key. */
export async function combine(task: Task, part: Part, op: Op & { kind: "combine" }): Promise<Stream> {
  const { partition } = part, label = labelOf(part.node), [input] = parentsOf(task, part);
  const create = op.create && await task.resolve(op.create, partition);
  const mergeValue = await task.resolve(op.mergeValue, partition);
  const mergeCombiners = await task.resolve(op.mergeCombiners, partition);
  const combiner = new ReduceSideCombiner(task.scope, mergeCombiners);

  if (!("shuffle" in input)) await drain(task, input, combineSink(label, combiner, mergeValue, create));
  else if (!create || isCombined(input.shuffle)) await drain(task, input, combineSink(label, combiner, mergeCombiners));
  else {
    // The manager skipped the map side's combining. Doing just that here uses a zero as often as any other would.
    const early = new MapSideCombiner(task.scope, (key, combined) => combiner.add(key, combined), false);
    await drain(task, { ...input, onMap: () => early.flush() }, combineSink(label, early, mergeValue, create));
    early.flush();
  }
  return combiner.results();
}
