import { startDriver } from "../actors/driver.ts";
import type { EngineEvent } from "../core/events.ts";
import { Engine } from "../rdd/graph/engine.ts";
import { RDD } from "../rdd/rdd.ts";
import { capture } from "../serde/closure/capture.ts";
import { callSite, mapStack } from "../serde/closure/stack.ts";
import { createHost } from "./host.ts";
import { heapLimits, hostMemory } from "./memory.ts";
import type { ResolvedOptions } from "./options.ts";
import { PLUGIN_PAYLOAD, type RemoteSettings, type RuntimeSettings } from "./settings.ts";

const S3_VARIABLES = /^AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|(DEFAULT_)?REGION|ENDPOINT_URL(_S3)?)$/;

function remoteSettings({ cluster, settledMemory }: ResolvedOptions): RemoteSettings {
  return {
    memory: settledMemory,
    args: Deno.args,
    workingDirectory: Deno.cwd(),
    s3: Object.fromEntries(Object.entries(Deno.env.toObject()).filter(([name]) => S3_VARIABLES.test(name))),
    env: { TZ: Deno.env.get("TZ") ?? new Intl.DateTimeFormat().resolvedOptions().timeZone, ...cluster!.env },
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
    remote: options.cluster && remoteSettings(options),
  };
  const driver = startDriver({
    appName,
    master,
    cluster: options.cluster && {
      ...options.cluster,
      cli: new URL("../cli.ts", import.meta.url),
      memoryOf: (slots) => hostMemory(options, slots),
    },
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
