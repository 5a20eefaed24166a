import type { ShuffleManager } from "./manager.ts";
import { bypassShuffle } from "./managers/bypass.ts";
import { hashShuffle } from "./managers/hash.ts";
import { hashConsolidatedShuffle } from "./managers/hash_consolidated.ts";
import { sortShuffle } from "./managers/sort.ts";

/** The name of a built-in manager, or `auto` for Spark's rule: `bypass` where it applies, else `sort`. */
export type ShuffleName = "hash" | "hash-consolidated" | "sort" | "bypass" | "auto";

/** The built-in managers, by name. */
export const BUILT_IN_MANAGERS: Readonly<Record<Exclude<ShuffleName, "auto">, ShuffleManager>> = {
  "hash": hashShuffle,
  "hash-consolidated": hashConsolidatedShuffle,
  "sort": sortShuffle,
  "bypass": bypassShuffle,
};

/** Every name that the `shuffle` option takes. */
export const SHUFFLE_NAMES: readonly ShuffleName[] = ["hash", "hash-consolidated", "sort", "bypass", "auto"];

/** `auto` bypasses sorting up to this many reduce partitions. */
const BYPASS_THRESHOLD = 200;

/** The manager that writes one shuffle. */
export function chooseManager(
  choice: ShuffleName | ShuffleManager,
  combines: boolean,
  partitions: number,
): ShuffleManager {
  if (typeof choice !== "string") return choice;
  if (choice !== "auto") return BUILT_IN_MANAGERS[choice];
  return !combines && partitions <= BYPASS_THRESHOLD ? bypassShuffle : sortShuffle;
}
