/**
 * How the `compare` command reaches the contexts of an unchanged script. It is a global, because the script may import
 * another copy of Kindling than the command's.
 * @module
 */
import type { EngineEvent } from "../core/events.ts";
import type { ShuffleName } from "../shuffle/built_in.ts";
import type { ShuffleManager } from "../shuffle/manager.ts";

/** Sees each new context before it starts, and may change its manager and add listeners. */
export type ComparisonHook = (
  options: { shuffle: ShuffleName | ShuffleManager },
  listeners: Set<(event: EngineEvent) => void>,
) => void;

/** The global that holds the hook. */
export const COMPARISON_HOOK = Symbol.for("kindling.comparison");

/** The hook, if this script is being compared. */
export function comparisonHook(): ComparisonHook | undefined {
  return Reflect.get(globalThis, COMPARISON_HOOK);
}
