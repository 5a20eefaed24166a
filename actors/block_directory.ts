import type { BlockStatus } from "../core/execution.ts";
import { parentPartitions, type PlanNode } from "../core/lineage.ts";
import type { TaskRequest } from "./messages.ts";
import type { StageCut } from "./stages.ts";

const NONE: readonly BlockStatus[] = [];

/** What some partitions of a stage would read. */
export interface StageReads {
  readonly tasks: readonly TaskRequest[];
  /** The shuffles that no cached block stands in for. */
  readonly shuffleIds: readonly number[];
}

/** Where the copies of every cached partition are. */
export class BlockDirectory {
  readonly #rdds = new Map<number, Map<number, readonly BlockStatus[]>>();
  readonly #releasedAt = new Map<number, number>();

  /** `onDrop` hears of each copy that leaves the directory. */
  constructor(private readonly onDrop: (block: BlockStatus) => void) {}

  /** Records a copy, unless its executor has yet to apply a release that will drop it. */
  add(block: BlockStatus, released: number): boolean {
    if (released < (this.#releasedAt.get(block.rddId) ?? 0)) return false;
    const partitions = this.#rdds.get(block.rddId) ?? new Map<number, readonly BlockStatus[]>();
    const others = this.#copies(block.rddId, block.partition).filter((copy) => copy.executorId !== block.executorId);
    this.#rdds.set(block.rddId, partitions.set(block.partition, [...others, block]));
    return true;
  }

  drop(rddId: number, partition: number, executorId: string): void {
    const copies = this.#copies(rddId, partition);
    const dropped = copies.find((copy) => copy.executorId === executorId);
    if (!dropped) return;
    const partitions = this.#rdds.get(rddId)!;
    if (copies.length > 1) partitions.set(partition, copies.filter((copy) => copy !== dropped));
    else partitions.delete(partition);
    if (partitions.size === 0) this.#rdds.delete(rddId);
    this.onDrop(dropped);
  }

  dropExecutor(executorId: string): void {
    for (const [rddId, partitions] of this.#rdds) {
      for (const partition of partitions.keys()) this.drop(rddId, partition, executorId);
    }
  }

  /** Drops an RDD's blocks, for the release with this serial number. */
  dropRdd(rddId: number, serial: number): void {
    this.#releasedAt.set(rddId, serial);
    for (const copies of this.#rdds.get(rddId)?.values() ?? []) copies.forEach((copy) => this.onDrop(copy));
    this.#rdds.delete(rddId);
  }

  /** Follows each partition through the stage's narrow dependencies, to the blocks and shuffles that it reads. */
  reads(stage: StageCut, partitions: readonly number[]): StageReads {
    if (!stage.nodes.some((node) => this.#rdds.has(node.id))) {
      const tasks = partitions.map((partition) => ({ partition, blocks: NONE, preferred: NONE }));
      return { tasks, shuffleIds: stage.inputs };
    }
    const nodes = new Map(stage.nodes.map((node) => [node.id, node]));
    const shuffleIds = new Set<number>();
    const tasks = partitions.map((partition) => this.#trace(nodes, stage.nodes.at(-1)!, partition, shuffleIds));
    return { tasks, shuffleIds: [...shuffleIds] };
  }

  #trace(nodes: Map<number, PlanNode>, last: PlanNode, partition: number, shuffleIds: Set<number>): TaskRequest {
    const blocks: BlockStatus[] = [];
    let preferred = NONE;
    const seen = new Set<string>();
    // What lies behind a block is read only if the block has gone, so it is visited last and needs no shuffle.
    const certain: [PlanNode, number][] = [[last, partition]];
    const fallback: [PlanNode, number][] = [];
    for (const stack of [certain, fallback]) {
      while (stack.length > 0) {
        const [node, index] = stack.pop()!;
        if (seen.size === seen.add(`${node.id} ${index}`).size) continue;
        const copies = this.#copies(node.id, index);
        blocks.push(...copies);
        if (stack === certain && copies.length > 0 && copies[0].bytes > (preferred[0]?.bytes ?? -1)) preferred = copies;
        const parents = copies.length > 0 ? fallback : stack;
        for (const dependency of node.dependencies) {
          if (dependency.kind !== "shuffle") {
            const parent = nodes.get(dependency.parent)!;
            for (const each of parentPartitions(dependency, index)) parents.push([parent, each]);
          } else if (parents === certain) shuffleIds.add(dependency.shuffleId);
        }
      }
    }
    return { partition, blocks, preferred };
  }

  #copies(rddId: number, partition: number): readonly BlockStatus[] {
    return this.#rdds.get(rddId)?.get(partition) ?? NONE;
  }
}
