import { formatMillis, plural } from "../format.ts";
import type { JobStatus, StageStatus } from "../types.ts";
import { graphSection } from "./graph.ts";
import {
  amounts,
  badge,
  type Content,
  durations,
  elapsed,
  failure,
  html,
  link,
  progress,
  section,
  sizes,
  table,
  type View,
} from "./parts.ts";
import { timelineSection } from "./timeline.ts";

/** One job: its failure, graph, stages and timeline. */
export function jobPage(view: View, job: JobStatus): Content {
  const stages = view.app.history.stages(job.stageIds).sort((a, b) => a.id - b.id);
  const omitted = stages.reduce((sum, stage) => sum + stage.omittedTasks, 0);
  return [
    html`<h1>Job ${job.id} <span class="name">${job.name}</span></h1>`,
    html`<p class="facts">${badge(job.status)}${progress(job)}<span>${formatMillis(elapsed(view, job))}</span></p>`,
    failure(job.error),
    graphSection(view, stages),
    section(
      "Stages",
      table(stages, [
        { title: "Stage", cell: (stage) => stage.id },
        { title: "Name", cell: (stage) => link(view, `stage-${stage.id}`, stage.name) },
        { title: "Status", cell: (stage) => [badge(stage.status), retries(stage)] },
        { title: "Tasks", cell: progress },
        durations(view),
        amounts("Records in", (stage) => stage.inputRecords + stage.shuffleReadRecords),
        sizes("Input", (stage) => stage.inputBytes),
        sizes("Shuffle read", (stage) => stage.shuffleReadBytes),
        sizes("Shuffle write", (stage) => stage.shuffleWriteBytes),
        sizes("Output", (stage) => stage.outputBytes),
        sizes("Spill", (stage) => stage.spilledBytes),
        { title: "Skew", cell: skew, numeric: true },
      ], "This job has no stages."),
      "Skew is the most records in a partition, over the mean",
    ),
    timelineSection(view, view.app.history.tasks(job.stageIds), omitted),
  ];
}

function retries({ failedTasks }: StageStatus): Content {
  return failedTasks > 0 && html`
    <small class="warning">${plural(failedTasks, "failed task")}</small>
  `;
}

function skew({ skew }: StageStatus): Content {
  if (!skew) return false;
  const { ratio, max } = skew.records;
  // A handful of records is often uneven, and costs nothing.
  return html`<span class="${ratio >= 2 && max >= 1000 && "warning"}">${ratio.toFixed(1)}×</span>`;
}
