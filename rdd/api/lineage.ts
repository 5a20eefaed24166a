import { checkArgument } from "../../core/arguments.ts";
import { KindlingError } from "../../core/errors.ts";
import type { Partitioner } from "../../core/partitioner.ts";
import { StorageLevel } from "../../storage/storage_level.ts";
import { Checkpoint } from "../graph/checkpoint.ts";
import { debugString } from "../graph/debug_string.ts";
import type { Dependency } from "../graph/dependency.ts";
import { nodeOf, type RddNode } from "../graph/node.ts";
import { measure } from "../graph/prepare.ts";
import type { RDD } from "../rdd.ts";

/** The public face of a node. */
export function rddOf<T>(node: RddNode): RDD<T> {
  return node.rdd as RDD<T>;
}

/** The part of an {@link RDD} that says where it comes from, and keeps it. */
export abstract class RddLineage {
  /** Unique in the context. */
  get id(): number {
    return nodeOf(this).id;
  }

  /** The name given by {@link RddLineage.setName}. */
  get name(): string | undefined {
    return nodeOf(this).name;
  }

  /** Names the RDD in {@link RddLineage.toDebugString} and on the status pages. */
  setName(name: string): this {
    checkArgument(typeof name === "string", "setName: the name", "a string", name);
    nodeOf(this).name = name;
    return this;
  }

  /** What placed its keys, if that is known. Key-based operators with an equal partitioner run no shuffle. */
  get partitioner(): Partitioner | undefined {
    return nodeOf(this).links.partitioner as Partitioner | undefined;
  }

  /** How it reads its parents. */
  get dependencies(): readonly Dependency[] {
    return nodeOf(this).links.dependencies;
  }

  /** The number of partitions. It may list files, but runs no job. */
  async getNumPartitions(): Promise<number> {
    await measure(nodeOf(this));
    return nodeOf(this).links.numPartitions;
  }

  /** The lineage as text. Each stage starts with its number of partitions, and `+-` marks a shuffle. */
  async toDebugString(): Promise<string> {
    await measure(nodeOf(this));
    return debugString(nodeOf(this));
  }

  /** Keeps each partition in memory once it is computed: `persist(StorageLevel.MEMORY_ONLY)`. */
  cache(): this {
    return this.persist();
  }

  /** Keeps each partition at `level` once it is computed. To change the level, `unpersist` first. */
  persist(level: StorageLevel = StorageLevel.MEMORY_ONLY): this {
    const node = nodeOf(this);
    checkArgument(level instanceof StorageLevel, "persist: the level", "one such as StorageLevel.DISK_ONLY", level);
    if (level === node.level) return this;
    if (node.level !== StorageLevel.NONE) {
      throw new KindlingError(
        `This RDD is already persisted as ${node.level}. Await unpersist() before changing that.`,
      );
    }
    node.level = level;
    node.engine.releaseWith(node, { rddIds: [node.id] });
    return this;
  }

  /** Frees the kept partitions, and keeps no more. */
  async unpersist(): Promise<this> {
    const node = nodeOf(this);
    node.level = StorageLevel.NONE;
    await node.engine.release({ rddIds: [node.id] });
    return this;
  }

  /** The level given to `persist`, or `StorageLevel.NONE`. */
  getStorageLevel(): StorageLevel {
    return nodeOf(this).level;
  }

  /** Makes the next action write the RDD to the checkpoint folder as it computes it, and then cut its lineage. */
  checkpoint(): this {
    const node = nodeOf(this), { checkpointDir } = node.engine;
    if (checkpointDir === undefined) {
      throw new KindlingError(
        "No checkpoint folder is set. Call sc.setCheckpointDir(path) first, or use localCheckpoint().",
      );
    }
    if (!node.checkpoint?.path && !node.checkpoint?.isWriting) node.checkpoint = new Checkpoint(node, checkpointDir);
    return this;
  }

  /** As `checkpoint`, but on the executors' disks. It needs no folder, and is lost with an executor. */
  localCheckpoint(): this {
    const node = nodeOf(this);
    node.checkpoint ??= new Checkpoint(node, undefined);
    return this;
  }

  /** Whether a checkpoint is complete, and the lineage cut. */
  isCheckpointed(): boolean {
    return nodeOf(this).checkpoint?.done ?? false;
  }

  /** The folder of a complete checkpoint, which `objectFile` opens. */
  getCheckpointFile(): string | undefined {
    return this.isCheckpointed() ? nodeOf(this).checkpoint!.path : undefined;
  }

  /** Its operator, its id and the user's line. */
  toString(): string {
    const { name, definition, id, site } = nodeOf(this);
    return `RDD ${name ?? definition.name}[${id}] at ${site}`;
  }
}
