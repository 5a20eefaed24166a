/**
 * Walks from an operator's functions to every function and value that they need, and encodes the values.
 * @module
 */
import { constructorOf } from "../classes.ts";
import { GraphWriter } from "../graph_writer.ts";
import { isUserGlobal, PATCHABLE } from "./builtins.ts";
import { type Internals, internalsOf, privateMembersOf } from "./inspector.ts";
import { isNamespace, Linker, type Walk } from "./linker.ts";
import { type Holder, newHolder, refusal, type Root, type Trims, type Unit, type Variable } from "./model.ts";
import { isFixed, isObject, type Step } from "./program.ts";
import { boundCall, readVariables } from "./scopes.ts";
import { neededProperties } from "./stand_in.ts";
import { PARENT, type Syntax, THIS } from "./syntax.ts";

type Properties = [PropertyKey, PropertyDescriptor][];

const INTRINSIC_KEYS = new Set<PropertyKey>(["length", "name", "prototype", "arguments", "caller"]);

/** Everything that some roots need. It is all read in the constructor, so no other code runs meanwhile. */
export class Collector implements Walk {
  readonly linker: Linker = new Linker(this);
  /** A class comes after its parent. */
  readonly units: Unit[] = [];
  readonly roots: Holder[];
  readonly steps: Step[] = [];
  /** For each object of which only some properties are shipped, the object that has those. */
  readonly standIns = new Map<object, { standIn: object; link: number; holder: Holder }>();
  readonly #unitsByLink = new Map<number, Unit>();
  readonly #work: (() => void)[] = [];
  readonly #writer = new GraphWriter((value) => this.#link(value, this.#writing));
  #writing!: Holder;
  readonly #trims: Trims;
  readonly #standInMethods = new Set<unknown>();
  readonly #patched = new Set<string>();

  constructor(roots: readonly Root[], trims: Trims) {
    this.#trims = trims;
    this.roots = roots.map((root) => newHolder(root));
    for (const holder of this.roots) this.defer({ kind: "root" }, holder.root.value, holder);
    // The list grows while it is worked through, which keeps a long chain of helpers off the stack.
    for (const job of this.#work) job();
  }

  /** The encoded values, one for each step. */
  finish(): Uint8Array {
    return this.#writer.finish();
  }

  /** Encodes a value now. */
  write(step: Step, value: unknown, holder: Holder): void {
    const before = this.#writer.size;
    this.#writing = holder;
    this.#writer.write(value);
    holder.steps.push(this.steps.push(step) - 1);
    holder.size += this.#writer.size - before;
  }

  defer(step: Step, value: unknown, holder: Holder): void {
    this.#work.push(() => this.write(step, value, holder));
  }

  addUnit(fn: object, syntax: Syntax | undefined, internals: Internals | undefined, via: Holder): number {
    if (internals?.bound || !syntax) ({ syntax, internals } = boundCall(internals ?? internalsOf(fn), via));
    const parent = syntax.free.has(PARENT) ? Object.getPrototypeOf(fn) : Function.prototype;
    if (parent !== Function.prototype) this.#link(parent, via);
    const link = this.linker.add({ kind: "function", index: this.units.length }, fn);
    const origin = { source: syntax.source, position: internals?.position, fn: new WeakRef(fn), site: via.root.site };
    const properties = newHolder(via.root);
    const unit: Unit = { fn, link, syntax, edits: syntax.edits, origin, variables: [], properties, via };
    properties.unit = unit;
    this.units.push(unit);
    this.#unitsByLink.set(link, unit);
    this.#addProperties(unit);
    this.#work.push(() => this.#addVariables(unit, internals));
    return link;
  }

  #link(value: object | symbol, holder: Holder): number | undefined {
    const index = this.linker.link(value, holder);
    if (index === undefined) return undefined;
    let owner = index;
    for (let link; (link = this.linker.links[owner]).kind === "member";) owner = link.of;
    const unit = this.#unitsByLink.get(owner);
    if (unit) holder.reaches.add(unit);
    return index;
  }

  #addVariables(unit: Unit, internals: Internals | undefined): void {
    const { obstacle, usesPrivate, kind } = unit.syntax;
    if (obstacle) throw refusal(unit.properties, obstacle.reason, obstacle.at);
    if (usesPrivate && kind !== "arrow" && !this.#standInMethods.has(unit.fn)) {
      throw refusal(
        unit.properties,
        "it uses #private members apart from its class. Call it as (x) => object.method(x)",
      );
    }
    const stubs = unit.syntax.bodies.flatMap(({ name, start, end }) => {
      const refused = this.#trims.stubbed.get(unit.fn)?.get(name);
      return refused ? [{ start, end, text: `{ throw new Error(${JSON.stringify(refused.message)}); }` }] : [];
    });
    unit.edits = [...unit.edits, ...stubs];
    unit.variables = readVariables(unit, internals, this.linker, stubs);
    for (const variable of unit.variables) this.#addVariable(variable);
    this.#addPatches(unit);
  }

  #addVariable(variable: Variable): void {
    this.linker.linkImported(variable);
    variable.value = this.#narrowed(variable);
    const { value } = variable;
    // Primitives and fixed links may become constants, which is known only when all functions have been read.
    if (!isObject(value) && typeof value !== "symbol") return;
    const link = this.#link(value, variable);
    if (link !== undefined && isFixed(this.linker.links[link])) variable.link = link;
    else this.write({ kind: "variable" }, value, variable);
  }

  /** For `this` or a namespace, a stand-in with only the members in use: the rest may be a context or a socket. */
  #narrowed(variable: Variable): unknown {
    const { value, name, unit } = variable;
    if (!isObject(value)) return value;
    const isNarrowed = this.#trims.narrowed.has(value) ||
      (isNamespace(value)
        ? !this.linker.linkNamespace(value, variable)
        : name === THIS && (unit.syntax.usesPrivate || !this.#writer.has(value)));
    const needed = isNarrowed && neededProperties(value, variable);
    if (!needed) return value;
    variable.isStandIn = true;
    const { standIn, link } = this.standIns.getOrInsertComputed(value, () => {
      const standIn = {};
      return { standIn, link: this.linker.addNew(["Object"], [], standIn), holder: variable };
    });
    const added = [...needed].filter(([key]) => !Object.hasOwn(standIn, key));
    for (const [key, descriptor] of added) {
      Object.defineProperty(standIn, key, descriptor);
      for (const method of [descriptor.value, descriptor.get, descriptor.set]) this.#standInMethods.add(method);
    }
    if (added.length > 0) this.defer({ kind: "properties", on: link }, added, variable);
    return standIn;
  }

  /** Ships what a function and its prototype have that running its source does not give them. */
  #addProperties(unit: Unit): void {
    const { fn, link, syntax, properties: holder } = unit;
    const own = this.#addedProperties(unit, fn, link, (key) => INTRINSIC_KEYS.has(key));
    const prototype = Object.getOwnPropertyDescriptor(fn, "prototype");
    if (isObject(prototype?.value) && constructorOf(prototype.value) === fn) {
      const on = this.linker.add({ kind: "member", of: link, key: "prototype", part: "value" }, prototype.value);
      const added = this.#addedProperties(unit, prototype.value, on, (key) => key === "constructor");
      if (added.length > 0) this.defer({ kind: "properties", on }, added, holder);
      const parent = Object.getPrototypeOf(prototype.value);
      if (!syntax.free.has(PARENT) && parent !== Object.prototype) this.defer({ kind: "parent", on }, parent, holder);
    } else if (prototype && !(prototype.value instanceof Iterator || Symbol.asyncIterator in Object(prototype.value))) {
      own.push(["prototype", { value: prototype.value }]);
    }
    if (syntax.privateStatics.length > 0) {
      const members = privateMembersOf(fn);
      own.push([Symbol.for("kindling.statics"), { value: syntax.privateStatics.map((it) => members.get(it)?.value) }]);
    }
    if (own.length > 0) this.defer({ kind: "properties", on: link }, own, holder);
  }

  #addedProperties(unit: Unit, target: object, of: number, isIntrinsic: (key: PropertyKey) => boolean): Properties {
    const isDeclared = (part: unknown): boolean =>
      typeof part === "function" && unit.syntax.methods.has(Function.prototype.toString.call(part));
    const added: Properties = [];
    for (const key of Reflect.ownKeys(target)) {
      const descriptor = Object.getOwnPropertyDescriptor(target, key)!;
      if (isIntrinsic(key) && !descriptor.enumerable) continue;
      const parts = (["value", "get", "set"] as const).filter((part) => descriptor[part] !== undefined);
      if (descriptor.enumerable || parts.length === 0 || !parts.every((part) => isDeclared(descriptor[part]))) {
        added.push([key, { ...descriptor, configurable: true }]);
      } else if (typeof key === "string") {
        for (const part of parts) this.linker.addMember(descriptor[part], { kind: "member", of, key, part });
      }
    }
    return added;
  }

  /** Ships what the user added to the global object or a built-in, such as `Array.prototype.sum`, if it is mentioned. */
  #addPatches(unit: Unit): void {
    const { source, free } = unit.syntax;
    const globalKeys = ["globalThis", "self"].flatMap((name) => free.get(name) ?? []).map(({ path }) => path[0] ?? "");
    for (const [target, path] of [...PATCHABLE, [globalThis, []] as const]) {
      for (const key of target === globalThis ? globalKeys.filter(isUserGlobal) : Object.keys(target)) {
        const name = [...path, key].join(".");
        const isMentioned = source.includes(key === "toJSON" ? "JSON.stringify" : key);
        if (!isMentioned || this.#patched.has(name)) continue;
        this.#patched.add(name);
        const on = this.linker.add({ kind: "global", path: [...path] });
        const added = [[key, { ...Object.getOwnPropertyDescriptor(target, key), configurable: true }]];
        this.defer({ kind: "properties", on }, added, newHolder(unit.via.root, unit, name));
      }
    }
  }
}
