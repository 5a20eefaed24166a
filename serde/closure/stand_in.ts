/**
 * Picks the members that a function needs of an object, such as its `this` or a namespace.
 * @module
 */
import { types } from "node:util";
import { SHIP } from "./hooks.ts";
import { internalsOf, privateMembersOf, urlOf } from "./inspector.ts";
import { isNamespace } from "./linker.ts";
import { refusal, type Variable } from "./model.ts";
import { providerOf } from "./modules.ts";
import { syntaxOf, THIS } from "./syntax.ts";
import type { Use } from "./usage.ts";

function findProperty(object: object, key: string): PropertyDescriptor | undefined {
  for (let holder: object | null = object; holder; holder = Object.getPrototypeOf(holder)) {
    const descriptor = Object.getOwnPropertyDescriptor(holder, key);
    if (descriptor) return descriptor;
  }
  return undefined;
}

/** The mentions of `this` in a method, or undefined if the method needs the real object. */
function usesOfReceiver(method: unknown): Use[] | undefined {
  if (typeof method !== "function") return [];
  const syntax = syntaxOf(Function.prototype.toString.call(method));
  if (!syntax || syntax.obstacle) return method.name.startsWith("bound ") ? [] : undefined;
  // A package's method is imported as it is, so its `this.#name` can't be rewritten.
  if (syntax.usesPrivate && providerOf(urlOf(internalsOf(method).position!.scriptId)) !== "user") return undefined;
  return syntax.kind === "arrow" ? syntax.free.get(THIS) ?? [] : syntax.receiver;
}

/**
 * The properties of `object` that a variable's uses touch, directly or through methods and getters.
 * Undefined if the object itself is passed on, so that all of it is needed.
 */
export function neededProperties(object: object, variable: Variable): Map<string, PropertyDescriptor> | undefined {
  if (types.isProxy(object) || SHIP in object) return undefined;
  const needed = new Map<string, PropertyDescriptor>();
  const uses = [...variable.uses];
  let privates: Map<string, PropertyDescriptor> | undefined;
  for (const { path: [key] } of uses) {
    if (key === undefined || key === "constructor") return whole(variable);
    if (needed.has(key)) continue;
    const descriptor = key[0] === "#" ? (privates ??= privateMembersOf(object)).get(key) : findProperty(object, key);
    if (!descriptor) continue;
    needed.set(key, descriptor);
    if (isNamespace(object)) continue;
    for (const method of [descriptor.value, descriptor.get, descriptor.set]) {
      const more = usesOfReceiver(method);
      if (!more) return whole(variable);
      uses.push(...more);
    }
  }
  return needed;
}

function whole(variable: Variable): undefined {
  if (variable.name !== THIS || !variable.unit.syntax.usesPrivate) return undefined;
  throw refusal(variable, "it has #private members and is used as a whole. Put what the function needs in a const");
}
