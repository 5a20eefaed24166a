/**
 * The Hono app. Every page is the root path with a query, so its links work under any prefix.
 * @module
 */
import { loadHono } from "../deps.ts";
import { type Application, wholeStatus } from "./application.ts";
import { refusal } from "./guard.ts";
import { loadPages } from "./load_pages.ts";
import { PROMETHEUS_TYPE, prometheusText } from "./prometheus.ts";
import type { UiOptions } from "./ui_options.ts";

/** Answers the status server's requests. */
export type Handler = (request: Request) => Response | Promise<Response>;

/** Loads Hono and sets up the routes. */
export async function createHandler(app: Application, options: UiOptions): Promise<Handler> {
  const { Hono } = await loadHono();
  const { history } = app;
  const hono = new Hono({ strict: false });

  hono.use(async (c, next) => {
    const refused = refusal(c.req.raw, options);
    if (refused) return refused;
    c.header("Cache-Control", "no-store");
    c.header("X-Content-Type-Options", "nosniff");
    await next();
  });
  hono.notFound((c) => c.json({ error: "Not found. An old job or stage may have left the history." }, 404));

  hono.get("/healthz", (c) => c.text("ok\n"));
  hono.get("/metrics", (c) => c.body(prometheusText(app), 200, { "Content-Type": PROMETHEUS_TYPE }));

  const lists: Record<string, () => object> = {
    status: () => wholeStatus(app),
    jobs: () => history.jobs(),
    stages: () => history.stages(),
    tasks: () => history.tasks(),
    executors: () => history.executors(),
    storage: () => history.storage(),
    mailboxes: () => app.mailboxDepths(),
  };
  hono.get("/api", (c) => c.json(wholeStatus(app)));
  for (const [name, list] of Object.entries(lists)) hono.get(`/api/${name}`, (c) => c.json(list()));

  const items: Record<string, (id: number) => object | undefined> = {
    "jobs/:id{[0-9]+}": (id) => history.job(id),
    "stages/:id{[0-9]+}": (id) => history.stages([id])[0],
    "stages/:id{[0-9]+}/tasks": (id) => history.stages([id])[0] && history.tasks([id]),
  };
  for (const [path, find] of Object.entries(items)) {
    hono.get(`/api/${path}`, (c) => {
      const item = find(Number(c.req.param("id")));
      return item ? c.json(item) : c.notFound();
    });
  }

  hono.get("/", async (c) => {
    const { LIVE_POLICY, livePage } = await loadPages();
    const { found, text } = livePage(app, c.req.query("page") ?? "jobs");
    return c.html(text, found ? 200 : 404, { "Content-Security-Policy": LIVE_POLICY });
  });

  return hono.fetch;
}
