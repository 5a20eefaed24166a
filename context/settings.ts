import type { HostEnvironment } from "../core/execution.ts";
import { BUILT_IN_MANAGERS } from "../shuffle/built_in.ts";
import type { ShuffleManager } from "../shuffle/manager.ts";
import type { Memory } from "./memory.ts";

/** What hosts and executors are told of the context's options. */
export interface RuntimeSettings {
  readonly executorMemory: number;
  readonly offHeapMemory: number;
  readonly batchRows: number;
  readonly compressShuffles: boolean;
  /** Whether shuffles are written by a plugin, which is the payload {@link PLUGIN_PAYLOAD}. */
  readonly hasPlugin: boolean;
  /** Present when executors run on other hosts. */
  readonly remote?: RemoteSettings;
}

/** What a process inherits from the driver on its machine, and must be told on another. */
export interface RemoteSettings {
  /** The sizes that are settled. A host works out the others from its own RAM. */
  readonly memory: Partial<Memory>;
  readonly args: readonly string[];
  readonly workingDirectory: string;
  /** The driver's variables for S3, which yield to a host's own. */
  readonly s3: Readonly<Record<string, string>>;
  readonly env: Readonly<Record<string, string>>;
}

/** The id of the payload that holds a shuffle plugin's snapshot. All other ids are positive. */
export const PLUGIN_PAYLOAD = 0;

/** One of the public API's exports, or all of them for `*`. Few tasks use any, so they load on first use. */
export async function engineExport(name: string): Promise<unknown> {
  // Not a literal, or Deno would read the whole driver's modules before each executor starts.
  const api: Record<string, unknown> = await import(import.meta.resolve("./public_api.ts"));
  return name === "*" ? api : name.split(".").reduce((holder, key) => holder[key] as typeof api, api);
}

/** Finds shuffle managers by name on one thread. A plugin is rebuilt there once. */
export function managerFinder(environment: HostEnvironment): (name: string) => Promise<ShuffleManager> {
  let plugin: Promise<ShuffleManager> | undefined;
  async function loadPlugin(): Promise<ShuffleManager> {
    const { revive } = await import("../serde/closure/revive.ts");
    const shared = (): never => {
      throw new TypeError("A shuffle manager can't use a broadcast or an accumulator.");
    };
    const { values } = await revive(await environment.payload(PLUGIN_PAYLOAD, true), { shared, engine: engineExport });
    return values[0] as ShuffleManager;
  }
  return (environment.settings as RuntimeSettings).hasPlugin
    ? () => plugin ??= loadPlugin()
    : (name) => Promise.resolve(BUILT_IN_MANAGERS[name as keyof typeof BUILT_IN_MANAGERS]);
}
