import { checkArgument, checkOptionNames } from "../../core/arguments.ts";
import type { EffectsOrigin } from "../../core/driver_api.ts";
import { JobCancelledError } from "../../core/errors.ts";
import { callSite } from "../../serde/closure/stack.ts";
import { decodeFrame } from "../../serde/frame.ts";
import { decodeGraph } from "../../serde/graph.ts";
import type { Action, Effects, JobAction } from "../plan.ts";
import { Captured, capturedIn } from "./captured.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { planNodes } from "./job_plan.ts";
import { type ClassSet, parentsFirst, type RddNode, uniteClasses } from "./node.ts";
import { prepare } from "./prepare.ts";
import type { Total } from "./total.ts";

/** What every action takes as its last argument. */
export interface ActionOptions {
  /** Aborting it cancels the action's tasks, and rejects the action with an `AbortError`. */
  readonly signal?: AbortSignal;
}

/** Which records a job reads. */
export interface JobTarget {
  /** The action's RDD by default. */
  readonly node?: RddNode;
  /** All of them by default. */
  readonly partitions?: readonly number[];
  /** True for a look ahead, whose accumulator updates don't count. */
  readonly ahead?: boolean;
  /** True if the answer does not depend on this job's results. */
  readonly advisory?: boolean;
}

const capturedClasses = new WeakMap<ClassSet, Captured>();

/** One call of an action. It may take several jobs: to sample, to look at more partitions, or to end a checkpoint. */
export class ActionRun implements Disposable {
  readonly site: string = callSite();
  readonly #id: number;
  readonly #controller = new AbortController();
  readonly #signal: AbortSignal | undefined;
  /** The kept partitions whose accumulator updates have counted. */
  readonly #blocks = new Set<string>();
  /** The accumulators that it has updated. */
  readonly #totals = new Set<Total>();
  #failure: { error: unknown } | undefined;

  constructor(private readonly node: RddNode, private readonly name: string, options: ActionOptions = {}) {
    checkOptionNames(name, options, ["signal"]);
    const signal = this.#signal = options.signal;
    checkArgument(signal === undefined || signal instanceof AbortSignal, `${name}: signal`, "an AbortSignal", signal);
    this.#id = node.engine.nextId();
    node.engine.actions.add(this.#cancel);
    signal?.addEventListener("abort", this.#abort);
    if (signal?.aborted) this.#abort();
  }

  /** Makes the RDD ready, and gives its number of partitions. Its functions, and `extra`, are read at once. */
  async prepare(extra: readonly Captured[] = [], node: RddNode = this.node): Promise<number> {
    await prepare(node, extra, this);
    return node.links.numPartitions;
  }

  /** Runs a job, and gives each partition's results. */
  async job<T>(action: Action, target: JobTarget = {}): Promise<T[][]> {
    return (await this.frames(action, target)).map((frames) => allRecords<T>([frames]));
  }

  /** Runs a job, and gives each partition's results still encoded. */
  async frames(
    action: Action,
    { node = this.node, partitions, ahead, advisory }: JobTarget = {},
  ): Promise<Uint8Array[][]> {
    const own = capturedIn(action), count = await this.prepare(own, node), { engine } = node;
    const classes = await this.#shipClasses(uniteClasses([node.classes], own.flatMap(({ classes }) => classes)));
    await engine.settings.ready();
    const lineage = (): RddNode[] => parentsFirst(node, ({ parents }) => parents);
    let nodes = lineage();
    if (nodes.some(({ checkpoint }) => checkpoint && !checkpoint.done)) {
      for (const { checkpoint } of nodes) await checkpoint?.open();
      nodes = lineage();
    }
    const checkpoints = nodes.flatMap(({ checkpoint }) => checkpoint?.isWriting ? [checkpoint] : []);

    const { signal } = this.#controller;
    signal.throwIfAborted();
    const results = engine.driver.runJob({
      name: this.name,
      site: this.site,
      nodes: planNodes(nodes, classes),
      partitions: partitions ?? Array.from({ length: count }, (_, partition) => partition),
      action: { action, counted: !ahead } satisfies JobAction,
      actionId: this.#id,
      advisory,
      repeatable: action.kind !== "foreach" && action.kind !== "foreachPartition",
    }, { signal, onEffects: (effects, origin) => this.#apply((effects ?? {}) as Effects, origin, checkpoints) });

    const held = [own, ...nodes.map(({ links, definition }) => [links, definition])];
    running.add(held);
    for (const checkpoint of checkpoints) checkpoint.enter();
    const frames = await this.unlessCancelled(results).catch((error) => {
      for (const checkpoint of checkpoints) checkpoint.forgetParts();
      throw error;
    }).finally(() => {
      for (const checkpoint of checkpoints) checkpoint.leave();
      running.delete(held);
    });
    if (this.#failure) throw this.#failure.error;
    for (const checkpoint of checkpoints) await checkpoint.complete(this);
    return frames as Uint8Array[][];
  }

  /** Settles as `work` does, or rejects as soon as the action is cancelled. */
  unlessCancelled<T>(work: Promise<T>): Promise<T> {
    const { signal } = this.#controller, { promise, resolve, reject } = Promise.withResolvers<T>();
    const cancel = (): void => reject(signal.reason);
    if (signal.aborted) cancel();
    signal.addEventListener("abort", cancel);
    work.then(resolve, (error) => signal.aborted ? cancel() : reject(error));
    return promise.finally(() => signal.removeEventListener("abort", cancel));
  }

  /** Ends the action. */
  [Symbol.dispose](): void {
    const { engine } = this.node;
    this.#signal?.removeEventListener("abort", this.#abort);
    engine.actions.delete(this.#cancel);
    engine.driver.endAction(this.#id);
    engine.cleaner.nudge();
    for (const total of this.#totals) total.settle(this);
  }

  readonly #cancel = (reason: string, cause?: unknown): void => {
    this.#controller.abort(new JobCancelledError(`${this.name} at ${this.site} was cancelled: ${reason}.`, { cause }));
  };

  readonly #abort = (): void => this.#cancel("its signal was aborted", this.#signal!.reason);

  async #shipClasses(classes: ClassSet): Promise<Captured | undefined> {
    if (classes.size === 0) return undefined;
    if (!capturedClasses.has(classes)) capturedClasses.set(classes, new Captured([...classes], this.site));
    await Captured.read([capturedClasses.get(classes)!]);
    return capturedClasses.get(classes);
  }

  #apply({ updates, block, parts = [] }: Effects, origin: EffectsOrigin, checkpoints: readonly Checkpoint[]): void {
    for (const { checkpointId, partition, part } of parts) {
      checkpoints.find(({ id }) => id === checkpointId)?.record(partition, part);
    }
    const partition = block ?? origin.partition!;
    if (origin.outdated && this.#blocks.has(partition)) return;
    if (block !== undefined) this.#blocks.add(block);
    for (const total of this.#totals) total.withdraw(this, partition);
    if (!updates) return;
    try {
      for (const [id, update] of decodeGraph(updates) as [number, unknown][]) {
        const total = this.node.engine.accumulators.get(id)?.deref();
        if (total) this.#totals.add(total);
        total?.report(this, partition, update);
      }
    } catch (error) {
      this.#failure ??= { error };
    }
  }
}

/** What running jobs read. A checkpoint may cut it from the lineage meanwhile, and it must not be released. */
const running = new Set<object>();

/** The records in a partition's results. */
export function* recordsIn<T>(frames: Iterable<Uint8Array>): Generator<T> {
  for (const frame of frames) {
    const batch = decodeFrame(frame);
    for (let row = 0; row < batch.length; row++) yield batch.get(row) as T;
  }
}

/** The records in the results of several partitions, as one array. */
export function allRecords<T>(partitions: readonly Uint8Array[][]): T[] {
  const batches = partitions.flat().map((frame) => decodeFrame(frame)), records: T[] = [];
  for (const batch of batches) for (let row = 0; row < batch.length; row++) records.push(batch.get(row) as T);
  return records;
}

/** Runs an action of one job, and gives all of its results. */
export async function runAction<T>(node: RddNode, name: string, action: Action, options?: ActionOptions): Promise<T[]> {
  using run = new ActionRun(node, name, options);
  return allRecords(await run.frames(action));
}
