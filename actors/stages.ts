/**
 * Cuts a lineage into stages. Lineages can be very deep, so every walk uses a stack.
 * @module
 */
import type { StageInfo } from "../core/events.ts";
import type { JobSpec, PlanNode, PlanShuffle, StagePlan } from "../core/lineage.ts";

/** A stage before it has an id. */
export interface StageCut extends Omit<StagePlan, "stageId"> {
  readonly name: string;
  /** The partitions that it computes. */
  readonly numTasks: number;
  /** The shuffles that it reads. */
  readonly inputs: readonly number[];
}

/** A job's stages, parents first. The last is its result stage. */
export function cutStages(job: JobSpec): StageCut[] {
  const places = new Map(job.nodes.map((node, place) => [node.id, place]));
  const cut = (last: number, output: StagePlan["output"], name: string, numTasks: number): StageCut => {
    const members = new Set([last]);
    // A set's iterator also visits what is added meanwhile.
    for (const place of members) {
      for (const { kind, parent } of job.nodes[place].dependencies) {
        if (kind !== "shuffle") members.add(places.get(parent)!);
      }
    }
    const nodes = [...members].sort((a, b) => a - b).map((place) => job.nodes[place]);
    const inputs = new Set(nodes.flatMap(shufflesOf).map((shuffle) => shuffle.shuffleId));
    return { name, numTasks, nodes, output, inputs: [...inputs] };
  };

  const stages = new Map<number, StageCut>();
  for (const node of job.nodes) {
    for (const shuffle of shufflesOf(node)) {
      if (stages.has(shuffle.shuffleId)) continue;
      const last = places.get(shuffle.parent)!;
      stages.set(shuffle.shuffleId, cut(last, shuffle, `${node.name} at ${node.site}`, job.nodes[last].numPartitions));
    }
  }
  const result = { kind: "result", action: job.action } as const;
  const numTasks = new Set(job.partitions).size;
  return [...stages.values(), cut(job.nodes.length - 1, result, `${job.name} at ${job.site}`, numTasks)];
}

/** The shuffles that a node reads. */
function shufflesOf(node: PlanNode): PlanShuffle[] {
  return node.dependencies.filter((dependency) => dependency.kind === "shuffle");
}

/** A stage as listeners see it. */
export function describeStage(id: number, cut: StageCut, parentIds: readonly number[]): StageInfo {
  const { name, numTasks, output } = cut;
  const rdds = cut.nodes.map(({ id, name, site, level, dependencies }) => {
    return { id, name, site, level, parentIds: dependencies.map((dependency) => dependency.parent) };
  });
  const info = { id, name, numTasks, parentIds, rdds };
  if (output.kind === "result") return { ...info, kind: "result" };
  return { ...info, kind: "shuffle-map", shuffleId: output.shuffleId, shuffleWriter: output.writer };
}
