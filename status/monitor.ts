import type { EngineEvent } from "../core/events.ts";
import { History } from "./history.ts";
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

/** Follows one application's events. */
export class Monitor {
  /** The status pages' address, when they are served. */
  readonly url: Promise<string | undefined> = Promise.resolve(undefined);
  #options: MonitorOptions;
  #history = new History();
  #startTime = Date.now();

  constructor(options: MonitorOptions) {
    this.#options = options;
  }

  /** Takes in one event. */
  record(event: EngineEvent): void {
    this.#history.record(event);
  }

  /** The application now, as plain data. */
  snapshot(): Status {
    const history = this.#history;
    return JSON.parse(JSON.stringify({
      appName: this.#options.appName,
      master: this.#options.master,
      startTime: this.#startTime,
      jobs: history.jobs(),
      stages: history.stages(),
      tasks: history.tasks(),
      executors: history.executors(),
      storage: history.storage(),
      cachedRdds: history.cachedRdds(),
      mailboxes: this.#options.mailboxDepths(),
      totals: history.totals,
    }));
  }

  /** Answers a request whose path starts at the status pages' root. */
  fetch(_request: Request): Promise<Response> {
    return Promise.resolve(Response.json(this.snapshot()));
  }

  /** Closes the server and writes the report. */
  stop(): Promise<void> {
    return Promise.resolve();
  }
}
