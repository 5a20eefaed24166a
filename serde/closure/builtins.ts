/**
 * Values that every executor has, or can make again: globals, the public API, and objects such as a URL.
 * @module
 */
import { constructorOf } from "../classes.ts";
import { engineNamespaces } from "./hooks.ts";
import { follow, isObject } from "./program.ts";

type Paths = Map<unknown, string[]>;

/** The runtime's enumerable globals. Any other enumerable one was put there by the user or the REPL. */
const RUNTIME_GLOBALS = new Set(
  ("Deno queueMicrotask atob btoa createImageBitmap clearInterval clearTimeout caches crypto fetch EventSource " +
    "performance process setImmediate clearImmediate Buffer global reportError setInterval setTimeout " +
    "structuredClone name location self window navigator close closed alert confirm prompt localStorage " +
    "sessionStorage postMessage onmessage onmessageerror onerror onload onbeforeunload onunload " +
    "onunhandledrejection").split(" "),
);

/** Whether the user's code defined this global, so that an executor lacks it. */
export function isUserGlobal(name: string): boolean {
  return !RUNTIME_GLOBALS.has(name) && Object.prototype.propertyIsEnumerable.call(globalThis, name);
}

/** Adds the objects in `holder`'s data properties. Getters are passed over: many globals load code when read. */
function addMembers(paths: Paths, holder: object, path: string[], keys = Object.getOwnPropertyNames(holder)): void {
  for (const key of keys) {
    const value = Object.getOwnPropertyDescriptor(holder, key)?.value;
    if ((isObject(value) || typeof value === "symbol") && !paths.has(value)) paths.set(value, [...path, key]);
  }
}

let globalObjects: Paths | undefined;
let globalFunctions: Paths | undefined;

function listGlobalObjects(): Paths {
  const paths: Paths = new Map([[globalThis, []]]);
  addMembers(paths, globalThis, [], Object.getOwnPropertyNames(globalThis).filter((name) => !isUserGlobal(name)));
  for (const name of ["Deno", "Symbol"]) addMembers(paths, Reflect.get(globalThis, name), [name]);
  return paths;
}

function listGlobalFunctions(): Paths {
  const paths: Paths = new Map(globalObjects);
  for (let depth = 1; depth <= 2; depth++) {
    for (const [holder, path] of [...paths]) {
      if (isObject(holder) && path.length === depth) addMembers(paths, holder, path);
    }
  }
  return paths;
}

/** The path from the global object to a value such as `Math`, `Deno.env` or `Symbol.iterator`. */
export function globalPathOf(value: object | symbol): string[] | undefined {
  return (globalObjects ??= listGlobalObjects()).get(value);
}

/** The same for a function that the runtime defines, such as `Math.max`, or an object such as `crypto`. */
export function runtimePathOf(value: object): string[] | undefined {
  const name = typeof value === "function" ? value.name : "";
  const guesses = [[name], ["Deno", name], ["crypto"], ["crypto", "subtle"], ["performance"], ["process"]];
  return globalPathOf(value) ?? guesses.find((path) => follow(globalThis, path) === value) ??
    (globalFunctions ??= listGlobalFunctions()).get(value);
}

const enginePaths: Paths = new Map();

/** The path of a value in the public API, such as `StorageLevel.DISK_ONLY`. */
export function enginePathOf(value: object | symbol): string[] | undefined {
  for (const namespace of engineNamespaces) {
    if (enginePaths.has(namespace)) continue;
    enginePaths.set(namespace, ["*"]);
    addMembers(enginePaths, namespace, []);
    for (const [name, member] of Object.entries(namespace)) {
      if (isObject(member)) addMembers(enginePaths, member, [name]);
    }
  }
  return enginePaths.get(value);
}

/** The global class and the arguments that make an equal object. */
export interface Recipe {
  path: string[];
  args: unknown[];
}

function intlRecipe(value: object, name: string): Recipe | undefined {
  if (value instanceof Intl.Locale) return { path: ["Intl", name], args: [String(value)] };
  const { locale, ...options } = (value as Intl.Collator).resolvedOptions();
  if (value instanceof Intl.DateTimeFormat) {
    // Some locales resolve a date's options to ones that format differently.
    const remade = new Intl.DateTimeFormat(locale, options as object);
    if ([0, 1_700_000_000_000].some((time) => remade.format(time) !== value.format(time))) return undefined;
  }
  return { path: ["Intl", name], args: [locale, options] };
}

/** How to make an object like this one, for the runtime's classes whose whole state can be read. */
export function recipeOf(value: object): Recipe | undefined {
  const type = constructorOf(Object.getPrototypeOf(value)), name = type?.name ?? "";
  if (!type) return undefined;
  if (Reflect.get(Intl, name) === type) return intlRecipe(value, name);
  if (follow(globalThis, ["Temporal", name]) === type) {
    return { path: ["Temporal", name, "from"], args: [String(value)] };
  }
  if (Reflect.get(globalThis, name) !== type) return undefined;
  if (/^(TextEncoder|WeakMap|WeakSet)$/.test(name)) return { path: [name], args: [] };
  if (/^URL(SearchParams)?$/.test(name)) return { path: [name], args: [String(value)] };
  if (name === "Headers") return { path: [name], args: [[...value as Headers]] };
  if (name !== "TextDecoder") return undefined;
  const { encoding, fatal, ignoreBOM } = value as TextDecoder;
  return { path: [name], args: [encoding, { fatal, ignoreBOM }] };
}

/** The built-in objects that scripts most often add methods to, by their paths. */
export const PATCHABLE: readonly (readonly [object, string[]])[] = [
  ...[Array, String, Number, BigInt, Date, Map, Set, RegExp].flatMap((type): [object, string[]][] => [
    [type, [type.name]],
    [type.prototype, [type.name, "prototype"]],
  ]),
  [Object, ["Object"]],
  [Math, ["Math"]],
];
