/**
 * Starts real actors, threads and processes over the fake runtime.
 * @module
 */
import type { DriverApi } from "../../core/driver_api.ts";
import type { EngineEvent } from "../../core/events.ts";
import type { DriverConfig } from "../config.ts";
import { startDriver } from "../driver.ts";
import { createHost, type TaskScope } from "./fake_runtime.ts";
import { jobOf, node, shuffleOf } from "./lineages.ts";

/** How a test's job differs from one plain task. */
export interface RunOptions {
  readonly partitions?: number;
  /** Puts a shuffle with this id and four map tasks before the job. */
  readonly shuffleId?: number;
  readonly argument?: unknown;
  readonly signal?: AbortSignal;
}

/** A driver, and what it has reported. */
export class Harness {
  readonly driver: DriverApi;
  readonly events: EngineEvent[] = [];
  readonly effects: unknown[] = [];
  #onEvent = (): void => {};

  constructor(kind: DriverConfig["master"]["kind"], executors: number, overrides: Partial<DriverConfig> = {}) {
    this.driver = startDriver({
      appName: "test",
      master: { kind, executors },
      localDir: undefined,
      heapLimits: { maxOldGenerationSizeMb: 48, maxYoungGenerationSizeMb: 8, stackSizeMb: 4 },
      maxTaskFailures: 4,
      speculation: false,
      heartbeatTimeoutMillis: 60_000,
      localityWaitMillis: 100,
      settings: undefined,
      entries: {
        thread: new URL("./fake_thread.ts", import.meta.url),
        process: new URL("./fake_process.ts", import.meta.url),
      },
      createHost,
      mapStack: (stack) => `${stack}\nmapped`,
      onEvent: (event) => {
        this.events.push(event);
        this.#onEvent();
      },
      ...overrides,
    });
  }

  /** Runs `task`, which may use nothing but its argument, once a partition. */
  run<Value>(task: (scope: TaskScope) => Value, options: RunOptions = {}): Promise<Awaited<Value>[]> {
    const { partitions = 1, shuffleId, argument, signal } = options;
    const nodes = shuffleId === undefined
      ? [node(0, partitions)]
      : [node(0, 4), node(1, partitions, [shuffleOf(0, shuffleId)])];
    const job = jobOf(nodes, { action: { source: `(${task})`, argument } });
    const onEffects = (effects: unknown): void => void this.effects.push(effects);
    return this.driver.runJob(job, { signal, onEffects }) as Promise<Awaited<Value>[]>;
  }

  /** The events so far of one type. */
  seen<Type extends EngineEvent["type"]>(type: Type): Extract<EngineEvent, { type: Type }>[] {
    return this.events.filter((event): event is Extract<EngineEvent, { type: Type }> => event.type === type);
  }

  /** Resolves after the event that makes `condition` true. */
  async until(condition: () => boolean): Promise<void> {
    const keepAlive = setInterval(() => {}, 1000);
    while (!condition()) await new Promise<void>((resolve) => this.#onEvent = resolve);
    clearInterval(keepAlive);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.driver.stop();
  }
}
