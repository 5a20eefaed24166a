import { clearTimeout, setTimeout } from "node:timers";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const LEAST_PAUSE_MILLIS = 500;
/** Forced collections take at most about one part in this many of the driver's time. */
const PAUSE_PER_COLLECTION = 100;

/** Releases what the script can no longer reach. */
export class Cleaner {
  readonly #registry = new FinalizationRegistry<() => void>((release) => {
    this.#watched--;
    if (!this.#stopped) release();
  });
  #watched = 0;
  #stopped = false;
  #pause = LEAST_PAUSE_MILLIS;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #collect: (() => void) | undefined;

  /** Calls `release`, which must not refer to `holder`, some time after `holder` becomes unreachable. */
  whenUnreachable(holder: object, release: () => void): void {
    this.#watched++;
    this.#registry.register(holder, release);
  }

  /** Collects garbage soon. A driver allocates so little that V8 would not, while shuffles fill the disk. */
  nudge(): void {
    if (this.#watched === 0 || this.#timer || this.#stopped) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      const start = performance.now();
      (this.#collect ??= exposeCollector())();
      this.#pause = Math.max(LEAST_PAUSE_MILLIS, PAUSE_PER_COLLECTION * (performance.now() - start));
    }, this.#pause).unref();
  }

  /** Releases nothing more. */
  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }
}

function exposeCollector(): () => void {
  setFlagsFromString("--expose-gc");
  return runInNewContext("gc");
}
