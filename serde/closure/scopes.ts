/**
 * Finds the present value of each outside name that a function mentions.
 * @module
 */
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { isUserGlobal } from "./builtins.ts";
import { evaluateInside, type Internals, internalsOf, sourceOf, urlOf } from "./inspector.ts";
import type { Linker } from "./linker.ts";
import { type Holder, newHolder, refusal, type Unit, type Variable } from "./model.ts";
import { resolve } from "./modules.ts";
import { startOf } from "./stack.ts";
import { type Edit, IMPORT, META, PARENT, type Syntax, syntaxOf, THIS } from "./syntax.ts";
import type { Use } from "./usage.ts";

/** An arrow's `this` never changes, and takes milliseconds to read. */
const receivers = new WeakMap<object, { value: unknown } | undefined>();

/** Source and scope for a function that does what a bound one does. */
export function boundCall({ bound }: Internals, via: Holder): { syntax: Syntax; internals: Internals } {
  if (!bound) throw refusal(via, "its source is not standard JavaScript in strict mode");
  const syntax = syntaxOf("(...rest) => target.call(receiver, ...args, ...rest)")!;
  return { syntax, internals: { scopes: [{ description: "Bound", object: bound }] } };
}

function importMeta(url: string): object {
  const filename = url.startsWith("file:") ? fileURLToPath(url) : undefined;
  return { url, filename, dirname: filename && dirname(filename), main: url === Deno.mainModule };
}

/** The value of what looks like a variable in shipped code but is none in the user's. */
function specialValue(variable: Variable, linker: Linker): unknown {
  const { name, uses, unit: { fn, origin } } = variable;
  if (name === PARENT) return Object.getPrototypeOf(fn) === Function.prototype ? null : Object.getPrototypeOf(fn);
  if (name === THIS) {
    const found = receivers.getOrInsertComputed(fn, () => evaluateInside(fn, THIS));
    if (!found) throw refusal(variable, "it could not be read. Write `const self = this;` first, and use `self`");
    return found.value;
  }
  const url = URL.parse(urlOf(origin.position!.scriptId))?.href ?? Deno.mainModule;
  if (name === META) {
    const call = uses.find((use) => use.path[0] === "resolve");
    if (call) throw refusal(variable, "call import.meta.resolve outside the function, and use the result", call.start);
    return importMeta(url);
  }
  if (uses.some(({ path: [specifier] }) => specifier && resolve(specifier, url) === Deno.mainModule)) {
    throw refusal(variable, "importing the main script would run it again. Use its functions directly");
  }
  const importer = {};
  linker.add({ kind: "importer", base: url }, importer);
  return importer;
}

/** Whether a function's mentions of its own name mean a variable that now holds something else, as after `memoize`. */
function isRebound({ fn, syntax, origin }: Unit, name: string, { scopes }: Internals): boolean {
  const scope = scopes.find(({ object }) => name in object);
  if (!scope || scope.object[name] === fn) return false;
  const before = sourceOf(origin.position!.scriptId).slice(0, startOf(origin.position!, syntax.source)).trimEnd();
  const isExpression = /([=(,:?[&|>]|\breturn)$/.test(before.slice(-8));
  return !isExpression;
}

/** The variables that a function mentions outside `stubs`, without the runtime's globals, which every executor has. */
export function readVariables(unit: Unit, known: Internals | undefined, linker: Linker, stubs: Edit[]): Variable[] {
  const { free, own, source } = unit.syntax;
  if (free.size === 0 && !own) return [];
  const internals = known ?? internalsOf(unit.fn);
  unit.origin.position = internals.position;
  const mentions: [string, Use[]][] = [...free];
  const ownName = own && source.slice(own.name.start, own.name.end);
  if (ownName && isRebound(unit, ownName, internals)) {
    mentions.push([ownName, own.uses]);
    unit.edits = [...unit.edits, own.name];
  }
  return mentions.flatMap(([name, allUses]) => {
    const uses = allUses.filter((use) => !stubs.some(({ start, end }) => use.start >= start && use.end <= end));
    if (uses.length === 0) return [];
    const variable: Variable = { ...newHolder(unit.via.root), unit, name, uses, value: undefined, scope: name };
    if ([THIS, META, IMPORT, PARENT].includes(name)) {
      variable.value = specialValue(variable, linker);
      return [variable];
    }
    const scope = internals.scopes.find(({ object }) => name in object);
    if (!scope && !isUserGlobal(name)) return [];
    variable.scope = scope?.description ?? "Global";
    try {
      variable.value = Reflect.get(scope?.object ?? globalThis, name);
    } catch {
      throw refusal(variable, "its declaration has not run yet. Move the declaration above the action");
    }
    return [variable];
  });
}
