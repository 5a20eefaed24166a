/**
 * What the driver knows of the functions and variables of one snapshot.
 * @module
 */
import { KindlingError } from "../../core/errors.ts";
import { type Origin, placeOf } from "./stack.ts";
import type { Edit, Syntax } from "./syntax.ts";
import type { Use } from "./usage.ts";

/** A function or value given to an operator. */
export interface Root {
  value: unknown;
  /** The operator's `file:line`. */
  site: string;
  /** True for a function that is run only for its effects, so that changing captured data is a mistake. */
  effectsOnly?: boolean;
}

/** A function that is shipped as source. */
export interface Unit {
  fn: object;
  link: number;
  syntax: Syntax;
  edits: Edit[];
  origin: Origin;
  variables: Variable[];
  /** What its own properties, such as static fields, hold. */
  properties: Holder;
  /** What led to it. */
  via: Holder;
}

/** Something whose value is shipped: a root, a variable, or the properties of a function. */
export interface Holder {
  root: Root;
  /** For a variable or properties, the function that has them. */
  unit?: Unit;
  /** How messages call it. */
  name?: string;
  /** The functions that its value leads to. */
  reaches: Set<Unit>;
  /** The steps that carry its value, and their size in bytes. */
  steps: number[];
  size: number;
}

/** An outside name, as one function sees it. */
export interface Variable extends Holder {
  unit: Unit;
  name: string;
  value: unknown;
  uses: Use[];
  /** The description of its scope, such as "Module". */
  scope: string;
  /** The link that it holds, if that is the same in every task. */
  link?: number;
  /** Whether `value` has been replaced by an object with only the properties in use. */
  isStandIn?: boolean;
  /** The variable whose declaration it shares. */
  sameAs?: Variable;
}

/** A holder with nothing in it yet. */
export function newHolder(root: Root, unit?: Unit, name?: string): Holder {
  return { root, unit, name, reaches: new Set(), steps: [], size: 0 };
}

/** Whether a holder is a variable. */
export function isVariable(holder: Holder): holder is Variable {
  return "uses" in holder;
}

/** Whether a use gives the variable itself a new value. */
export function isAssignment({ action, path }: Use): boolean {
  return path.length === 0 && (action === "assign" || action === "fill");
}

/** Whether a variable is declared at the top of a module or of the REPL, where there is only one of it. */
export function isTopLevel({ scope }: Variable): boolean {
  return scope === "Module" || scope === "Script" || scope === "Global";
}

/** All holders that these lead to, themselves included. */
export function reachedFrom(start: Iterable<Holder>): Set<Holder> {
  const holders = new Set(start);
  for (const holder of holders) {
    for (const unit of holder.reaches) for (const next of [...unit.variables, unit.properties]) holders.add(next);
  }
  return holders;
}

/** Says which function, and through which variables, leads to a holder. */
export function describeRoute(holder: Holder, offset: number = isVariable(holder) ? holder.uses[0].start : 0): string {
  const names: string[] = [];
  for (let step: Holder | undefined = holder; step?.unit; step = step.unit.via) {
    if (step.name) names.unshift(`\`${step.name}\``);
  }
  const subject = `The ${typeof holder.root.value === "function" ? "function" : "value"} given at ${holder.root.site}`;
  if (!holder.unit) return subject;
  const place = placeOf(holder.unit.origin, offset);
  const at = place === holder.root.site ? "" : ` (${place})`;
  return names.length > 0 ? `${subject} uses ${names.join(", which uses ")}${at}` : subject + at;
}

/** Says that a holder's value can't be shipped. */
export class Refusal extends KindlingError {
  constructor(message: string, readonly holder: Holder) {
    super(message);
  }
}

/** What to leave behind, since it leads to something that can't be shipped. */
export interface Trims {
  /** Objects of which only the properties in use are shipped. */
  narrowed: Set<object>;
  /** For a class, the methods whose bodies are replaced by throwing. */
  stubbed: Map<object, Map<string, Refusal>>;
}

/** The error for a holder whose value can't be shipped. */
export function refusal(holder: Holder, reason: string, offset?: number): Refusal {
  const route = describeRoute(holder, offset);
  const verb = route.includes(" uses `") ? ", which can't" : " can't";
  return new Refusal(`${route}${verb} be sent to executors: ${reason.replace(/\.$/, "")}.`, holder);
}
