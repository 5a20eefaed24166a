/**
 * Decides how each value that is not plain data travels.
 * @module
 */
import { types } from "node:util";
import { constructorOf, isHostClass, obstacleOf } from "../classes.ts";
import { BUILT_INS } from "../graph_format.ts";
import { enginePathOf, globalPathOf, recipeOf, runtimePathOf } from "./builtins.ts";
import { SHIP } from "./hooks.ts";
import { type Internals, internalsOf, sourceOf, urlOf, weakEntriesOf } from "./inspector.ts";
import { type Holder, refusal, type Variable } from "./model.ts";
import { moduleOf, providerOf } from "./modules.ts";
import { type Clues, cluesAround, declaredClues, foreignHomeOf, functionsIn, homeOf } from "./clues.ts";
import { isObject, type Link, type Step } from "./program.ts";
import { type Syntax, syntaxOf } from "./syntax.ts";

/** What a linker asks of the walk that it serves. */
export interface Walk {
  /** Ships a function as source, and gives its link. */
  addUnit(fn: object, syntax: Syntax | undefined, internals: Internals | undefined, via: Holder): number;
  /** Ships a value later. */
  defer(step: Step, value: unknown, holder: Holder): void;
}

/** A link whose specifier is looked for once everything has been read. */
export interface PendingImport {
  link: number;
  value: object;
  clues: Clues;
  holder: Holder;
}

const PLAIN = new Set<unknown>([null, ...BUILT_INS.values()]);
const symbolIds = new Map<symbol, number>();
/** For each function met so far, the URL of its script if it is imported, or null if it is copied. */
const importedFrom = new WeakMap<object, string | null>();

/** Whether a value is a module's namespace. */
export function isNamespace(value: unknown): value is Record<string, unknown> {
  return types.isModuleNamespaceObject(value);
}

/** The links of one snapshot. */
export class Linker {
  readonly links: Link[] = [];
  /** The arguments of `new` links and the tokens of `shared` ones. */
  readonly inputs: unknown[] = [];
  readonly shared: object[] = [];
  readonly imports: PendingImport[] = [];
  readonly #known = new Map<unknown, number>();
  /** The methods and prototypes that come with a shipped class, and get a link only if something holds them. */
  readonly #members = new Map<unknown, Link>();
  readonly #copyable = new Set<unknown>();
  readonly #usersNamespaces = new Set<object>();
  readonly #walk: Walk;

  constructor(walk: Walk) {
    this.#walk = walk;
  }

  /** Adds a link, which from now on stands for `value`. */
  add(link: Link, value?: unknown): number {
    if (value !== undefined) this.#known.set(value, this.links.length);
    return this.links.push(link) - 1;
  }

  /** Adds a link to an object that each task makes anew. */
  addNew(path: string[], args: unknown[], value: object): number {
    this.inputs.push(args);
    return this.add({ kind: "new", path }, value);
  }

  /** Notes that a shipped class brings `value` with it. */
  addMember(value: unknown, link: Link): void {
    this.#members.set(value, link);
  }

  /** The classes that were met, with their links. A `function` counts if it has methods or sets up a `this`. */
  classes(): [type: { prototype: object }, link: number][] {
    return [...this.#known].filter(([value, link]) => {
      if (typeof value !== "function" || !isObject(value.prototype) || this.links[link].kind === "global") return false;
      const isClass = /^class\b|\bthis\.\w+\s*=[^=]/.test(Function.prototype.toString.call(value));
      return constructorOf(value.prototype) === value && (isClass || Reflect.ownKeys(value.prototype).length > 1);
    }) as [{ prototype: object }, number][];
  }

  /** The link for a value, or undefined if it is to be copied. Throws if it can be neither. */
  link(value: object | symbol, holder: Holder): number | undefined {
    const known = this.#known.get(value);
    if (known !== undefined) return known;
    const enginePath = enginePathOf(value);
    if (enginePath) return this.add({ kind: "engine", path: enginePath }, value);
    if (this.#members.has(value)) return this.add(this.#members.get(value)!, value);
    if (typeof value !== "symbol" && types.isProxy(value)) {
      throw refusal(holder, "it is or holds a Proxy. Copy what the function needs into plain data first");
    }
    if (typeof value === "function") return this.#function(value, holder);
    const globalPath = globalPathOf(value);
    if (globalPath) return this.add({ kind: "global", path: globalPath }, value);
    if (typeof value === "object") return this.#object(value, holder);
    const id = Symbol.keyFor(value) === undefined ? symbolIds.getOrInsert(value, symbolIds.size) : undefined;
    return this.add({ kind: "symbol", description: value.description, id }, value);
  }

  /** Links a variable's value if it is an object that the variable's module imports from a package. */
  linkImported(variable: Variable): void {
    const { value, name, scope, unit } = variable;
    if (scope !== "Module" || typeof value !== "object" || !value || this.#known.has(value)) return;
    if (types.isProxy(value) || SHIP in value || enginePathOf(value)) return;
    const home = foreignHomeOf(value);
    if (!home && !isNamespace(value)) return;
    const clues = declaredClues(variable, value, home ?? "");
    if (clues) this.#import(value, clues, variable);
    else if (moduleOf(unit.origin.position!.scriptId).imports.has(name)) this.#usersNamespaces.add(value);
  }

  /** Whether a namespace travels by name, being the engine's or a package's. */
  linkNamespace(namespace: Record<string, unknown>, holder: Holder): boolean {
    if (this.#known.has(namespace) || enginePathOf(namespace)) return true;
    if (this.#usersNamespaces.has(namespace)) return false;
    // No import declaration names it, so its functions must tell where it is from.
    const urls = functionsIn(namespace).slice(0, 3).map(homeOf);
    if (urls.length === 0 || urls.some((url) => providerOf(url) === "user")) return false;
    this.#import(namespace, cluesAround(holder, urls[0]), holder);
    return true;
  }

  #import(value: object, clues: Clues, holder: Holder): number {
    const link = this.add({ kind: "import", specifier: "", path: [] }, value);
    this.imports.push({ link, value, clues, holder });
    return link;
  }

  #function(fn: object & { name: string }, holder: Holder): number {
    const syntax = syntaxOf(Function.prototype.toString.call(fn));
    // A lambda written in place is never a package's export, and finding a function's script takes milliseconds.
    if (syntax?.kind === "arrow" && (syntax.free.size === 0 || (!holder.unit && fn.name === ""))) {
      return this.#walk.addUnit(fn, syntax, undefined, holder);
    }
    let internals: Internals | undefined;
    if (!importedFrom.has(fn)) {
      internals = internalsOf(fn);
      importedFrom.set(fn, this.#importUrl(fn, internals));
    }
    const url = importedFrom.get(fn);
    if (!url) return this.#walk.addUnit(fn, syntax, internals, holder);
    const path = providerOf(url) === "runtime" ? runtimePathOf(fn) : undefined;
    return path
      ? this.add({ kind: "global", path }, fn)
      : this.#import(fn, declaredClues(holder, fn, url) ?? cluesAround(holder, url), holder);
  }

  #importUrl(fn: { name: string }, { position, bound }: Internals): string | null {
    if (!position) return bound && !runtimePathOf(fn) ? null : "ext:";
    const url = urlOf(position.scriptId), provider = providerOf(url);
    if (provider !== "engine") return provider === "user" ? null : url;
    const exported = new RegExp(`\\bexport (async )?(function\\*?|class|const) ${RegExp.escape(fn.name)}\\b`);
    return fn.name && exported.test(sourceOf(position.scriptId)) ? url : null;
  }

  #object(value: object, holder: Holder): number | undefined {
    const type = constructorOf(value);
    if (type) {
      const of = this.link(type, holder)!;
      return this.#known.get(value) ?? this.add({ kind: "member", of, key: "prototype", part: "value" }, value);
    }
    if (SHIP in value) return this.#shared(value as { [SHIP](): unknown }, holder);
    const prototype = Object.getPrototypeOf(value);
    if (prototype === null && isNamespace(value) && this.linkNamespace(value, holder)) return this.#known.get(value);
    if (PLAIN.has(prototype) || this.#copyable.has(prototype)) return undefined;
    if (value instanceof Iterator) {
      throw refusal(holder, "it is or holds an iterator. Spread it into an array first");
    }
    const obstacle = obstacleOf(prototype) ?? this.#runtimeObstacle(prototype);
    if (!obstacle) return void this.#copyable.add(prototype);

    const recipe = recipeOf(value);
    if (recipe) {
      const on = this.addNew(recipe.path, recipe.args, value);
      if (recipe.path[0].startsWith("Weak")) this.#walk.defer({ kind: "entries", on }, weakEntriesOf(value), holder);
      return on;
    }
    const path = runtimePathOf(value);
    if (path) return this.add({ kind: "global", path }, value);
    if (value instanceof Promise) throw refusal(holder, "it is or holds a Promise. Await it first");

    throw refusal(holder, obstacle.replace(/Use plain data.*/, "Create it inside the function, as in mapPartitions"));
  }

  /** Catches the runtime's classes that are not globals, such as those of `node:` modules. */
  #runtimeObstacle(prototype: object): string | undefined {
    const type = constructorOf(prototype);
    if (!type || isHostClass(type) || enginePathOf(type) || prototype instanceof Error) return undefined;
    if (!importedFrom.has(type)) importedFrom.set(type, this.#importUrl(type, internalsOf(type)));
    const isRuntime = providerOf(importedFrom.get(type) ?? "") === "runtime";
    return isRuntime ? `the state of a ${type.name} is kept by the runtime. Use plain data` : undefined;
  }

  #shared(value: { [SHIP](): unknown }, holder: Holder): number {
    try {
      this.inputs.push(value[SHIP]());
    } catch (error) {
      throw refusal(holder, (error as Error).message);
    }
    this.shared.push(value);
    return this.add({ kind: "shared" }, value);
  }
}
