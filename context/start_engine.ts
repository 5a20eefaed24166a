import type { DriverConfig } from "../actors/config.ts";
import { startDriver } from "../actors/driver.ts";
import type { EngineEvent } from "../core/events.ts";
import { Engine } from "../rdd/graph/engine.ts";
import { RDD } from "../rdd/rdd.ts";
import { capture } from "../serde/closure/capture.ts";
import { callSite, mapStack } from "../serde/closure/stack.ts";
import { createHost } from "./host.ts";
import type { ResolvedOptions } from "./options.ts";
import { PLUGIN_PAYLOAD, type RuntimeSettings } from "./settings.ts";

/** An executor's heap. It is larger than the budget, which doesn't count garbage or the user's own data. */
function heapLimits(executorMemory: number): DriverConfig["heapLimits"] {
  const budget = Math.ceil(executorMemory / 2 ** 20);
  return {
    maxOldGenerationSizeMb: Math.max(512, 2 * budget),
    maxYoungGenerationSizeMb: Math.min(192, Math.max(48, budget >> 3)),
    stackSizeMb: 64,
  };
}

/** Starts the actors, and gives what RDDs run their jobs through. Jobs wait for `ready`. */
export function startEngine(
  options: ResolvedOptions,
  ready: Promise<void>,
  onEvent: (event: EngineEvent) => void,
): Engine {
  const { appName, master, localDir, maxTaskFailures, speculation, executorMemory, shuffle, batchSize } = options;
  const settings: RuntimeSettings = {
    executorMemory,
    offHeapMemory: options.offHeapMemory,
    batchRows: batchSize,
    compressShuffles: options.shuffleCompression === "zstd",
    hasPlugin: typeof shuffle !== "string",
  };
  const driver = startDriver({
    appName,
    master,
    localDir,
    maxTaskFailures,
    speculation,
    heapLimits: heapLimits(executorMemory),
    heartbeatTimeoutMillis: options.heartbeatTimeout,
    localityWaitMillis: options.localityWait,
    settings,
    entries: {
      thread: new URL("./executor_thread.ts", import.meta.url),
      process: new URL("./executor_process.ts", import.meta.url),
    },
    createHost,
    mapStack,
    onEvent,
  });

  const site = callSite();
  async function prepare(): Promise<void> {
    if (settings.hasPlugin) driver.putPayload(PLUGIN_PAYLOAD, (await capture([{ value: shuffle, site }])).bytes);
    await ready;
  }
  let prepared: Promise<void> | undefined;
  return new Engine(driver, {
    defaultParallelism: options.defaultParallelism,
    executors: master.executors,
    batchRows: batchSize,
    shuffle,
    ready: () => prepared ??= prepare(),
  }, () => new RDD());
}
