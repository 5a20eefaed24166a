import { formatCount, formatMillis, plural } from "../format.ts";
import type { TaskStatus } from "../types.ts";
import { byExecutor, type Content, elapsed, type Html, html, link, mostTelling, section, type View } from "./parts.ts";

const MAX_BARS = 1000;
/** The stylesheet has this many `hue` classes. */
const HUES = 8;

/** The section that draws task attempts against time, with a lane for each executor. */
export function timelineSection(view: View, all: TaskStatus[], omitted: number): Content {
  if (all.length === 0) return undefined;
  const tasks = all.length > MAX_BARS ? mostTelling(view, all, MAX_BARS) : all;
  const start = Math.min(...tasks.map((task) => task.startTime));
  const span = Math.max(1, ...tasks.map((task) => task.startTime + elapsed(view, task) - start));
  const percent = (millis: number): string => `${(100 * millis / span).toFixed(2)}%`;

  const stageIds = [...new Set(tasks.map((task) => task.stageId))].sort((a, b) => a - b);
  const hues = new Map(stageIds.map((id, index) => [id, `hue${index % HUES}`]));

  const bar = (task: TaskStatus): Html => {
    const millis = elapsed(view, task);
    const kind = `${task.status} ${hues.get(task.stageId)}`;
    const x = percent(task.startTime - start), width = percent(Math.max(millis, span / 500));
    const about = `Stage ${task.stageId}, partition ${task.partition}: ${task.status}, ${formatMillis(millis)}`;
    return html`
      <rect class="${kind}" x="${x}" y="3" width="${width}" height="18">
        <title>${about}</title>
      </rect>
    `;
  };
  const lanes = byExecutor(tasks)
    .map(([id, tasks]) => html`<span>Executor ${id}</span><svg class="lane" height="24">${tasks.map(bar)}</svg>`);
  const ticks = tickTimes(span).map((millis) =>
    html`<text x="${percent(millis)}" y="14">${formatMillis(millis)}</text>`
  );
  const axis = html`<span></span><svg class="axis" height="18">${ticks}</svg>`;

  const total = all.length + omitted;
  const note = tasks.length < total
    ? `${formatCount(tasks.length)} of ${plural(total, "task")} are drawn`
    : legend(view, tasks, hues);
  return section("Timeline", html`<div class="card timeline">${lanes}${axis}</div>`, note);
}

function legend(view: View, tasks: readonly TaskStatus[], hues: ReadonlyMap<number, string>): Content {
  const key = (kind: string, label: Content): Html => html`<span class="key ${kind}">${label}</span>`;
  if (hues.size > HUES) return "Coloured by stage";
  return [
    [...hues].map(([id, hue]) => key(hue, link(view, `stage-${id}`, `Stage ${id}`))),
    ["failed", "cancelled"].map((state) => tasks.some((task) => task.status === state) && key(state, state)),
  ];
}

/** Up to ten round times, none so near the end that its label would be cut. */
function tickTimes(span: number): number[] {
  const unit = [3_600_000, 60_000].find((unit) => span > 8 * unit) ?? 1;
  const power = unit * 10 ** Math.max(0, Math.floor(Math.log10(span / unit / 8)));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor * 10 >= span)!;
  return Array.from({ length: Math.ceil(0.95 * span / step) }, (_, index) => index * step);
}
