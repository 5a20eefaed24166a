import type { EngineEvent } from "../core/events.ts";
import type { Handler } from "./app.ts";
import { type Application, wholeStatus } from "./application.ts";
import { History } from "./history.ts";
import { hasTerminal, ProgressBar } from "./progress_bar.ts";
import { Redactor } from "./redactor.ts";
import { Report } from "./report.ts";
import { serve, type Server } from "./server.ts";
import type { Status } from "./types.ts";
import type { UiOptions } from "./ui_options.ts";

export { checkUiOptions, type UiOptions } from "./ui_options.ts";
export type * from "./types.ts";

/** What a monitor shows, and where. */
export interface MonitorOptions {
  appName: string;
  master: string;
  /** Whether to draw a progress bar, where stderr is a terminal. */
  progress: boolean;
  /** Where to serve the status pages, if at all. */
  ui: UiOptions | undefined;
  /** The HTML file to write at the end, if any. */
  report: string | undefined;
  /** The messages waiting for each actor, by its name. */
  mailboxDepths(): Record<string, number>;
}

/** Follows one application's events, and shows them as data, pages, a report and a progress bar. */
export class Monitor {
  /** The status pages' address, when they are served. */
  readonly url: Promise<string | undefined>;
  /** Resolves once the report could be written even if the script ended abruptly. Jobs should wait for it. */
  readonly ready: Promise<void>;

  #app: Application;
  #ui: UiOptions;
  #redactor: Redactor;
  #server: Server | undefined;
  #report: Report | undefined;
  #bar: ProgressBar | undefined;
  #handler: Promise<Handler> | undefined;
  #stopped: Promise<void> | undefined;

  /** Throws if the server can't listen or the report can't be written. */
  constructor(options: MonitorOptions) {
    this.#ui = options.ui ?? {};
    const redactor = this.#redactor = new Redactor(this.#ui.token);
    this.#app = {
      info: { appName: redactor.text(options.appName), master: redactor.text(options.master), startTime: Date.now() },
      history: new History(),
      mailboxDepths: () => options.mailboxDepths(),
    };
    this.#server = options.ui && serve(options.ui, (request) => this.fetch(request));
    try {
      if (options.report !== undefined) this.#report = new Report(options.report, this.#app);
    } catch (error) {
      this.#server?.close();
      throw error;
    }
    this.url = Promise.resolve(this.#server?.url);
    this.ready = this.#report?.ready ?? Promise.resolve();
    if (options.progress && hasTerminal()) {
      this.#bar = new ProgressBar(this.#app.history);
      if (this.#server) console.error(`Kindling's status pages: ${this.#server.url}`);
    }
  }

  /** Takes in one event. */
  record(event: EngineEvent): void {
    this.#app.history.record(this.#redactor.event(event));
    if (event.type === "jobStart" || event.type === "jobEnd") this.#bar?.update();
  }

  /** The application now, exactly as `/api/status` sends it. */
  snapshot(): Status {
    return JSON.parse(JSON.stringify(wholeStatus(this.#app)));
  }

  /** Answers a request whose path starts at the status pages' root, as Hono's `mount` leaves it. */
  async fetch(request: Request): Promise<Response> {
    this.#handler ??= import("./app.ts").then(({ createHandler }) => createHandler(this.#app, this.#ui));
    return (await this.#handler)(request);
  }

  /** Clears the progress bar, closes the server and writes the report. */
  stop(): Promise<void> {
    return this.#stopped ??= this.#stop();
  }

  async #stop(): Promise<void> {
    this.#bar?.stop();
    this.#bar = undefined;
    await this.#server?.close();
    await this.#report?.finish();
  }
}
