/**
 * Takes managers through their runs, and makes the table. `compareShuffles` and the `compare` command share it.
 * @module
 */
import type { EngineEvent } from "../core/events.ts";
import { formatBytes, formatCount, formatMillis } from "../status/format.ts";

/** How one manager did at a job. */
export interface ShuffleComparison {
  /** The manager's name. */
  readonly shuffle: string;
  /** The median of `runMillis`. */
  readonly millis: number;
  /** The files left for reducers, in the median run. */
  readonly shuffleFiles: number;
  /** The bytes written to shuffles, in the median run. */
  readonly shuffleWriteBytes: number;
  /** The bytes spilled on both sides, in the median run. */
  readonly spilledBytes: number;
  /** Whether every run's result was that of the first manager's first run. */
  readonly sameResult: boolean;
  /** The time of each run, in the order run. */
  readonly runMillis: readonly number[];
}

/** What one run took. */
export type Cost = Omit<ShuffleComparison, "shuffle" | "sameResult" | "runMillis">;

/** One timed run. */
export interface Run {
  readonly cost: Cost;
  readonly result: unknown;
}

/** Sums what successful tasks wrote. */
export class ShuffleCosts {
  readonly totals = { shuffleFiles: 0, shuffleWriteBytes: 0, spilledBytes: 0 };

  readonly listener = (event: EngineEvent): void => {
    if (event.type !== "taskEnd" || event.status !== "succeeded" || !event.metrics) return;
    for (const name of Object.keys(this.totals) as (keyof typeof this.totals)[]) {
      this.totals[name] += event.metrics[name];
    }
  };
}

/**
 * Runs every manager once a round, so that a machine whose speed drifts treats them alike. Each round starts further
 * down the list, which gives each manager early and late turns.
 */
export async function runInTurns<Manager extends { readonly name: string }>(
  managers: readonly Manager[],
  rounds: number,
  run: (manager: Manager) => Promise<Run>,
  same: (first: unknown, other: unknown) => boolean,
): Promise<ShuffleComparison[]> {
  const records = managers.map((manager) => ({ manager, costs: [] as Cost[], sameResult: true }));
  const stride = Math.max(1, managers.length / rounds);
  let first: Run | undefined;
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < records.length; turn++) {
      const record = records[(Math.round(round * stride) + turn) % records.length];
      const outcome = await run(record.manager);
      record.costs.push(outcome.cost);
      if (first === undefined) first = outcome;
      else record.sameResult &&= same(first.result, outcome.result);
    }
  }
  return records.map(({ manager, costs, sameResult }) => {
    const sorted = costs.toSorted((a, b) => a.millis - b.millis);
    const low = sorted[(rounds - 1) >> 1], high = sorted[rounds >> 1];
    const runMillis = costs.map((cost) => cost.millis);
    return { shuffle: manager.name, ...low, millis: (low.millis + high.millis) / 2, sameResult, runMillis };
  });
}

/** The rows of a comparison as a table of plain text. */
export function formatComparison(rows: readonly ShuffleComparison[]): string {
  const best = Math.min(...rows.map((row) => row.millis));
  const table = [
    ["shuffle", "median", "vs best", "fastest", "slowest", "files", "written", "spilled", "same result"],
    ...rows.map((row) => [
      row.shuffle,
      formatMillis(row.millis),
      `${(row.millis / best).toFixed(2)}x`,
      formatMillis(Math.min(...row.runMillis)),
      formatMillis(Math.max(...row.runMillis)),
      formatCount(row.shuffleFiles),
      formatBytes(row.shuffleWriteBytes),
      formatBytes(row.spilledBytes),
      row.sameResult ? "yes" : "NO",
    ]),
  ];
  const widths = table[0].map((_, column) => Math.max(...table.map((cells) => cells[column].length)));
  return table
    .map((cells) => cells.map((cell, at) => at === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[at])).join("  "))
    .join("\n");
}
