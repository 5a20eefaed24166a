import { KindlingError } from "./errors.ts";

let current: TaskContext | undefined;

/** What a running task can know about itself. */
export class TaskContext {
  /** Only the engine makes one; call {@link TaskContext.get}. */
  constructor(
    /** The partition that the task computes. */
    readonly partitionId: number,
    /** The stage that the task belongs to. */
    readonly stageId: number,
    /** Earlier attempts at this partition, from 0. */
    readonly attemptNumber: number,
    /** The executor that runs the task. */
    readonly executorId: string,
    /** Unique to this attempt in the application. */
    readonly taskAttemptId: number,
  ) {}

  /** The running task. Throws outside a function given to an operator. */
  static get(): TaskContext {
    if (current) return current;
    throw new KindlingError("TaskContext.get() was called outside a task. Call it in a function given to an operator.");
  }
}

/** Sets what {@link TaskContext.get} gives on this thread. */
export function setTaskContext(context: TaskContext | undefined): void {
  current = context;
}

/** Whether this thread is running a task. */
export function insideTask(): boolean {
  return current !== undefined;
}
