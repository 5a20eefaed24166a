/**
 * Runs clean-up however the process ends, short of being killed outright, without changing whether it ends.
 * @module
 */
import process from "node:process";
import { isMainThread } from "node:worker_threads";

const SIGNALS: readonly Deno.Signal[] = Deno.build.os === "windows" ? ["SIGINT"] : ["SIGINT", "SIGTERM", "SIGHUP"];
/** Asked at the start, since a terminal that has closed is none. */
const ON_TERMINAL = Deno.stdout.isTerminal() || Deno.stderr.isTerminal();

const hooks = new Set<() => void>();
const signalListeners = new Map(SIGNALS.map((signal) => [signal, () => onSignal(signal)]));
let redispatching = false;

/** Calls `hook` when the process is about to end. Gives a function that withdraws it. */
export function onExit(hook: () => void): () => void {
  if (hooks.size === 0) listen(addEventListener, Deno.addSignalListener);
  hooks.add(hook);
  return () => {
    if (hooks.delete(hook) && hooks.size === 0) listen(removeEventListener, Deno.removeSignalListener);
  };
}

function listen(forEvent: typeof addEventListener, forSignal: typeof Deno.addSignalListener): void {
  forEvent("unload", runHooks);
  forEvent("error", onUncaught, true);
  forEvent("unhandledrejection", onUncaught, true);
  if (isMainThread) signalListeners.forEach((listener, signal) => forSignal(signal, listener));
}

function runHooks(): void {
  for (const hook of [...hooks].reverse()) {
    try {
      hook();
    } catch (error) {
      // The other hooks must still run.
      console.error((error as Error).message);
    }
  }
}

/** An uncaught error ends the process with no `unload`, unless a listener prevents that. So the others hear it first. */
function onUncaught(event: ErrorEvent | PromiseRejectionEvent): void {
  if (redispatching) return;
  event.stopImmediatePropagation();
  const rejection = "promise" in event;
  const copy = rejection
    ? new PromiseRejectionEvent(event.type, { cancelable: true, promise: event.promise, reason: event.reason })
    : new ErrorEvent(event.type, { cancelable: true, ...pickPlace(event), error: event.error });
  redispatching = true;
  dispatchEvent(copy);
  redispatching = false;
  const nodeListeners = process.listenerCount("unhandledRejection") + process.listenerCount("uncaughtException");
  if (copy.defaultPrevented) event.preventDefault();
  else if (!rejection || nodeListeners === 0) runHooks();
}

function pickPlace({ message, filename, lineno, colno }: ErrorEvent): ErrorEventInit {
  return { message, filename, lineno, colno };
}

/** A script that listens for the signal decides for itself. Otherwise the signal takes its course, after the hooks. */
function onSignal(signal: Deno.Signal): void {
  // Once any signal has a listener, Deno forgets that `nohup` had SIGHUP ignored. It shows in where the output goes.
  if (signal === "SIGHUP" && !ON_TERMINAL) return;
  const listener = signalListeners.get(signal)!;
  const before = boundSignals();
  Deno.removeSignalListener(signal, listener);
  const alone = boundSignals() < before;
  // Back on, so that a second signal can't cut the hooks short.
  queueMicrotask(() => {
    if (hooks.size > 0) Deno.addSignalListener(signal, listener);
    if (!alone) return;
    runHooks();
    Deno.removeSignalListener(signal, listener);
    process.kill(Deno.pid, signal);
  });
}

/** Deno has no public list of signal listeners, but it holds one resource for each signal that has any. */
function boundSignals(): number {
  const { core } = Reflect.get(Deno, Reflect.get(Deno, "internal"));
  return Object.values(core.resources()).filter((name) => name === "signal").length;
}
