import { callSite } from "../../serde/closure/stack.ts";
import type { PartResult, Save } from "../../storage/output.ts";
import { StorageLevel } from "../../storage/storage_level.ts";
import type { ActionRun } from "./action_run.ts";
import { OneToOneDependency } from "./dependency.ts";
import { type Links, RddNode } from "./node.ts";
import { fileSource } from "./sources.ts";

/** Keeps a local checkpoint's blocks for as long as the node that reads them, even once a reliable one is asked for. */
const sources = new WeakMap<RddNode, Checkpoint>();

/** An RDD's way from being marked, through jobs that store its partitions, to having its lineage cut. */
export class Checkpoint {
  /** The id of the plan node that stores the partitions, and of a local checkpoint's blocks. */
  readonly id: number;
  readonly site: string = callSite();
  readonly name: string;
  /** Where a reliable checkpoint is written; undefined for a local one. */
  readonly path: string | undefined;
  /** A local checkpoint is on disk, where any executor can read it and nothing evicts it. */
  level: StorageLevel | undefined;
  save: Save | undefined;
  done = false;
  readonly #parts = new Map<number, PartResult | undefined>();
  #opening: Promise<void> | undefined;
  #committing: Promise<void> | undefined;
  #open = false;
  #jobs = 0;

  /** With a `directory`, the checkpoint is reliable. */
  constructor(private readonly node: RddNode, directory: string | undefined) {
    this.id = node.engine.nextRddId();
    this.name = directory === undefined ? "localCheckpoint" : "checkpoint";
    this.path = directory && `${directory}/rdd-${node.id}`;
  }

  /** Whether jobs that compute the RDD also store it. */
  get isWriting(): boolean {
    return this.#open && !this.#committing;
  }

  /** Makes a place for the partitions. */
  open(): Promise<void> {
    return this.#opening ??= this.#begin().catch((error) => {
      this.#opening = undefined;
      throw error;
    });
  }

  /** Counts a job that may write to it. It is not committed until `leave`. */
  enter(): void {
    this.#jobs++;
  }

  /** Counts such a job's end. */
  leave(): void {
    this.#jobs--;
  }

  /** Notes a stored partition. A later one replaces it, as what the earlier was computed from may have changed. */
  record(partition: number, part: PartResult | undefined): void {
    this.#parts.set(partition, part);
  }

  /** Forgets the stored partitions after a failed job, which may have left old ones beside new ones. */
  forgetParts(): void {
    this.#parts.clear();
  }

  /** Stores the partitions that no job has, and cuts the lineage. Of concurrent jobs, the last to end does so. */
  async complete(run: ActionRun): Promise<void> {
    if (!this.isWriting || this.#jobs > 0) return await this.#committing;
    const all = Array.from({ length: this.node.links.numPartitions }, (_, partition) => partition);
    const partitions = all.filter((partition) => !this.#parts.has(partition));
    // That job completes the checkpoint in its turn.
    if (partitions.length > 0) await run.job({ kind: "count" }, { node: this.node, partitions, ahead: true });
    else await (this.#committing = this.#commit(all));
  }

  /** Removes what an unfinished checkpoint has written. */
  async discard(): Promise<void> {
    this.node.engine.openCheckpoints.delete(this);
    await this.save?.abort();
  }

  async #begin(): Promise<void> {
    const { engine, level } = this.node;
    if (this.path) {
      this.save = await (await import("../../storage/output.ts")).beginSave(this.path, "object");
      engine.openCheckpoints.add(this);
    } else {
      this.level = [StorageLevel.DISK_ONLY, StorageLevel.DISK_ONLY_2, StorageLevel.DISK_ONLY_3][level.replication - 1];
      engine.releaseWith(this, { rddIds: [this.id] });
    }
    this.#open = true;
  }

  async #commit(partitions: number[]): Promise<void> {
    const { node } = this;
    node.engine.openCheckpoints.delete(this);
    try {
      await this.save?.commit(partitions.map((partition) => this.#parts.get(partition)!));
    } catch (error) {
      node.checkpoint = undefined;
      throw error;
    }
    const stored = await this.#reader(), { numPartitions, partitioner } = node.links;
    const links: Links = { numPartitions, partitioner, dependencies: [new OneToOneDependency(stored.rdd)] };
    stored.classes = node.classes;
    stored.ready = true;
    sources.set(stored, this);
    node.definition = { name: node.definition.name, op: { kind: "concat" }, link: constant(node.links = links) };
    this.done = true;
  }

  async #reader(): Promise<RddNode> {
    const { node: { engine, links: { numPartitions } }, name, site } = this;
    if (this.path && numPartitions > 0) {
      const files = fileSource(engine, name, "object", this.path, { exact: true });
      await files.definition.measure!();
      return new RddNode(
        engine,
        { name, site, op: files.definition.op, link: constant(files.definition.link()) },
        this.id,
      );
    }
    const link = constant({ numPartitions, dependencies: [] });
    return Object.assign(new RddNode(engine, { name, site, op: { kind: "irreplaceable" }, link }, this.id), {
      level: this.level ?? StorageLevel.NONE,
    });
  }
}

/** Made apart, so that the closure holds nothing of the lineage that was cut. */
function constant(links: Links): () => Links {
  return () => links;
}
