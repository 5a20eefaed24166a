/**
 * The general key-based operators, which the public ones of every family are built on.
 * @module
 */
import { checkFlag, checkPartitions } from "../../core/arguments.ts";
import type { JoinKind } from "../../shuffle/joining.ts";
import { type Aggregator, builtin, type Op } from "../plan.ts";
import type { RDD } from "../rdd.ts";
import { argumentNode, partitioned, step } from "./derive.ts";
import type { RddNode } from "./node.ts";
import { choosePartitioner } from "./partitioning.ts";
import { RangePartitioner } from "./range_partitioner.ts";

/** Runs `op` where each key's records of all `parents` meet. `partitioning` is what the user gave, if anything. */
export function byKey(parents: RddNode[], name: string, op: Op, partitioning: unknown): RddNode {
  return partitioned(parents, name, op, choosePartitioner(name, partitioning, parents));
}

/** One combined value for each key. */
export function combined(node: RddNode, name: string, aggregator: Aggregator, partitioning: unknown): RddNode {
  return byKey([node], name, { kind: "combine", ...aggregator }, partitioning);
}

/** One value for each key, merged by one of the engine's functions. */
export function reduced(node: RddNode, name: string, merge: "add" | "keepFirst", partitioning: unknown): RddNode {
  return combined(node, name, { mergeValue: builtin(merge), mergeCombiners: builtin(merge) }, partitioning);
}

/** `[key, [left, right]]`, for the kinds of record that `keep` names. */
export function joined(
  left: RddNode,
  right: unknown,
  name: string,
  keep: Partial<JoinKind>,
  partitioning: unknown,
): RddNode {
  const op: Op = { kind: "join", keep: { matched: false, leftOnly: false, rightOnly: false, ...keep } };
  return byKey([left, argumentNode(left.engine, name, right)], name, op, partitioning);
}

/** The pairs in key order, across partitions. */
export function sorted(node: RddNode, name: string, ascending: boolean, partitions: number | undefined): RddNode {
  checkFlag(`${name}: ascending`, ascending);
  if (partitions !== undefined) checkPartitions(name, partitions);
  const partitioner = new RangePartitioner(partitions, node.rdd as RDD<[unknown, unknown]>, ascending);
  return partitioned([node], name, { kind: "sort", ascending }, partitioner);
}

/** Each record as a key, with `value`. */
export function asKeys(node: RddNode, name: string, value: unknown = null): RddNode {
  return step(node, name, "map", builtin("pairWith", value));
}
