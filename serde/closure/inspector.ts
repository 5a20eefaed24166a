// Asks V8's inspector, synchronously, for what JavaScript hides: a function's scopes, script and `this`.

import { Session } from "node:inspector";
import process from "node:process";
import { getCallSites } from "node:util";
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

const GROUP = "kindling";
const HOLDER = "__kindlingHolder";

/** Values pass between this code and the inspector through here. */
const holder: { value?: unknown; enter?(): void; pause?(): void } = {};
let session: Session | undefined;
let holderId: string;
const scriptUrls = new Map<string, string>();
const scriptSources = new Map<string, string>();

/** The session hands its replies to `process.nextTick`. While `action` runs, they are delivered at once. */
function synchronously<T>(action: () => T): T {
  const { nextTick } = process;
  process.nextTick = (callback) => callback();
  try {
    return action();
  } finally {
    process.nextTick = nextTick;
  }
}

function withGlobalHolder<T>(action: () => T): T {
  Object.defineProperty(globalThis, HOLDER, { value: holder, configurable: true });
  try {
    return action();
  } finally {
    Reflect.deleteProperty(globalThis, HOLDER);
  }
}

function connect(): Session {
  try {
    const opened = new Session();
    opened.connect();
    session = opened;
  } catch (cause) {
    if (!(cause instanceof Deno.errors.NotCapable)) throw cause;
    throw new KindlingError(
      "Kindling reads the variables that a function captures through V8's inspector, which Deno has not permitted. " +
        "Run again with --allow-sys (with no list after it) or -A.",
      { cause },
    );
  }
  session.on("Debugger.scriptParsed", ({ params }) => scriptUrls.set(params.scriptId, params.url));
  holderId = withGlobalHolder(() => post<{ result: Remote }>("Runtime.evaluate", { expression: HOLDER })).result
    .objectId!;
  return session;
}

function post<T>(method: string, params: object = {}): T {
  const open = session ?? connect();
  let outcome: { error: Error | null; reply: unknown } | undefined;
  synchronously(() => open.post(method, params, (error, reply) => outcome = { error, reply }));
  if (!outcome) throw new KindlingError(`The inspector of Deno ${Deno.version.deno} did not answer ${method} at once.`);
  if (outcome.error) throw outcome.error;
  return outcome.reply as T;
}

function callOnHolder(functionDeclaration: string, args: Remote[] = []): Remote {
  if (!session) connect();
  const params = { objectId: holderId, functionDeclaration, arguments: args, objectGroup: GROUP };
  return post<{ result: Remote }>("Runtime.callFunctionOn", params).result;
}

/** Runs `action` with the inspector's id of `value`, and then lets go of all that the inspector holds. */
function withRemote<T>(value: object, action: (objectId: string) => T): T {
  holder.value = value;
  try {
    return action(callOnHolder("function () { return this.value; }").objectId!);
  } finally {
    holder.value = undefined;
    if (session) post("Runtime.releaseObjectGroup", { objectGroup: GROUP });
  }
}

function valueOf<T>(remote: Remote | undefined): T {
  const { objectId, value, unserializableValue } = remote ?? {};
  callOnHolder("function (value) { this.value = value; }", [{ objectId, value, unserializableValue }]);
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

/** The debugger stays on no longer than this, since it makes every `await` ten times slower. */
function withDebugger<T>(action: () => T): T {
  post("Debugger.enable");
  try {
    return synchronously(action);
  } finally {
    post("Debugger.disable");
  }
}

/** Learns the URLs of the scripts on the stack, where most functions are from, a hundred times faster than the debugger. */
function noteCallers(): void {
  for (const { scriptId, scriptName } of getCallSites(50, { sourceMap: false })) {
    if (scriptName.includes(":/")) scriptUrls.set(scriptId, scriptName);
  }
}

/** The URL of a script; empty for evaluated code. */
export function urlOf(scriptId: string): string {
  if (!scriptUrls.has(scriptId)) noteCallers();
  if (!scriptUrls.has(scriptId)) withDebugger(() => {});
  return scriptUrls.get(scriptId) ?? "";
}

/** The script loaded from a URL, among those that were loaded when the debugger was last on. */
export function scriptAt(url: string): string | undefined {
  return [...scriptUrls].find(([, known]) => known === url)?.[0];
}

/** The code of a script, as V8 runs it. */
export function sourceOf(scriptId: string): string {
  return scriptSources.getOrInsertComputed(
    scriptId,
    () => withDebugger(() => post<{ scriptSource: string }>("Debugger.getScriptSource", { scriptId }).scriptSource),
  );
}

/** Arguments that any pattern of parameters can take apart, which V8 does before the first breakpoint. */
const ANYTHING: unknown[] = new Array(32).fill(
  new Proxy({}, { get: (_, key, self) => key === Symbol.iterator ? () => ANYTHING.values() : self }),
);

/**
 * Evaluates `expression` as if it stood at the top of `fn`'s body, without running that body. It is the only way to
 * an arrow's `this`, which no scope lists.
 *
 * The function is called under a timeout, with a breakpoint at its entry whose condition holds the expression and
 * then outwaits the timeout. V8 defers the termination while a condition runs, and acts on it before the function's
 * first instruction.
 */
export function evaluateInside(fn: object, expression: string): { value: unknown } | undefined {
  const cell = new Int32Array(new SharedArrayBuffer(4));
  const condition = `(${HOLDER}.value = { value: ${expression} }, ${HOLDER}.pause(), false)`;
  const probe = (objectId: string): { value: unknown } | undefined => {
    post("Debugger.setBreakpointOnFunctionCall", { objectId, condition });
    holder.enter = () => Reflect.apply(fn as () => void, undefined, ANYTHING);
    // A timeout that comes before the breakpoint is reached does no harm, and a longer one is tried.
    for (let timeout = 1; timeout <= 256 && holder.value === fn; timeout *= 4) {
      // Many short sleeps, so that a busy machine stretches this wait as it does the timer's.
      holder.pause = () => {
        for (let i = 0; i < timeout + 12; i++) Atomics.wait(cell, 0, 0, 1);
      };
      try {
        runInThisContext(`${HOLDER}.enter()`, { timeout });
      } catch { /* The termination arrives as an error. */ }
    }
    holder.enter = undefined;
    return holder.value === fn ? undefined : holder.value as { value: unknown };
  };
  return withRemote(fn, (objectId) => withGlobalHolder(() => withDebugger(() => probe(objectId))));
}
