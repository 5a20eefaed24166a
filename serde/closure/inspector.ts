/**
 * Asks V8's inspector, synchronously, for what JavaScript hides: a function's scopes, script and `this`.
 * @module
 */
import { type Runtime, Session } from "node:inspector";
import process from "node:process";

import { runInThisContext } from "node:vm";
import { KindlingError } from "../../core/errors.ts";

/** The variables of one enclosing scope, as they are now. */
export interface Scope {
  /** "Module", "Script", "Block", "Closure (name)" and so on. */
  description: string;
  object: Record<string, unknown>;
}

/** A place in the code that V8 runs, which for TypeScript is the transpiled code. Both numbers start at 0. */
export interface Position {
  scriptId: string;
  lineNumber: number;
  columnNumber: number;
}

/** What the inspector knows of a function. */
export interface Internals {
  /** Missing for native and bound functions. */
  position?: Position;
  /** Innermost first, without the global one. */
  scopes: Scope[];
  bound?: { target: unknown; receiver: unknown; args: unknown[] };
}

interface Remote {
  objectId?: string;
  value?: unknown;
  unserializableValue?: string;
}

interface Property {
  name: string;
  value?: Remote;
  get?: Remote;
  set?: Remote;
}

const HOLDER = "__kindlingHolder";

/** Values pass between this code and the inspector through here. */
let holder: { value?: unknown; objectId?: string; enter?(): void; stop?(): void; nap?(): void } = {};
let session: Session;
const scriptUrls = new Map<string, string>();
const moduleIds = new Map<string, string>();
const scriptSources = new Map<string, string>();

function connect(): Session {
  try {
    const opened = new Session();
    opened.connect();
    return opened;
  } catch (cause) {
    if (!(cause instanceof Deno.errors.NotCapable)) throw cause;
    throw new KindlingError(
      "Kindling reads the variables that a function captures through V8's inspector, which Deno has not permitted. " +
        "Run again with --allow-sys (with no list after it) or -A.",
      { cause },
    );
  }
}

/**
 * Runs `action` with a session of its own. Closing it frees all that the inspector holds, and turns off the
 * debugger, which makes every `await` ten times slower. An open one also holds up each new worker by half a second.
 */
function inSession<T>(action: () => T): T {
  session = connect();
  // The session hands its replies to `process.nextTick`. Here they are delivered at once.
  const { nextTick } = process;
  process.nextTick = (callback) => callback();
  Object.defineProperty(globalThis, HOLDER, { value: holder = {}, configurable: true });
  try {
    return action();
  } finally {
    session.disconnect();
    process.nextTick = nextTick;
    Reflect.deleteProperty(globalThis, HOLDER);
    holder = {};
  }
}

function post<T>(method: string, params: object = {}): T {
  let outcome: { error: Error | null; reply: unknown } | undefined;
  session.post(method, params, (error, reply) => outcome = { error, reply });
  if (!outcome) throw new KindlingError(`The inspector of Deno ${Deno.version.deno} did not answer ${method} at once.`);
  if (outcome.error) throw outcome.error;
  return outcome.reply as T;
}

/** Runs `action` with the inspector's id of `value`. */
function withRemote<T>(value: object, action: (objectId: string) => T): T {
  return inSession(() => {
    holder.value = value;
    holder.objectId = post<{ result: Remote }>("Runtime.evaluate", { expression: `${HOLDER}.value` }).result.objectId;
    return action(holder.objectId!);
  });
}

function valueOf<T>({ objectId, value, unserializableValue }: Remote = {}): T {
  post("Runtime.callFunctionOn", {
    objectId: holder.objectId,
    functionDeclaration: `(value) => void (${HOLDER}.value = value)`,
    arguments: [{ objectId, value, unserializableValue }],
  });
  return holder.value as T;
}

function hiddenProperties(objectId: string): { internal(name: string): Remote | undefined; privates: Property[] } {
  const { internalProperties = [], privateProperties = [] } = post<Record<string, Property[]>>(
    "Runtime.getProperties",
    { objectId, ownProperties: true, nonIndexedPropertiesOnly: true },
  );
  const internal = (name: string): Remote | undefined => internalProperties.find((it) => it.name === name)?.value;
  return { internal, privates: privateProperties };
}

/** A function's position and scopes. The scopes are read as objects: listing them would copy every string. */
export function internalsOf(fn: object): Internals {
  return withRemote(fn, (objectId) => {
    const { internal } = hiddenProperties(objectId);
    if (internal("[[TargetFunction]]")) {
      const [target, receiver, args] = ["[[TargetFunction]]", "[[BoundThis]]", "[[BoundArgs]]"].map(internal);
      return {
        scopes: [],
        bound: { target: valueOf(target), receiver: valueOf(receiver), args: Array.from(valueOf<unknown[]>(args)) },
      };
    }
    const scopes = Array.from(valueOf<Scope[] | undefined>(internal("[[Scopes]]")) ?? []);
    return {
      position: internal("[[FunctionLocation]]")?.value as Position | undefined,
      scopes: scopes.filter((scope) => scope.description !== "Global"),
    };
  });
}

/** The `#private` members of an object or class. */
export function privateMembersOf(object: object): Map<string, PropertyDescriptor> {
  const describe = ({ value, get, set }: Property): PropertyDescriptor =>
    value ? { value: valueOf(value), writable: true } : { get: valueOf(get), set: valueOf(set) };
  return withRemote(object, (objectId) => {
    const { internal, privates } = hiddenProperties(objectId);
    const members = new Map(privates.map((it) => [it.name, describe(it)]));
    const methods = valueOf<{ name: string; value: unknown }[] | undefined>(internal("[[PrivateMethods]]")) ?? [];
    for (const { name, value } of Array.from(methods)) members.set(name, { value });
    return members;
  });
}

/** What a `WeakMap` or `WeakSet` holds, as arguments for `set` or `add`. */
export function weakEntriesOf(collection: object): unknown[][] {
  return withRemote(collection, (objectId) => {
    const entries = valueOf<{ key?: unknown; value: unknown }[]>(hiddenProperties(objectId).internal("[[Entries]]"));
    return Array.from(entries, (entry) => "key" in entry ? [entry.key, entry.value] : [entry.value]);
  });
}

/** Turns on the debugger, which reports every script, for the rest of the session. */
function enableDebugger(): void {
  session.on("Debugger.scriptParsed", ({ params: { scriptId, url, isModule } }) => {
    scriptUrls.set(scriptId, url);
    if (isModule) moduleIds.set(url, scriptId);
  });
  post("Debugger.enable");
}

/**
 * Errors made under the user's calls of operators. Their frames give the URLs of the scripts that most functions are
 * from, without the 40 ms that the debugger takes to start.
 */
export const witnesses: Error[] = [];

/** The URL of a script; empty for evaluated code. */
export function urlOf(scriptId: string): string {
  for (const error of witnesses.splice(0)) {
    const { exceptionDetails } = withRemote(
      error,
      (errorObjectId) =>
        post<{ exceptionDetails: Runtime.ExceptionDetails }>("Runtime.getExceptionDetails", { errorObjectId }),
    );
    for (const frame of exceptionDetails.stackTrace?.callFrames ?? []) scriptUrls.set(frame.scriptId, frame.url);
  }
  if (!scriptUrls.has(scriptId)) inSession(enableDebugger);
  return scriptUrls.get(scriptId) ?? "";
}

/** The module loaded from a URL, among those that were loaded when the debugger was last on. */
export function scriptAt(url: string): string | undefined {
  return moduleIds.get(url);
}

/** The code of a script, as V8 runs it. */
export function sourceOf(scriptId: string): string {
  return scriptSources.getOrInsertComputed(
    scriptId,
    () =>
      inSession(() => {
        enableDebugger();
        return post<{ scriptSource: string }>("Debugger.getScriptSource", { scriptId }).scriptSource;
      }),
  );
}

/** Arguments that any pattern of parameters can take apart, which V8 does before the first breakpoint. */
const ANYTHING: unknown[] = new Array(32).fill(
  new Proxy({}, { get: (_, key, self) => key === Symbol.iterator ? () => ANYTHING.values() : self }),
);

/** Returns once V8 has been told to terminate the running script. Only a timeout of `node:vm` can tell it so. */
function requestTermination(): void {
  const cell = new Int32Array(new SharedArrayBuffer(4));
  holder.nap = () => Atomics.wait(cell, 0, 0, 2);
  try {
    while (true) runInThisContext(`${HOLDER}.nap()`, { timeout: 1 });
  } catch { /* The timeout has struck. */ }
}

/**
 * Evaluates `expression` as if it stood at the top of `fn`'s body, without running that body. It is the only way to
 * an arrow's `this`, which no scope lists.
 *
 * The function is called with a breakpoint at its entry, whose condition holds the expression and then requests
 * termination. V8 defers that while a condition runs, and acts on it before the function's first instruction.
 */
export function evaluateInside(fn: object, expression: string): { value: unknown } | undefined {
  return withRemote(fn, (objectId) => {
    enableDebugger();
    const condition = `try { ${HOLDER}.value = { value: ${expression} }; } finally { ${HOLDER}.stop(); } false`;
    post("Debugger.setBreakpointOnFunctionCall", { objectId, condition });
    holder.stop = requestTermination;
    holder.enter = () => Reflect.apply(fn as () => void, undefined, ANYTHING);
    try {
      // An evaluation that has a timeout ends any termination when it returns.
      post("Runtime.evaluate", { expression: `${HOLDER}.enter()`, timeout: 60_000 });
    } catch { /* The termination is reported as an error. */ }
    return holder.value === fn ? undefined : holder.value as { value: unknown };
  });
}
