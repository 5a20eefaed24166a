import { FetchFailedError } from "../../core/errors.ts";
import type { ExecutorEnvironment, TaskControl, TaskSpec } from "../../core/execution.ts";
import type { PlanNode, PlanShuffle } from "../../core/lineage.ts";
import { revive, type Revived } from "../../serde/closure/revive.ts";
import type { ShuffleManager } from "../../shuffle/manager.ts";
import { ShuffleReader } from "../../shuffle/reader.ts";
import type { ShuffleStores } from "../../shuffle/store.ts";
import type { BlockManager } from "../../storage/block_manager.ts";
import type { TaskScope } from "../../storage/task_scope.ts";
import { type Effects, type Fn, isFn, type SharedToken, type Snapshot } from "../plan.ts";
import { BUILTINS } from "./builtins.ts";
import { type Callable, type LoopHost, sameCodeAs, type Stream } from "./loop.ts";
import { computeOp } from "./operators.ts";
import { type Input, isStored } from "./pipeline.ts";
import { type ExecutorPayloads, Ledger } from "./shared_variables.ts";
import { readStored } from "./stored.ts";

/** What an executor lends to each of its tasks. */
export interface ExecutorServices {
  readonly environment: ExecutorEnvironment;
  readonly blocks: BlockManager;
  readonly shuffles: ShuffleStores;
  readonly payloads: ExecutorPayloads;
  readonly compressShuffles: boolean;
  /** The shuffle manager with this name. */
  manager(name: string): Promise<ShuffleManager>;
  /** One of the public API's exports. */
  engine(name: string): Promise<unknown>;
}

/** One running attempt: its plan, its copies of the user's functions, and what it has to report. */
export class Task implements LoopHost {
  /** The attempt's accumulator updates. */
  readonly ledger: Ledger = new Ledger();
  /** The checkpoint partitions that the attempt has stored. */
  readonly parts: NonNullable<Effects["parts"]>[number][] = [];
  readonly #revived = new Map<number, Promise<Revived>>();
  #failure: { error: unknown } | undefined;

  constructor(
    readonly spec: TaskSpec,
    private readonly nodes: ReadonlyMap<number, PlanNode>,
    readonly scope: TaskScope,
    readonly control: TaskControl,
    readonly services: ExecutorServices,
  ) {}

  /** A node of the stage. */
  node(id: number): PlanNode {
    return this.nodes.get(id)!;
  }

  tick(): void {
    this.control.tick();
  }

  poison(error: unknown): void {
    this.#failure ??= { error };
  }

  /** Runs the attempt's work. An upstream error fails it even if user code caught or replaced that error. */
  async guard<T>(work: () => Promise<T>): Promise<T> {
    let result: T;
    try {
      result = await work();
    } catch (error) {
      throw this.#failure ? this.#failure.error : error;
    }
    if (this.#failure) throw this.#failure.error;
    for (const revived of this.#revived.values()) (await revived).assertUnchanged();
    return result;
  }

  /** The value that `fn` refers to. One of the engine's own is made for `partition`. */
  async resolve<T = Callable>(fn: Fn, partition: number): Promise<T> {
    if (!("builtin" in fn)) return (await this.#revive(fn.snapshot!)).values[fn.index] as T;
    const args: unknown[] = [], create: Callable = BUILTINS[fn.builtin];
    for (const arg of fn.args) args.push(isFn(arg) ? await this.resolve(arg, partition) : arg);
    const made = await create({ partition, payloads: this.services.payloads }, ...args);
    if (typeof made === "function") sameCodeAs(made, create);
    return made;
  }

  /** The records of a source. */
  async open(input: Input): Promise<Stream> {
    await undefined; // A fresh stack, however long the lineage.
    if ("shuffle" in input) return await this.#readShuffle(input.shuffle, input.partition, input.onMap);
    return await (isStored(input) ? readStored(this, input) : computeOp(this, input));
  }

  async #readShuffle({ shuffleId, writer }: PlanShuffle, partition: number, onMap?: () => void): Promise<Stream> {
    const { environment, shuffles } = this.services, outputs = this.control.mapOutputs(shuffleId);
    if (!outputs) throw new FetchFailedError(shuffleId, undefined);
    const manager = await this.services.manager(writer);
    const source = { shuffleId, partition, outputs, manager, store: shuffles.of(shuffleId), onMap };
    return new ShuffleReader(source, environment, this.scope).batches();
  }

  #revive(snapshot: Snapshot): Promise<Revived> {
    let revived = this.#revived.get(snapshot.id);
    if (!revived) {
      const shared = (token: unknown): Promise<unknown> => this.#shared(token as SharedToken, snapshot);
      revived = revive(snapshot.bytes, { shared, engine: this.services.engine }).then((instance) => {
        this.scope.defer(() => instance.release());
        return instance;
      });
      this.#revived.set(snapshot.id, revived);
    }
    return revived;
  }

  async #shared(token: SharedToken, snapshot: Snapshot): Promise<unknown> {
    if (token.kind === "broadcast") return await this.services.payloads.broadcast(token);
    const merge = snapshot.merges.get(token.id);
    return this.ledger.accumulator(token, merge && await this.resolve(merge, 0));
  }
}
