/**
 * What the pages are built from. All text goes through `html`, which escapes it.
 * @module
 */
import type { ErrorInfo } from "../../core/events.ts";
import { loadHonoHtml } from "../../deps.ts";
import type { Application } from "../application.ts";
import { formatBytes, formatCount, formatMillis } from "../format.ts";
import type { Run, RunState, StageState, StageStatus } from "../types.ts";

/** Templates that escape what they are given, and the way to insert markup of our own. */
export const { html, raw } = await loadHonoHtml();

/** Markup that is already escaped. */
export type Html = ReturnType<typeof html>;
/** Whatever can go into a template. `false` and `undefined` give nothing. */
export type Content = Html | string | number | false | undefined | readonly Content[];

/** One rendering of the pages, live or in a report. */
export interface View {
  readonly app: Application;
  readonly now: number;
  /** The address of a page such as `jobs` or `stage-3`, if there is one. */
  href(page: string): string | undefined;
}

/** One column of a table. */
export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => Content;
  /** Numbers align right, and a column of them that is empty in every row is left out. */
  readonly numeric?: boolean;
}

/** A column of amounts, where zero shows as nothing. */
export function amounts<Row>(title: string, value: (row: Row) => number, format = formatCount): Column<Row> {
  return { title, numeric: true, cell: (row) => value(row) > 0 && format(value(row)) };
}

/** A column of sizes. */
export function sizes<Row>(title: string, value: (row: Row) => number): Column<Row> {
  return amounts(title, value, formatBytes);
}

/** A table, or the words `empty` when there are no rows. */
export function table<Row>(rows: readonly Row[], columns: readonly Column<Row>[], empty: string): Html {
  if (rows.length === 0) return html`<p class="empty">${empty}</p>`;
  const shown = columns
    .map(({ title, cell, numeric }) => ({ title, kind: numeric ? "number" : "text", cells: rows.map(cell) }))
    .filter(({ kind, cells }) => kind === "text" || cells.some((cell) => cell !== false));
  const head = shown.map(({ title, kind }) => html`<th class="${kind}">${title}</th>`);
  const body = rows.map((_, row) => {
    const cells = shown.map(({ kind, cells }) => html`<td class="${kind}">${cells[row]}</td>`);
    return html`<tr>${cells}</tr>`;
  });
  return html`
    <div class="card">
      <table>
        <thead>
          <tr>${head}</tr>
        </thead>
        <tbody>${body}</tbody>
      </table>
    </div>
  `;
}

/** A titled part of a page. */
export function section(title: string, content: Content, note?: Content): Html {
  return html`<section><h2>${title} <small>${note}</small></h2>${content}</section>`;
}

/** A row of headline figures. */
export function tiles(figures: readonly (false | [label: string, value: string, detail?: string])[]): Html {
  const items = figures.filter((figure) => figure !== false).map(([label, value, detail]) =>
    html`
      <div class="card">
        <dt>${label}</dt>
        <dd>${value}</dd>
        <dd class="muted">${detail}</dd>
      </div>
    `
  );
  return html`<dl class="tiles">${items}</dl>`;
}

/** A link to a page, or the bare content where that page doesn't exist. */
export function link(view: View, page: string, content: Content): Content {
  const href = view.href(page);
  return href === undefined ? content : html`<a href="${href}">${content}</a>`;
}

/** A state as a coloured word. */
export function badge(state: RunState | StageState | "alive" | "removed"): Html {
  return html`<span class="badge ${state}">${state}</span>`;
}

/** The progress of a job or a stage. */
export function progress(of: Pick<StageStatus, "completedTasks" | "numTasks"> & { status: string }): Content {
  if (of.status === "skipped") return html`<span class="muted">${formatCount(of.numTasks)} not run</span>`;
  const bar = html`<progress class="${of.status}" max="${of.numTasks || 1}" value="${of.completedTasks}"></progress>`;
  return html`<span class="progress">${bar}${formatCount(of.completedTasks)} / ${formatCount(of.numTasks)}</span>`;
}

/** How long something ran, or has been running. */
export function elapsed(view: View, run: Run): number {
  return run.startTime === undefined ? 0 : Math.max(0, (run.endTime ?? view.now) - run.startTime);
}

/** A column of durations. */
export function durations<Row extends Run>(view: View): Column<Row> {
  const cell = (row: Row): Content => row.startTime !== undefined && formatMillis(elapsed(view, row));
  return { title: "Duration", numeric: true, cell };
}

/** A failure with its stack. */
export function failure(error: ErrorInfo | undefined): Content {
  if (!error) return undefined;
  const stack = error.stack && html`<pre>${error.stack}</pre>`;
  return html`<div class="failure" role="alert"><p>${error.message}</p>${stack}</div>`;
}

/** The text, cut to `length` characters. */
export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1)}…`;
}

/** The first `limit` items, taking the failed before the others and the slow before the quick. */
export function mostTelling<Item extends Run & { status: string }>(view: View, items: Item[], limit: number): Item[] {
  const failed = (item: Item): number => Number(item.status === "failed");
  return items.toSorted((a, b) => failed(b) - failed(a) || elapsed(view, b) - elapsed(view, a)).slice(0, limit);
}

/** The items of each executor, in the executors' natural order. */
export function byExecutor<Item extends { executorId: string }>(items: readonly Item[]): [string, Item[]][] {
  return [...Map.groupBy(items, (item) => item.executorId)].sort(([a], [b]) =>
    a.localeCompare(b, "en", { numeric: true })
  );
}
