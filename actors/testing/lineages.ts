import type { JobSpec, PlanDependency, PlanNode } from "../../core/lineage.ts";

/** A node of a test's lineage. */
export function node(id: number, numPartitions: number, dependencies: PlanDependency[] = [], level?: string): PlanNode {
  return { id, name: `rdd${id}`, site: "test.ts:1", numPartitions, dependencies, level, op: undefined };
}

/** A shuffle of `parent`, which has its parent's id unless another is given. */
export function shuffleOf(parent: number, shuffleId = parent): PlanDependency {
  return { kind: "shuffle", parent, shuffleId, writer: "sort", write: undefined };
}

/** A job over every partition of the last node. */
export function jobOf(nodes: readonly PlanNode[], overrides: Partial<JobSpec> = {}): JobSpec {
  const partitions = Array.from({ length: nodes.at(-1)!.numPartitions }, (_, index) => index);
  const job = { name: "collect", site: "test.ts:2", action: undefined, actionId: 0, repeatable: true };
  return { ...job, nodes, partitions, ...overrides };
}
