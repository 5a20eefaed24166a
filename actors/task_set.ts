import type { TaskInfo } from "../core/events.ts";
import type { TaskRequest, TaskSetSpec } from "./messages.ts";

/** How long a task that keeps failing on one executor waits for another. */
const AVOID_MILLIS = 3000;
/** An executor that fails this many of a stage's tasks in a row is avoided for as long as it takes. */
const SUSPECT_FAILURES = 3;
const SPECULATION = { quantile: 0.75, multiplier: 2, minMillis: 100 };

/** An executor as the TaskScheduler sees it. */
export interface Slot {
  readonly executorId: string;
  readonly hostId: string;
}

/** A task on an executor. */
export interface Attempt {
  readonly info: TaskInfo;
  readonly set: TaskSet;
  readonly startedAt: number;
  cancelledAt?: number;
}

/** The settings and facts that placing a task depends on. */
export interface Placement {
  readonly maxTaskFailures: number;
  readonly localityWaitMillis: number;
  readonly speculation: boolean;
  /** The executors that are alive and not left out. */
  readonly usable: ReadonlyMap<string, Slot>;
  /** Asks for another offer at this time. */
  wakeAt(time: number): void;
}

/** One partition's history, across all attempts at its stage. */
interface Task {
  request: TaskRequest;
  attempts: number;
  /** The executor of each failure. */
  readonly failedOn: string[];
  /** When it began to avoid those executors. */
  avoidingSince?: number;
  /** Its attempts that are running and not cancelled. */
  running: Attempt[];
}

/** The tasks of one stage: which are wanted, where each should run, and how each has fared. */
export class TaskSet {
  spec!: TaskSetSpec;
  readonly #tasks = new Map<number, Task>();
  /** What the current attempt has yet to compute, and the part of that which is not running. */
  readonly #wanted = new Set<Task>();
  readonly #queued = new Set<Task>();
  /** Stacks of queued tasks by where they should run. An entry that is no longer queued is skipped. */
  #places = new Map<string, Task[]>();
  readonly #retries = new Set<Task>();
  /** For each executor, the tasks that it has failed since it last succeeded. */
  readonly #streaks = new Map<string, Set<Task>>();
  #durations: number[] = [];
  #median = { of: 0, millis: 0 };
  #lastLocalLaunch = 0;

  constructor(private readonly placement: Placement) {}

  /** Whether an offer could be taken up. */
  get hungry(): boolean {
    return this.#queued.size > 0 || (this.#wanted.size > 0 && this.#speculating);
  }

  get #speculating(): boolean {
    const enough = Math.max(1, Math.floor(this.spec.tasks.length * SPECULATION.quantile));
    return this.placement.speculation && this.spec.repeatable && this.#durations.length >= enough;
  }

  /** Starts a stage attempt. A partition that an earlier attempt is still computing is launched only if that fails. */
  submit(spec: TaskSetSpec, now: number): void {
    this.suspend();
    this.spec = spec;
    this.#lastLocalLaunch = now;
    this.#durations = [];
    this.#median = { of: 0, millis: 0 };
    for (const request of spec.tasks) {
      const task = this.#tasks.get(request.partition) ?? { request, attempts: 0, failedOn: [], running: [] };
      task.request = request;
      this.#tasks.set(request.partition, task);
      this.#wanted.add(task);
      if (task.running.length === 0) this.#queued.add(task);
      if (task.running.length === 0 && task.failedOn.length > 0) this.#retries.add(task);
    }
    this.index();
  }

  /** Launches nothing more until the next `submit`. */
  suspend(): void {
    for (const tasks of [this.#wanted, this.#queued, this.#retries, this.#places]) tasks.clear();
  }

  /** Files the queued tasks by place, as must be done again when the usable executors change. */
  index(): void {
    const places = this.#places = new Map<string, Task[]>();
    for (const task of [...this.#queued].reverse()) {
      if (this.#retries.has(task)) continue;
      const preferred = task.request.preferred.filter((copy) => this.placement.usable.has(copy.executorId));
      // A replica has no address until its executor has adopted it.
      const keys = preferred.map(({ tier, address, executorId, hostId }) =>
        tier === "memory" || address === undefined ? `on ${executorId}` : `at ${hostId}`
      );
      for (const key of keys.length > 0 ? [...keys, "elsewhere"] : ["anywhere"]) {
        if (!places.get(key)?.push(task)) places.set(key, [task]);
      }
    }
  }

  /** Starts the best task for a free executor, if there is one. */
  offer(slot: Slot, taskId: number, now: number): { attempt: Attempt; request: TaskRequest } | undefined {
    const queued = this.#retryFor(slot, now) ?? this.#nearestTo(slot, now);
    const task = queued ?? this.#straggler(slot, now);
    if (!task) return undefined;
    const { stageId, attempt: stageAttempt } = this.spec;
    const { request } = task;
    const info = {
      taskId,
      stageId,
      stageAttempt,
      partition: request.partition,
      attemptNumber: task.attempts++,
      executorId: slot.executorId,
      speculative: !queued,
    };
    const attempt = { info, set: this, startedAt: now };
    this.#queued.delete(task);
    this.#retries.delete(task);
    task.running.push(attempt);
    return { attempt, request };
  }

  #retryFor({ executorId }: Slot, now: number): Task | undefined {
    const { usable, maxTaskFailures } = this.placement;
    for (const task of this.#retries) {
      const { failedOn } = task;
      if (!failedOn.includes(executorId) || failedOn.length < Math.min(2, maxTaskFailures - 1)) return task;
      if (usable.keys().every((id) => failedOn.includes(id))) return task;
      if ((this.#streaks.get(executorId)?.size ?? 0) >= SUSPECT_FAILURES) continue;
      if (this.#due((task.avoidingSince ??= now) + AVOID_MILLIS, now)) return task;
    }
  }

  #nearestTo({ executorId, hostId }: Slot, now: number): Task | undefined {
    const local = this.#peek(`on ${executorId}`) ?? this.#peek(`at ${hostId}`);
    if (local) this.#lastLocalLaunch = now;
    const near = local ?? this.#peek("anywhere");
    if (near) return near;
    const far = this.#peek("elsewhere");
    return far && this.#due(this.#lastLocalLaunch + this.placement.localityWaitMillis, now) ? far : undefined;
  }

  #peek(place: string): Task | undefined {
    const stack = this.#places.get(place);
    while (stack?.length) {
      const task = stack.at(-1)!;
      if (this.#queued.has(task) && !this.#retries.has(task)) return task;
      stack.pop();
    }
  }

  #straggler({ executorId }: Slot, now: number): Task | undefined {
    if (this.#queued.size > 0 || !this.#speculating) return undefined;
    if (this.#durations.length > this.#median.of * 1.1) {
      const sorted = this.#durations.toSorted((a, b) => a - b);
      this.#median = { of: sorted.length, millis: sorted[sorted.length >> 1] };
    }
    const limit = Math.max(SPECULATION.minMillis, this.#median.millis * SPECULATION.multiplier);
    return this.#wanted.values().find(({ running, failedOn }) =>
      running.length === 1 && !failedOn.includes(executorId) && this.#due(running[0].startedAt + limit, now)
    );
  }

  #due(time: number, now: number): boolean {
    if (now < time) this.placement.wakeAt(time);
    return now >= time;
  }

  /** Notes a success. Gives the other executors on which the same task had failed more than once. */
  succeeded(attempt: Attempt, now: number): string[] {
    const { executorId, partition } = attempt.info;
    const { failedOn } = this.#tasks.get(partition)!;
    this.#durations.push(now - attempt.startedAt);
    this.#streaks.delete(executorId);
    return [...new Set(failedOn.filter((id, place) => id !== executorId && failedOn.indexOf(id) < place))];
  }

  /** Counts a failure against a task, and gives its total. */
  failed({ info }: Attempt): number {
    const task = this.#tasks.get(info.partition)!;
    this.#streaks.set(info.executorId, (this.#streaks.get(info.executorId) ?? new Set<Task>()).add(task));
    return task.failedOn.push(info.executorId);
  }

  /** Stops counting on an attempt. Its task is queued again if it is still wanted. */
  detach(attempt: Attempt): void {
    const task = this.#tasks.get(attempt.info.partition)!;
    task.running = task.running.filter((each) => each !== attempt);
    if (task.running.length > 0 || !this.#wanted.has(task)) return;
    this.#queued.add(task);
    this.#retries.add(task);
  }

  /** Stops wanting a partition, and gives its running attempts. */
  settle(partition: number): readonly Attempt[] {
    const task = this.#tasks.get(partition);
    if (task) [this.#wanted, this.#queued, this.#retries].forEach((tasks) => tasks.delete(task));
    return task?.running ?? [];
  }

  /** Every attempt that is running and not cancelled. */
  running(): Attempt[] {
    return [...this.#tasks.values()].flatMap((task) => task.running);
  }
}
