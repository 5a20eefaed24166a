import { join } from "node:path";
import { emptyMetrics, type TaskMetrics } from "../core/metrics.ts";
import { type MemoryBudget, Reservation } from "./memory_budget.ts";

/** Where an executor's attempts keep their scratch files, so that the host can remove those of one that is lost. */
export function scratchRoot(hostDirectory: string, executorId: string): string {
  return join(hostDirectory, `scratch-${encodeURIComponent(executorId)}`);
}

/** What one task attempt holds: memory, scratch files and open resources. All of it is let go at the attempt's end. */
export class TaskScope {
  /** What the attempt has done so far. */
  readonly metrics: TaskMetrics = emptyMetrics();
  readonly #cleanups: (() => void)[] = [];
  #scratch: string | undefined;
  #files = 0;

  /**
   * @param root Where the attempt's own folder goes.
   * @param batchRows The most records in a batch.
   * @param tick Called between batches. It throws if the attempt was cancelled.
   */
  constructor(
    readonly taskId: number,
    private readonly root: string,
    readonly budget: MemoryBudget,
    readonly batchRows: number,
    readonly tick: () => void,
  ) {}

  /** A folder for this attempt alone, made on first use. */
  get directory(): string {
    if (this.#scratch === undefined) {
      const path = join(this.root, `task-${this.taskId}`);
      Deno.mkdirSync(path, { recursive: true });
      this.defer(() => Deno.removeSync(path, { recursive: true }));
      this.#scratch = path;
    }
    return this.#scratch;
  }

  /** A new path in {@link directory}. */
  scratchPath(): string {
    return join(this.directory, `spill-${this.#files++}`);
  }

  /** A new holder of execution memory. */
  reserve(): Reservation {
    return new Reservation(this.budget);
  }

  /** Runs `cleanup` when the attempt ends, however it ends. The last one given runs first. */
  defer(cleanup: () => void): void {
    this.#cleanups.push(cleanup);
  }

  /** Ends the attempt. */
  close(): void {
    for (const cleanup of this.#cleanups.splice(0).reverse()) {
      try {
        cleanup();
      } catch {
        // A file that is already gone must not hide the task's outcome, nor keep other resources held.
      }
    }
    this.metrics.peakMemoryBytes = this.budget.peak;
    this.budget.endTask();
  }
}
