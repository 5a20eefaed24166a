import process from "node:process";

/** Calls `action` as the script ends, cleanly or by an uncaught error. Gives the function that takes it back. */
export function onExit(action: () => void): () => void {
  // Deno sends no `unload` after an uncaught error.
  addEventListener("unload", action);
  process.on("uncaughtExceptionMonitor", action);
  return () => {
    removeEventListener("unload", action);
    process.off("uncaughtExceptionMonitor", action);
  };
}
