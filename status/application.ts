import type { History } from "./history.ts";
import type { AppStatus, Status } from "./types.ts";

/** What the pages, the JSON and the metrics are made from. */
export interface Application {
  readonly info: AppStatus;
  readonly history: History;
  mailboxDepths(): Record<string, number>;
}

/** Everything that is known. It shares objects with the history. */
export function wholeStatus(app: Application): Status {
  const { history } = app;
  return {
    ...app.info,
    jobs: history.jobs(),
    stages: history.stages(),
    tasks: history.tasks(),
    executors: history.executors(),
    storage: history.storage(),
    cachedRdds: history.cachedRdds(),
    mailboxes: app.mailboxDepths(),
    totals: history.totals,
  };
}
