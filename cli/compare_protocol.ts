/**
 * What the `compare` command and the scripts that it runs have in common.
 * @module
 */
import type { Cost } from "../context/compare_runs.ts";
import { SHUFFLE_NAMES, type ShuffleName } from "../shuffle/built_in.ts";
import type { ShuffleManager } from "../shuffle/manager.ts";

/** Starts the line of standard error that holds a {@link RunReport}. */
export const REPORT_MARK = "kindling-compare:";

/** What one run of a script did. */
export interface RunReport {
  readonly cost: Cost;
  readonly jobs: number;
  /** Whether the script had chosen a manager itself. */
  readonly overridden: boolean;
}

/** A built-in manager's name, or the manager that the module at a URL exports. */
export async function loadManager(choice: string): Promise<ShuffleName | ShuffleManager> {
  const name = SHUFFLE_NAMES.find((name) => name === choice);
  if (name) return name;
  const exports: Partial<ShuffleManager>[] = Object.values(await import(choice));
  const managers = [...new Set(exports)].filter((value) => value?.createWriter instanceof Function);
  if (managers.length !== 1) throw new Error(`${choice} must export one ShuffleManager, but has ${managers.length}.`);
  return managers[0] as ShuffleManager;
}
