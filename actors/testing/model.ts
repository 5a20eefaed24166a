/**
 * The simulation's data: random lineages, and a model of what their partitions hold.
 * @module
 */
import { parentPartitions, type PlanDependency, type PlanNode } from "../../core/lineage.ts";
import { node, shuffleOf } from "./lineages.ts";

/** Repeatable randomness. */
export class Random {
  constructor(private state: number) {}

  /** A whole number from 0 up to `limit`. */
  below(limit: number): number {
    this.state = mix(this.state + 0x9e3779b9, 0);
    return this.state % limit;
  }

  chance(percent: number): boolean {
    return this.below(100) < percent;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }
}

function mix(a: number, b: number): number {
  let hash = Math.imul(a ^ (a >>> 16) ^ Math.imul(b, 0x27d4eb2f), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

/** A partition's content: a hash of all that went into it, and each version of each map output that did. */
export interface Content {
  readonly hash: number;
  /** Entries like `shuffle 3 1=checksum`. */
  readonly basis: ReadonlySet<string>;
}

/** Where a computation gets what it doesn't compute. */
export interface Reader {
  cached(node: PlanNode, partition: number, compute: () => Content): Content;
  mapOutputs(shuffleId: number, parent: number): readonly Content[];
  /** What a node whose `op` is "random" mixes in. */
  noise(): number;
}

/** Computes one partition. */
export function compute(nodes: readonly PlanNode[], id: number, partition: number, reader: Reader): Content {
  const current = nodes.find((each) => each.id === id)!;
  return reader.cached(current, partition, () => {
    let hash = mix(mix(id, partition), current.op === "random" ? reader.noise() : 0);
    const basis = new Set<string>();
    for (const dependency of current.dependencies) {
      const inputs = dependency.kind === "shuffle"
        ? reader.mapOutputs(dependency.shuffleId, dependency.parent)
        : parentPartitions(dependency, partition).map((each) => compute(nodes, dependency.parent, each, reader));
      inputs.forEach((input, mapId) => {
        hash = mix(hash, input.hash);
        input.basis.forEach((entry) => basis.add(entry));
        if (dependency.kind === "shuffle") basis.add(`shuffle ${dependency.shuffleId} ${mapId}=${input.hash}`);
      });
    }
    return { hash, basis };
  });
}

/** What a partition holds when nothing fails. */
export function undisturbed(nodes: readonly PlanNode[]): (id: number, partition: number) => Content {
  const known = new Map<string, Content>();
  const reader: Reader = {
    cached: ({ id }, partition, work) => known.getOrInsertComputed(`${id} ${partition}`, work),
    mapOutputs: (_, parent) =>
      Array.from({ length: nodes[parent].numPartitions }, (_, mapId) => compute(nodes, parent, mapId, reader)),
    noise: () => 0,
  };
  return (id, partition) => compute(nodes, id, partition, reader);
}

/** RDDs with every kind of dependency, some cached, and with `randomPercent` of them not deterministic. */
export function randomRdds(random: Random, randomPercent: number): PlanNode[] {
  const nodes: PlanNode[] = [];
  for (let id = 0, count = 2 + random.below(8); id < count; id++) {
    const [a, b] = [random.pick(nodes.slice(-2)), random.pick(nodes)];
    const width = 1 + random.below(5);
    const range = ({ id: parent, numPartitions: length }: PlanNode, outStart: number): PlanDependency => {
      return { kind: "range", parent, inStart: 0, outStart, length };
    };
    const listed = (): number[] => [random.below(a.numPartitions), random.below(a.numPartitions)];
    const shapes: (() => [number, PlanDependency[]])[] = [
      () => [width, []],
      () => [width, [shuffleOf(a.id, 2 * id)]],
      () => [width, [shuffleOf(a.id, 2 * id)]],
      () => [width, [shuffleOf(a.id, 2 * id), shuffleOf(b.id, 2 * id + 1)]],
      () => [a.numPartitions, [{ kind: "one-to-one", parent: a.id }]],
      () => [a.numPartitions, [{ kind: "one-to-one", parent: a.id }, shuffleOf(b.id, 2 * id)]],
      () => [a.numPartitions + b.numPartitions, [range(a, 0), range(b, a.numPartitions)]],
      () => [width, [{ kind: "listed", parent: a.id, partitions: Array.from({ length: width }, listed) }]],
    ];
    const [numPartitions, dependencies] = (id === 0 ? shapes[0] : random.pick(shapes))();
    const level = random.chance(25) ? random.pick(["MEMORY_ONLY", "DISK_ONLY"]) : undefined;
    nodes.push({ ...node(id, numPartitions, dependencies, level), op: random.chance(randomPercent) && "random" });
  }
  return nodes;
}

/** An RDD and its ancestors, parents first. */
export function lineageOf(nodes: readonly PlanNode[], id: number): PlanNode[] {
  const ids = new Set([id]);
  for (const each of ids) for (const { parent } of nodes[each].dependencies) ids.add(parent);
  return nodes.filter((each) => ids.has(each.id));
}
