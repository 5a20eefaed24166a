import type { Job, Stage } from "./jobs.ts";
import type { ShuffleOutputs } from "./map_outputs.ts";

/** What a job can no longer use. */
export interface Outdated {
  /** Stages whose running tasks and results were computed from old content. */
  readonly stages: readonly Stage[];
  /** RDDs whose cached blocks were. */
  readonly rddIds: readonly number[];
  /** Whether an earlier job of the same action handed out results that were. */
  readonly handedOut: boolean;
}

/**
 * Keeps old and new content apart when a recomputed map output differs from the one that was lost.
 * Changes are numbered, and all that is derived from a shuffle notes the last change that it takes into account.
 * Only a job's own lineage is checked, so whatever a checkpoint has cut loose is left alone.
 */
export class Changes {
  #count = 0;
  readonly #blocksBuiltAt = new Map<number, number>();
  /** For each action, the shuffles behind the results that it has had, and their last change at the time. */
  readonly #handedOut = new Map<number, Map<number, number>>();

  /** Notes that a shuffle's content has changed. */
  record(outputs: ShuffleOutputs): void {
    outputs.changedAt = ++this.#count;
  }

  /** Notes that a job's results are about to reach its action. */
  handOut(job: Job): void {
    if (job.spec.advisory || job.mapStages.size === 0 || job.values.size === 0) return;
    const seen = this.#handedOut.get(job.spec.actionId) ?? new Map<number, number>();
    for (const [shuffleId, stage] of job.mapStages) seen.set(shuffleId, stage.shuffle!.outputs.changedAt);
    this.#handedOut.set(job.spec.actionId, seen);
  }

  endAction(actionId: number): void {
    this.#handedOut.delete(actionId);
  }

  /** Drops the outdated map outputs in a job's lineage, and gives what else must go. */
  propagate(job: Job): Outdated {
    if (this.#count === 0) return { stages: [], rddIds: [], handedOut: false };
    const rddIds: number[] = [];
    const changedAt = new Map<number, number>();
    for (const node of job.spec.nodes) {
      let latest = 0;
      for (const dependency of node.dependencies) {
        let change = changedAt.get(dependency.parent)!;
        if (dependency.kind === "shuffle") {
          const { outputs } = job.mapStages.get(dependency.shuffleId)!.shuffle!;
          if (change > outputs.builtAt) outputs.invalidate(change);
          change = outputs.changedAt;
        }
        latest = Math.max(latest, change);
      }
      changedAt.set(node.id, latest);
      if (node.level === undefined || latest <= (this.#blocksBuiltAt.get(node.id) ?? 0)) continue;
      this.#blocksBuiltAt.set(node.id, latest);
      rddIds.push(node.id);
    }

    const stages: Stage[] = [];
    for (const stage of job.stages) {
      const change = changedAt.get(stage.cut.nodes.at(-1)!.id)!;
      if (change <= stage.changedAt) continue;
      stage.changedAt = change;
      stages.push(stage);
    }
    const seen = [...this.#handedOut.get(job.spec.actionId) ?? []];
    const handedOut = seen.some(([id, change]) => (job.mapStages.get(id)?.shuffle?.outputs.changedAt ?? 0) > change);
    return { stages, rddIds, handedOut };
  }
}
