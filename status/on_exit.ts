/** Deno sends no `unload` after an uncaught error. */
const LAST_EVENTS = ["unload", "error", "unhandledrejection"];

/**
 * Calls `action` as the script ends, cleanly or by an uncaught error, and gives the function that takes it back.
 * A script that handles such an error goes on, so `action` may be called again.
 */
export function onExit(action: () => void): () => void {
  for (const name of LAST_EVENTS) addEventListener(name, action);
  return () => LAST_EVENTS.forEach((name) => removeEventListener(name, action));
}
