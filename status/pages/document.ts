/**
 * Whole HTML documents: one live page, or every page as a report. The style and the script are inline, and the content
 * security policy allows those two alone, by their hashes.
 * @module
 */
import { createHash } from "node:crypto";
import type { Application } from "../application.ts";
import { formatMillis } from "../format.ts";
import { jobPage } from "./job_page.ts";
import { executorsPage, jobsPage, storagePage } from "./list_pages.ts";
import { LIVE_SCRIPT } from "./live_script.ts";
import { type Content, type Html, html, mostTelling, raw, type View } from "./parts.ts";
import { stagePage } from "./stage_page.ts";
import { STYLE } from "./style.ts";

/** A report lists every retained job, and has a page of their own for this many jobs and stages. */
const REPORT_LIMITS = { jobs: 50, stages: 200 };

const TABS = new Map([
  ["jobs", { title: "Jobs", render: jobsPage }],
  ["executors", { title: "Executors", render: executorsPage }],
  ["storage", { title: "Storage", render: storagePage }],
]);

const hash = (source: string): string => `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
const REPORT_POLICY = `default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src ${
  hash(STYLE)
}`;

/** The `Content-Security-Policy` header of a live page. */
export const LIVE_POLICY = `${REPORT_POLICY}; script-src ${
  hash(LIVE_SCRIPT)
}; connect-src 'self'; frame-ancestors 'self'`;

const FLAME = "M8 0c1 4 6 5.5 6 10A6 6 0 0 1 2 10c0-2 1-3.5 2.2-4.5C4.5 7 5 7.6 5.8 8 5.5 5 6 2 8 0z";
const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path fill="#ea580c" d="${FLAME}"/></svg>`;
const ICON_URL = `data:image/svg+xml,${encodeURIComponent(ICON)}`;

/** One page that keeps itself up to date. */
export function livePage(app: Application, page: string): { found: boolean; text: string } {
  const view: View = { app, now: Date.now(), href: (page) => `?page=${page}` };
  const content = pageContent(view, page);
  const missing = html`<p class="empty">There is no such page. An old job or stage may have left the history.</p>`;
  const state = html`<span id="live">Live, up ${formatMillis(view.now - app.info.startTime)}</span>`;
  const head = raw(`<script type="module">${LIVE_SCRIPT}</script>`);
  return { found: content !== undefined, text: document(app, head, frame(view, page, state, content ?? missing)) };
}

/** Every page in one file, with no script: a page shows while the address's fragment names it. */
export function reportDocument(app: Application): string {
  const pages = new Set(TABS.keys());
  const view: View = { app, now: Date.now(), href: (page) => pages.has(page) ? `#${page}` : undefined };
  const jobs = mostTelling(view, app.history.jobs(), REPORT_LIMITS.jobs);
  const stages = app.history.stages([...new Set(jobs.flatMap((job) => job.stageIds))]);
  for (const job of jobs) pages.add(`job-${job.id}`);
  for (const stage of mostTelling(view, stages, REPORT_LIMITS.stages)) pages.add(`stage-${stage.id}`);

  const started = `${new Date(app.info.startTime).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  const state = `Started ${started}, ran ${formatMillis(view.now - app.info.startTime)}`;
  const body = [...pages].map((page) =>
    html`<div class="page" id="${page}">${frame(view, page, state, pageContent(view, page))}</div>`
  );
  return document(app, html`<meta http-equiv="Content-Security-Policy" content="${REPORT_POLICY}">`, body);
}

function pageContent(view: View, page: string): Content {
  const [, kind, id] = /^(job|stage)-(\d+)$/.exec(page) ?? [];
  if (kind === undefined) return TABS.get(page)?.render(view);
  if (kind === "job") {
    const job = view.app.history.job(Number(id));
    return job && jobPage(view, job);
  }
  const [stage] = view.app.history.stages([Number(id)]);
  return stage && stagePage(view, stage);
}

function frame(view: View, page: string, state: Content, content: Content): Html {
  const current = TABS.has(page) ? page : "jobs";
  const tabs = [...TABS].map(([tab, { title }]) =>
    html`<a href="${view.href(tab)}" aria-current="${String(tab === current)}">${title}</a>`
  );
  return html`
    <header>
      <svg class="flame" width="16" height="16">
        <path d="${FLAME}" />
      </svg>
      <strong>Kindling</strong>
      <span class="app">${view.app.info.appName}</span>
      <nav>${tabs}</nav>
      <span class="muted">${state}</span>
    </header>
    <main>${content}</main>
  `;
}

function document(app: Application, head: Content, body: Content): string {
  return `<!DOCTYPE html>${html`
    <html lang="en">
      <head>
        <meta charset="utf-8">
        ${head}
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <title>${app.info.appName} · Kindling</title>
        <link rel="icon" href="${ICON_URL}">
        ${raw(`<style>${STYLE}</style>`)}
      </head>
      <body>${body}</body>
    </html>
  `}`;
}
