import { formatBytes, formatCount, formatMillis, plural } from "../format.ts";
import type { Skew, Spread, StageStatus, TaskStatus } from "../types.ts";
import {
  amounts,
  badge,
  type Column,
  type Content,
  durations,
  elapsed,
  failure,
  type Html,
  html,
  link,
  mostTelling,
  progress,
  section,
  shorten,
  sizes,
  table,
  tiles,
  type View,
} from "./parts.ts";
import { timelineSection } from "./timeline.ts";

const MAX_TASK_ROWS = 100;

const MEASURES: [key: keyof Skew, title: string, format: (value: number) => string][] = [
  ["runMillis", "Run time", formatMillis],
  ["records", "Records in", formatCount],
  ["bytes", "Bytes in", formatBytes],
  ["shuffleWriteBytes", "Shuffle write", formatBytes],
  ["spilledBytes", "Spill", formatBytes],
];

/** One stage: its totals, its skew, its timeline and its tasks. */
export function stagePage(view: View, stage: StageStatus): Content {
  const tasks = view.app.history.tasks([stage.id]);
  const facts = [
    stage.startTime !== undefined && formatMillis(elapsed(view, stage)),
    stage.attempts > 1 && `Submitted ${stage.attempts} times`,
    stage.shuffleWriter && `${stage.shuffleWriter} shuffle, ${plural(stage.shuffleFiles, "file")}`,
    ...stage.jobIds.map((id) => link(view, `job-${id}`, `Job ${id}`)),
  ].filter(Boolean).map((fact) => html`<span>${fact}</span>`);
  return [
    html`<h1>Stage ${stage.id} <span class="name">${stage.name}</span></h1>`,
    html`<p class="facts">${badge(stage.status)}${progress(stage)}${facts}</p>`,
    failure(stage.error),
    stage.skew && [totals(stage), skewSection(stage.skew)],
    timelineSection(view, tasks, stage.omittedTasks),
    taskSection(view, tasks, tasks.length + stage.omittedTasks),
  ];
}

function totals(stage: StageStatus): Html {
  const records = (count: number): string => plural(count, "record");
  return tiles([
    ["Run time", formatMillis(stage.runMillis), "over all tasks"],
    stage.inputRecords > 0 &&
    ["Input records", formatCount(stage.inputRecords), `${formatBytes(stage.inputBytes)} from files`],
    stage.shuffleReadRecords > 0 && [
      "Shuffle read",
      formatBytes(stage.shuffleReadBytes),
      `${records(stage.shuffleReadRecords)} in ${formatMillis(stage.shuffleFetchMillis)}`,
    ],
    stage.kind === "shuffle-map" && [
      "Shuffle write",
      formatBytes(stage.shuffleWriteBytes),
      `${records(stage.shuffleWriteRecords)} in ${formatMillis(stage.shuffleWriteMillis)}`,
    ],
    stage.outputRecords > 0 && ["Output", formatBytes(stage.outputBytes), records(stage.outputRecords)],
    ["Spill", formatBytes(stage.spilledBytes), plural(stage.spills, "spill")],
    ["Peak memory", formatBytes(stage.peakMemoryBytes), "in one task"],
  ]);
}

function skewSection(skew: Skew): Html {
  const rows = MEASURES.map(([key, title, format]) => ({ ...skew[key], title, format })).filter((row) => row.max > 0);
  const quantile = (title: string, key: keyof Spread): Column<typeof rows[number]> => (
    { title, numeric: true, cell: (row) => row.format(row[key]) }
  );
  return section(
    "Skew across partitions",
    table(rows, [
      { title: "Measure", cell: (row) => row.title },
      { title: "Spread, from zero", cell: boxPlot },
      quantile("Least", "min"),
      quantile("25%", "p25"),
      quantile("Median", "median"),
      quantile("75%", "p75"),
      quantile("Most", "max"),
      { title: "In partition", numeric: true, cell: (row) => row.maxPartition },
      { title: "Most / mean", numeric: true, cell: (row) => `${row.ratio.toFixed(1)}×` },
    ], "The tasks did no work that can be measured."),
  );
}

function boxPlot({ min, p25, median, p75, max }: Spread): Html {
  const x = (value: number): number => Math.round(2 + 216 * value / max);
  return html`
    <svg class="box" width="220" height="14">
      <path d="M${x(min)},3v8m0,-4H${x(max)}m0,-4v8" />
      <rect x="${x(p25)}" y="1" width="${x(p75) - x(p25)}" height="12" />
      <path class="median" d="M${x(median)},0v14" />
    </svg>
  `;
}

function taskSection(view: View, tasks: TaskStatus[], total: number): Html {
  const rows = mostTelling(view, tasks, MAX_TASK_ROWS);
  const read = ({ metrics }: TaskStatus): number => metrics ? metrics.inputRecords + metrics.shuffleReadRecords : 0;
  const content = table(rows, [
    { title: "Partition", cell: (task) => task.partition },
    { title: "Attempt", cell: (task) => `${task.attemptNumber}${task.speculative ? ", speculative" : ""}` },
    { title: "Executor", cell: (task) => task.executorId },
    { title: "Status", cell: (task) => [badge(task.status), taskError(task)] },
    durations(view),
    amounts("Records in", read),
    sizes("Input", (task) => task.metrics?.inputBytes ?? 0),
    sizes("Shuffle read", (task) => task.metrics?.shuffleReadBytes ?? 0),
    amounts("Fetch time", (task) => task.metrics?.shuffleFetchMillis ?? 0, formatMillis),
    sizes("Shuffle write", (task) => task.metrics?.shuffleWriteBytes ?? 0),
    amounts("Write time", (task) => task.metrics?.shuffleWriteMillis ?? 0, formatMillis),
    sizes("Spill", (task) => task.metrics?.spilledBytes ?? 0),
    sizes("Peak memory", (task) => task.metrics?.peakMemoryBytes ?? 0),
  ], total > 0 ? "This stage's tasks have left the history." : "No task has run.");
  const count = rows.length < total ? `${rows.length} of ${formatCount(total)}, failed` : "Failed";
  return section("Tasks", content, rows.length > 0 && `${count} and slowest first`);
}

function taskError({ error }: TaskStatus): Content {
  return error && html`<details><summary>${shorten(error.message, 60)}</summary>${failure(error)}</details>`;
}
