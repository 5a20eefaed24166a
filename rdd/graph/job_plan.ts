/**
 * Turns a lineage into the plain data that the schedulers take.
 * @module
 */
import type { PlanDependency, PlanNode } from "../../core/lineage.ts";
import { chooseManager } from "../../shuffle/built_in.ts";
import { StorageLevel } from "../../storage/storage_level.ts";
import type { NodeOp, Shipped, ShuffleWrite } from "../plan.ts";
import {
  type Dependency,
  type NarrowDependency,
  OneToOneDependency,
  RangeDependency,
  ShuffleDependency,
} from "./dependency.ts";
import { nodeOf, type RddNode } from "./node.ts";
import { placementOf } from "./partitioning.ts";

/** A node that is being checkpointed is read through the node that stores it. */
function outputId(node: RddNode): number {
  return node.checkpoint?.isWriting ? node.checkpoint.id : node.id;
}

function planDependency(node: RddNode, dependency: Dependency): PlanDependency {
  const parent = outputId(nodeOf(dependency.rdd)), { numPartitions } = node.links;
  if (dependency instanceof OneToOneDependency) return { kind: "one-to-one", parent };
  if (dependency instanceof RangeDependency) {
    const { inStart, outStart, length } = dependency;
    return { kind: "range", parent, inStart, outStart, length };
  }
  if (dependency instanceof ShuffleDependency) {
    const { op, name: operator } = node.definition, { shuffleId, partitioner, mapSideCombine } = dependency;
    const manager = chooseManager(node.engine.settings.shuffle, mapSideCombine, numPartitions);
    const aggregator = op.kind === "combine" && manager.mapSideCombine !== false ? op : undefined;
    const placement = placementOf(partitioner)!;
    const write: ShuffleWrite = { operator, site: node.site, numPartitions, placement, aggregator };
    return { kind: "shuffle", parent, shuffleId, writer: manager.name, write };
  }
  const partitions = Array.from({ length: numPartitions }, (_, at) => (dependency as NarrowDependency).getParents(at));
  return { kind: "listed", parent, partitions };
}

/** The plan of `nodes`, which are ready and parents first. */
export function planNodes(nodes: readonly RddNode[], classes: Shipped | undefined): PlanNode[] {
  return nodes.flatMap((node): PlanNode[] => {
    const { id, site, level, checkpoint, definition, links: { numPartitions, dependencies } } = node;
    const planned: PlanNode = {
      id,
      name: node.name ?? definition.name,
      site,
      numPartitions,
      dependencies: dependencies.map((dependency) => planDependency(node, dependency)),
      level: level === StorageLevel.NONE ? undefined : level.name,
      op: { op: definition.op, classes } satisfies NodeOp,
    };
    if (!checkpoint?.isWriting) return [planned];
    return [planned, {
      id: checkpoint.id,
      name: checkpoint.name,
      site: checkpoint.site,
      numPartitions,
      dependencies: [{ kind: "one-to-one", parent: id }],
      level: checkpoint.level?.name,
      op: { op: { kind: "checkpoint", save: checkpoint.save?.spec }, classes } satisfies NodeOp,
    }];
  });
}
