/**
 * The progress bar on a terminal.
 *
 * Tasks on other threads and in other processes write to the terminal directly, so the bar can't be erased ahead of
 * their output. It takes the bottom row out of the terminal's scrolling region instead: the terminal itself then keeps
 * all other output above it. Each drawing is one write that puts the cursor back where it was.
 * @module
 */
import { permittedVariable } from "../core/environment.ts";
import { onExit } from "../core/exit_hooks.ts";
import { formatCount, formatMillis } from "./format.ts";
import type { History } from "./history.ts";
import type { JobStatus } from "./types.ts";

const QUIET_MILLIS = 500;
const TICK_MILLIS = 100;
const BAR_CELLS = 20;

const CSI = "\x1b[";
/** Scrolls by a line if the cursor is on the bottom row, and keeps its column. */
const MAKE_ROOM = `\x1bD${CSI}A`;
const keepingCursor = (codes: string): string => `\x1b7${codes}\x1b8`;
const clearRow = (row: number): string => `${CSI}${row};1H${CSI}0m${CSI}2K`;

/** A terminal has one bottom row, however many contexts there are. */
let owner: ProgressBar | undefined;

/** Whether stderr is a terminal that can move its cursor. */
export function hasTerminal(): boolean {
  return Deno.stderr.isTerminal() && permittedVariable("TERM") !== "dumb";
}

/** Shows the oldest job that has run for over half a second. */
export class ProgressBar {
  #history: History;
  #timer: ReturnType<typeof setInterval> | undefined;
  #shown: { rows: number; columns: number; forgetExit(): void } | undefined;

  constructor(history: History) {
    this.#history = history;
  }

  /** Call when a job starts or ends. */
  update(): void {
    if (this.#shown) this.#tick();
    else if (this.#timer === undefined) Deno.unrefTimer(this.#timer = setInterval(() => this.#tick(), TICK_MILLIS));
  }

  /** Gives the row back, until the next `update`. */
  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#hide();
  }

  #tick(): void {
    const jobs = this.#history.runningJobs();
    if (jobs.length === 0) this.stop();
    else if (Date.now() - jobs[0].startTime < QUIET_MILLIS) this.#hide();
    else if ((owner ??= this) === this) this.#draw(jobs);
  }

  #draw(jobs: readonly JobStatus[]): void {
    const { rows, columns } = terminalSize();
    if (rows < 3) return this.#hide();
    let codes = "";
    if (!this.#shown) codes = MAKE_ROOM;
    else if (this.#shown.rows !== rows || this.#shown.columns !== columns) {
      // Resizing ends the scrolling region, and leaves the old bar somewhere below the cursor.
      codes = keepingCursor(`${CSI}r`) + MAKE_ROOM + keepingCursor(`${CSI}E${CSI}J`);
    }
    this.#shown = { rows, columns, forgetExit: this.#shown?.forgetExit ?? onExit(() => this.#hide()) };
    const line = progressLine(jobs, Date.now()).slice(0, columns - 1);
    // Wrapping is off while the line is written, since a name may have characters two cells wide.
    write(codes + keepingCursor(`${CSI}1;${rows - 1}r${clearRow(rows)}${CSI}?7l${line}${CSI}?7h`));
  }

  #hide(): void {
    if (owner === this) owner = undefined;
    if (!this.#shown) return;
    write(keepingCursor(`${CSI}r${clearRow(this.#shown.rows)}`));
    this.#shown.forgetExit();
    this.#shown = undefined;
  }
}

/** The bar's text for the first of the running jobs. */
function progressLine([job, ...others]: readonly JobStatus[], now: number): string {
  const filled = Math.floor(BAR_CELLS * job.completedTasks / Math.max(1, job.numTasks));
  return [
    "█".repeat(filled) + "░".repeat(BAR_CELLS - filled),
    `${formatCount(job.completedTasks)}/${formatCount(job.numTasks)} tasks`,
    formatMillis(now - job.startTime),
    `Job ${job.id}${others.length > 0 ? ` (+${others.length} more)` : ""}: ${job.name.replace(/\p{Cc}/gu, " ")}`,
  ].join("  ");
}

function terminalSize(): { rows: number; columns: number } {
  try {
    const size = Deno.consoleSize();
    if (size.rows > 0 && size.columns > 0) return size;
  } catch {
    // The terminal has gone, and the write will find that out.
  }
  return { rows: 24, columns: 80 };
}

function write(codes: string): void {
  const bytes = new TextEncoder().encode(codes);
  try {
    for (let done = 0; done < bytes.length;) done += Deno.stderr.writeSync(bytes.subarray(done));
  } catch {
    // A closed terminal must not fail the job.
  }
}
