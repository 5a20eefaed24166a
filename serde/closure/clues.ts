/**
 * Gathers what tells which package a value is from.
 * @module
 */
import { isHostClass } from "../classes.ts";
import { enginePathOf } from "./builtins.ts";
import { internalsOf, scriptAt, urlOf } from "./inspector.ts";
import { type Holder, isVariable, type Unit } from "./model.ts";
import { declarationOf, moduleOf, providerOf } from "./modules.ts";
import type { Source } from "./program.ts";

/** What is known of where a value came from. */
export interface Clues {
  /** The URL of the script that defines it, or of the module that it was imported from. */
  url: string;
  /** The imports of the user's code that may have brought it. */
  imports(): Source[];
}

/** The functions among the first properties of an object. */
export function functionsIn(object: object): object[] {
  const values = Object.keys(object).slice(0, 200).map((key) => Object.getOwnPropertyDescriptor(object, key)!.value);
  return values.filter((value) => typeof value === "function");
}

/** The URL of the script that defines a function. */
export function homeOf(fn: object): string {
  const { position } = internalsOf(fn);
  return position ? urlOf(position.scriptId) : "ext:";
}

/** The URL of the code behind an object, unless that is the user's. Plain data is copied without reading imports. */
export function foreignHomeOf(value: object): string | undefined {
  const prototype = Object.getPrototypeOf(value);
  const fn = prototype === Object.prototype || prototype === null ? functionsIn(value)[0] : value.constructor;
  if (typeof fn !== "function" || isHostClass(fn as new () => object) || enginePathOf(fn)) return undefined;
  const url = homeOf(fn);
  return providerOf(url) === "user" ? undefined : url;
}

/** The clues for a value defined at `home`, if the holder is a variable that an import of a package gave it. */
export function declaredClues(holder: Holder, value: object, home: string): Clues | undefined {
  if (!isVariable(holder) || holder.value !== value || holder.scope !== "Module") return undefined;
  const declared = declarationOf(holder.unit.origin.position!.scriptId, holder.name);
  if (!("source" in declared)) return undefined;
  // A name from a `package.json` can't be resolved from here, and a `jsr:` one may be a range of versions.
  return { url: /^(file|https?|node):/.test(declared.url) ? declared.url : home, imports: () => [declared.source] };
}

/** The clues for a value defined at `url`: the imports of the scripts that led to it, and of the main script. */
export function cluesAround(holder: Holder, url: string): Clues {
  const scripts = new Set<string | undefined>();
  for (let unit: Unit | undefined = holder.unit; unit; unit = unit.via.unit) {
    scripts.add(unit.origin.position?.scriptId);
  }
  const importsOf = (id: string | undefined): Source[] =>
    id ? Array.from(moduleOf(id).specifiers, (specifier) => ({ specifier, base: urlOf(id) })) : [];
  return { url, imports: () => [...scripts.add(scriptAt(Deno.mainModule))].flatMap(importsOf) };
}
