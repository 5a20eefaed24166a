/** Sends a signal to a child process, if there is one and it still runs. */
export function signalChild(child: Deno.ChildProcess | undefined, signal: Deno.Signal): void {
  try {
    child?.kill(signal);
  } catch {
    // It has just exited.
  }
}
