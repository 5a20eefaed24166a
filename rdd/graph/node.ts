import { KindlingError } from "../../core/errors.ts";
import type { Partitioner } from "../../core/partitioner.ts";
import { callSite } from "../../serde/closure/stack.ts";
import { StorageLevel } from "../../storage/storage_level.ts";
import type { Op } from "../plan.ts";
import type { RDD } from "../rdd.ts";
import type { ActionRun } from "./action_run.ts";
import type { Checkpoint } from "./checkpoint.ts";
import type { Dependency } from "./dependency.ts";
import type { Engine } from "./engine.ts";

/** How an RDD stands to its parents. */
export interface Links {
  /** NaN while it depends on files that no action has listed. */
  readonly numPartitions: number;
  readonly dependencies: readonly Dependency[];
  readonly partitioner?: Partitioner<never>;
}

/** What an operator says of the RDD that it makes. */
export interface Definition {
  readonly name: string;
  readonly op: Op;
  /** Called when the RDD is made, and again as more becomes known, until it is ready. */
  link(): Links;
  /** Finds out what `link` needs to count the partitions, as by listing files. It runs no job. */
  measure?(): Promise<void> | void;
  /** Work that waits for the first action, such as sampling. It may fill in parts of `op`. */
  load?(run: ActionRun): Promise<void> | void;
  /** RDDs other than its parents that `measure` and `load` look at. */
  readonly needs?: readonly RddNode[];
  /** The classes of instances in data that it was given. */
  readonly classes?: readonly object[];
  readonly site?: string;
}

/** The classes that records may be instances of. Nodes share one set until a further class appears. */
export type ClassSet = ReadonlySet<object>;

const NO_CLASSES: ClassSet = new Set();

/** A set with all of `sets` and `more`: one of `sets`, if it has them already. */
export function uniteClasses(sets: readonly ClassSet[], more: readonly object[]): ClassSet {
  const largest = sets.reduce((a, b) => b.size > a.size ? b : a, NO_CLASSES);
  const missing = [...sets.flatMap((set) => set === largest ? [] : [...set]), ...more].filter((c) => !largest.has(c));
  return missing.length === 0 ? largest : new Set([...largest, ...missing]);
}

/** The driver's record of one RDD. Users hold the `RDD` that wraps it. */
export class RddNode {
  readonly id: number;
  readonly site: string;
  readonly rdd: RDD<unknown>;
  definition: Definition;
  links: Links;
  /** The name that the user gave. */
  name: string | undefined;
  level: StorageLevel = StorageLevel.NONE;
  checkpoint: Checkpoint | undefined;
  classes: ClassSet = NO_CLASSES;
  /** Whether its functions are read and its links final, and so those of all its ancestors. */
  ready = false;

  constructor(readonly engine: Engine, definition: Definition, id: number = engine.nextRddId()) {
    this.id = id;
    this.site = definition.site ?? callSite();
    this.definition = definition;
    this.links = definition.link();
    this.rdd = engine.createRdd();
    nodes.set(this.rdd, this);
  }

  /** The nodes that it reads. */
  get parents(): RddNode[] {
    return this.links.dependencies.map(({ rdd }) => nodeOf(rdd));
  }
}

const nodes = new WeakMap<object, RddNode>();

/** The node of an RDD; undefined for anything else. */
export function findNode(rdd: unknown): RddNode | undefined {
  return nodes.get(rdd as object);
}

/** The node of an RDD. */
export function nodeOf(rdd: object): RddNode {
  const node = nodes.get(rdd);
  if (node) return node;
  throw new KindlingError("An RDD can't be made with new, or extended. Start from a source such as sc.parallelize.");
}

/** `root` and all that `edges` lead to, each after those that it leads to. A lineage is too deep for recursion. */
export function parentsFirst(root: RddNode, edges: (node: RddNode) => readonly RddNode[]): RddNode[] {
  const order: RddNode[] = [], seen = new Set([root]), stack = [{ node: root, edges: edges(root), next: 0 }];
  while (stack.length > 0) {
    const top = stack.at(-1)!, node = top.edges[top.next++];
    if (node === undefined) order.push(stack.pop()!.node);
    else if (!seen.has(node)) {
      seen.add(node);
      stack.push({ node, edges: edges(node), next: 0 });
    }
  }
  return order;
}
