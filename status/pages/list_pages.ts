/**
 * The pages in the navigation bar.
 * @module
 */
import { formatBytes, formatCount, formatMillis, plural } from "../format.ts";
import type { BlockStatus, JobStatus } from "../types.ts";
import {
  amounts,
  badge,
  byExecutor,
  type Column,
  type Content,
  durations,
  html,
  link,
  progress,
  section,
  shorten,
  sizes,
  table,
  tiles,
  type View,
} from "./parts.ts";
import { timelineSection } from "./timeline.ts";

/** The application's totals, and its jobs: running ones first, then the newest. */
export function jobsPage(view: View): Content {
  const { history, info } = view.app;
  const { jobs, tasks, metrics } = history.totals;
  const running = (job: JobStatus): number => Number(job.status === "running");
  const rows = history.jobs().sort((a, b) => running(b) - running(a) || b.id - a.id);
  const total = jobs.running + jobs.succeeded + jobs.failed + jobs.cancelled;
  const executors = history.executors(), alive = executors.filter((executor) => executor.alive).length;
  const blocks = history.storage();
  const others = (counts: typeof jobs): string =>
    `${formatCount(counts.running)} running, ${formatCount(counts.failed)} failed`;
  const name = (job: JobStatus): Content => [
    link(view, `job-${job.id}`, job.name),
    job.status === "failed" && job.error && html`<div class="warning">${shorten(job.error.message, 140)}</div>`,
  ];
  return [
    tiles([
      ["Jobs", formatCount(total), others(jobs)],
      ["Tasks done", formatCount(tasks.succeeded), others(tasks)],
      ["Executors", formatCount(alive), alive < executors.length ? `${executors.length - alive} removed` : info.master],
      ["Shuffled", formatBytes(metrics.shuffleWriteBytes), plural(metrics.shuffleFiles, "file")],
      ["Spilled", formatBytes(metrics.spilledBytes), plural(metrics.spills, "spill")],
      ["Cached", formatBytes(totalBytes(blocks)), plural(blocks.length, "block")],
    ]),
    section(
      "Jobs",
      table(rows, [
        { title: "Job", cell: (job) => job.id },
        { title: "Name", cell: name },
        { title: "Status", cell: (job) => badge(job.status) },
        { title: "Tasks", cell: progress },
        amounts("Stages", (job) => job.stageIds.length),
        { title: "Started", numeric: true, cell: (job) => `+${formatMillis(job.startTime - info.startTime)}` },
        durations(view),
      ], "No job has started yet."),
      rows.length < total && `The latest ${formatCount(rows.length)} of ${formatCount(total)}`,
    ),
  ];
}

/** The executors, what they ran, and the actors' mailboxes. */
export function executorsPage(view: View): Content {
  const { history } = view.app;
  const blocks = Map.groupBy(history.storage(), (block) => block.executorId);
  const tasks = history.tasks();
  const total = Object.values(history.totals.tasks).reduce((sum, count) => sum + count);
  return [
    section(
      "Executors",
      table(history.executors(), [
        { title: "Executor", cell: (executor) => executor.id },
        { title: "Host", cell: (executor) => executor.hostId },
        { title: "Process", cell: (executor) => executor.pid },
        {
          title: "Status",
          cell: ({ alive, removedReason }) => [badge(alive ? "alive" : "removed"), " ", removedReason],
        },
        amounts("Running", (executor) => executor.runningTasks),
        amounts("Tasks done", (executor) => executor.completedTasks),
        amounts("Failed", (executor) => executor.failedTasks),
        amounts("Busy", (executor) => executor.busyMillis, formatMillis),
        sizes("Cached", (executor) => totalBytes(blocks.get(executor.id) ?? [])),
      ], "No executor has started yet."),
    ),
    timelineSection(view, tasks, total - tasks.length),
    section(
      "Mailboxes",
      tiles(Object.entries(view.app.mailboxDepths()).map(([actor, depth]) => [actor, formatCount(depth)])),
      "Messages waiting for each actor",
    ),
  ];
}

/** Cached blocks, by RDD and by executor. */
export function storagePage(view: View): Content {
  const blocks = view.app.history.storage();
  const rdds = new Map(view.app.history.cachedRdds().map((rdd) => [rdd.id, rdd]));
  const name = (id: number): Content => html`${rdds.get(id)?.name} <span class="muted">${rdds.get(id)?.site}</span>`;
  const byRdd = table([...Map.groupBy(blocks, (block) => block.rddId)], [
    { title: "RDD", cell: ([id]) => id },
    { title: "Name", cell: ([id]) => name(id) },
    { title: "Level", cell: ([id]) => rdds.get(id)?.level },
    amounts("Partitions", ([, blocks]) => new Set(blocks.map((block) => block.partition)).size),
    ...BLOCK_COLUMNS,
  ], "Nothing is cached. An RDD appears here once an action has run after its cache() or persist().");
  const byHolder = table(byExecutor(blocks), [
    { title: "Executor", cell: ([id]) => id },
    ...BLOCK_COLUMNS,
  ], "");
  return [section("Cached RDDs", byRdd), blocks.length > 0 && section("By executor", byHolder)];
}

const BLOCK_COLUMNS: Column<[unknown, BlockStatus[]]>[] = [
  amounts("Blocks", ([, blocks]) => blocks.length),
  ...Object.entries({ "memory": "Memory", "off-heap": "Off heap", "disk": "Disk" }).map(([tier, title]) =>
    sizes<[unknown, BlockStatus[]]>(title, ([, blocks]) => totalBytes(blocks.filter((block) => block.tier === tier)))
  ),
];

function totalBytes(blocks: readonly BlockStatus[]): number {
  return blocks.reduce((sum, block) => sum + block.bytes, 0);
}
