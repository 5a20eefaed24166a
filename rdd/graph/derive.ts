/**
 * The few general ways in which one RDD comes from others. Every operator is one of these, or a chain of them.
 * @module
 */
import { checkArgument } from "../../core/arguments.ts";
import { KindlingError } from "../../core/errors.ts";
import type { Partitioner } from "../../core/partitioner.ts";
import type { Fn, Op, StepKind } from "../plan.ts";
import { sliceStart } from "../slices.ts";
import {
  type Dependency,
  ListedDependency,
  OneToOneDependency,
  RangeDependency,
  ShuffleDependency,
} from "./dependency.ts";
import type { Engine } from "./engine.ts";
import { type Definition, findNode, type Links, RddNode } from "./node.ts";
import { countOf, pendingPartitioners, placementOf, placesAlike } from "./partitioning.ts";

/** The node of an RDD that an operator was given. */
export function argumentNode(engine: Engine, operator: string, rdd: unknown): RddNode {
  const node = findNode(rdd);
  checkArgument(node !== undefined, `${operator}: the argument`, "an RDD", rdd);
  if (node.engine === engine) return node;
  throw new KindlingError(`${operator}: the RDDs belong to different SparkContexts. Make them all from one.`);
}

/** An RDD whose partitions each come from the parent's of the same number. */
export function oneToOne(
  parent: RddNode,
  name: string,
  op: Op,
  more: Pick<Definition, "load" | "needs" | "site"> & { keepsKeys?: boolean } = {},
): RddNode {
  const dependencies = [new OneToOneDependency(parent.rdd)];
  const link = (): Links => ({
    numPartitions: parent.links.numPartitions,
    dependencies,
    partitioner: more.keepsKeys ? parent.links.partitioner : undefined,
  });
  return new RddNode(parent.engine, { ...more, name, op, link });
}

/** An RDD made a record at a time. */
export function step(
  parent: RddNode,
  name: string,
  kind: StepKind,
  fn?: Fn,
  more?: Parameters<typeof oneToOne>[3],
): RddNode {
  const keepsKeys = kind === "filter" || kind === "mapValues" || kind === "flatMapValues";
  return oneToOne(parent, name, { kind: "step", step: kind, fn }, { keepsKeys, ...more });
}

/** An RDD whose keys are placed by `partitioner`. A parent that is placed that way already is not shuffled. */
export function partitioned(parents: RddNode[], name: string, op: Op, partitioner: Partitioner<never>): RddNode {
  placementOf(partitioner);
  const shuffles = parents.map(({ rdd }) => new ShuffleDependency(rdd, partitioner, op.kind === "combine"));
  const link = (): Links => ({
    numPartitions: countOf(partitioner),
    partitioner,
    dependencies: parents.map(({ rdd, links }, at) =>
      placesAlike(links.partitioner, partitioner) ? new OneToOneDependency(rdd) : shuffles[at]
    ),
  });
  return new RddNode(parents[0].engine, {
    name,
    op,
    link,
    needs: pendingPartitioners.get(partitioner)?.needs,
    measure: () => pendingPartitioners.get(partitioner)?.count?.(),
    load: (run) => pendingPartitioners.get(partitioner)?.sample?.(run),
  });
}

/** The records of all `parents`. If one partitioner places them all, the union keeps it. */
export function union(engine: Engine, parents: RddNode[]): RddNode {
  const link = (): Links => {
    const partitioner = parents[0]?.links.partitioner;
    if (partitioner && parents.every(({ links }) => placesAlike(links.partitioner, partitioner))) {
      const dependencies = parents.map(({ rdd }) => new OneToOneDependency(rdd));
      return { numPartitions: countOf(partitioner), dependencies, partitioner };
    }
    let numPartitions = 0;
    const dependencies = parents.map(({ rdd, links: { numPartitions: length } }) =>
      new RangeDependency(rdd, 0, (numPartitions += length) - length, length)
    );
    return { numPartitions, dependencies };
  };
  return new RddNode(engine, { name: "union", op: { kind: "concat" }, link });
}

/** At most `most` partitions, each made of neighbours among the parent's. */
export function coalesce(parent: RddNode, most: number): RddNode {
  const link = (): Links => {
    const count = parent.links.numPartitions, numPartitions = Math.min(most, count);
    const neighbours = (partition: number): number[] => {
      const [from, to] = [partition, partition + 1].map((index) => sliceStart(index, numPartitions, count));
      return Array.from({ length: to - from }, (_, offset) => from + offset);
    };
    return { numPartitions, dependencies: [new ListedDependency(parent.rdd, neighbours)] };
  };
  return new RddNode(parent.engine, { name: "coalesce", op: { kind: "concat" }, link });
}

/** A partition for each pair of the parents' partitions. */
export function cartesian(left: RddNode, right: RddNode): RddNode {
  const link = (): Links => {
    const width = right.links.numPartitions;
    const dependencies: Dependency[] = [
      new ListedDependency(left.rdd, (partition) => [Math.floor(partition / width)]),
      new ListedDependency(right.rdd, (partition) => [partition % width]),
    ];
    return { numPartitions: left.links.numPartitions * width, dependencies };
  };
  return new RddNode(left.engine, { name: "cartesian", op: { kind: "cartesian" }, link });
}

/** An RDD that `fn` makes from the partitions of the same number of two parents. */
export function zipped(left: RddNode, right: RddNode, name: string, fn: Fn, keepsKeys: boolean): RddNode {
  const dependencies = [left, right].map(({ rdd }) => new OneToOneDependency(rdd));
  const link = (): Links => ({
    ...left.links,
    dependencies,
    partitioner: keepsKeys ? left.links.partitioner : undefined,
  });
  const load = (): void => {
    const [a, b] = [left.links.numPartitions, right.links.numPartitions];
    if (a === b) return;
    throw new KindlingError(`${name} needs RDDs with the same number of partitions, but they have ${a} and ${b}.`);
  };
  return new RddNode(left.engine, { name, op: { kind: "partitions", fn, indexed: false }, link, load });
}
