import type { TaskControl, TaskResult, TaskSpec } from "../../core/execution.ts";
import type { PlanNode, StagePlan } from "../../core/lineage.ts";
import { setTaskContext, TaskContext } from "../../core/task_context.ts";
import { encodeFrame } from "../../serde/frame.ts";
import type { TaskScope } from "../../storage/task_scope.ts";
import type { Effects, JobAction, NodeOp } from "../plan.ts";
import { runAction } from "./actions.ts";
import { runMapTask } from "./map_task.ts";
import { labelOf } from "./pipeline.ts";
import { type ExecutorServices, Task } from "./task.ts";

const nodesByStage = new WeakMap<StagePlan, Map<number, PlanNode>>();

/** Runs one attempt, and lets go of all that it held. */
export async function runTask(
  stage: StagePlan,
  spec: TaskSpec,
  control: TaskControl,
  scope: TaskScope,
  services: ExecutorServices,
): Promise<TaskResult> {
  const start = performance.now(), { partition, stageId, attemptNumber, taskId } = spec;
  if (!nodesByStage.has(stage)) nodesByStage.set(stage, new Map(stage.nodes.map((node) => [node.id, node])));
  const task = new Task(spec, nodesByStage.get(stage)!, scope, control, services);
  setTaskContext(new TaskContext(partition, stageId, attemptNumber, services.environment.executorId, taskId));
  try {
    return { ...await task.guard(() => compute(task, stage)), metrics: scope.metrics };
  } finally {
    scope.close();
    setTaskContext(undefined);
    scope.metrics.runMillis = performance.now() - start;
  }
}

async function compute(task: Task, { nodes, output }: StagePlan): Promise<Omit<TaskResult, "metrics">> {
  const node = nodes.at(-1)!, part = { node, partition: task.spec.partition }, { classes } = node.op as NodeOp;
  if (classes) await task.resolve(classes, part.partition);
  if (output.kind === "shuffle") {
    return { mapOutput: await runMapTask(task, part, output), effects: effectsOf(task, true) };
  }
  const { action, counted } = output.action as JobAction;
  const label = `${action.kind === "sampleKeys" ? "The sort of" : "The action on"} ${labelOf(node)}`;
  const batches = await runAction(task, part, action, label);
  return { value: batches.map((batch) => encodeFrame(batch)), effects: effectsOf(task, counted) };
}

function effectsOf({ ledger, parts }: Task, counted: boolean): Effects | undefined {
  const updates = counted ? ledger.encode() : undefined;
  return updates || parts.length > 0 ? { updates, parts } : undefined;
}
