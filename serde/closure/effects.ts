// Refuses functions that change captured state as if the driver would see it. Each task has only a copy.

import { KindlingError } from "../../core/errors.ts";
import type { Collector } from "./collector.ts";
import { SHIP } from "./hooks.ts";
import { describeRoute, type Holder, isAssignment, isTopLevel, reachedFrom, type Variable } from "./model.ts";
import { isObject } from "./program.ts";
import { MUTATORS, type Use } from "./usage.ts";

function lostChange(holder: Holder, verb: string, offset?: number): string {
  return `${describeRoute(holder, offset)} and ${verb} it, but each task has its own copy, so the driver would never ` +
    "see the change. Use an accumulator (sc.accumulator), or an action such as collect, reduce or countByKey. " +
    "If the variable is only scratch space, declare it inside the function.";
}

function isVariable(holder: Holder): holder is Variable {
  return "uses" in holder;
}

/** Whether a use plainly changes the captured object, as `list.push(x)` or `totals[key] += 1` do. */
function isFilling({ value }: Variable, { action, path }: Use): boolean {
  let target = value;
  for (const key of path.slice(0, -1)) {
    target = isObject(target) && key !== undefined ? Object.getOwnPropertyDescriptor(target, key)?.value : undefined;
  }
  if (path.length === 0 || !isObject(target) || SHIP in target || target instanceof RegExp) return false;
  if (action !== "call") return action !== "read" && target !== globalThis;
  return MUTATORS.has(path.at(-1)) && (Array.isArray(target) || target instanceof Map || target instanceof Set);
}

/** Whether a use draws on the variable's value for something other than changing it. */
function isConsulting(variable: Variable, use: Use): boolean {
  if (/^(length|size)$/.test(use.path.at(-1) ?? "") || (use.action === "call" && isFilling(variable, use))) {
    return false;
  }
  return use.action === "fill" || use.isOutcomeUsed || (use.action === "call" && use.isInQuery);
}

/** Whether a helper keeps the variable for its own sake, as a cache, a random seed or a lazily made client. */
function isWorkingState(variable: Variable): boolean {
  const isLazy = variable.value === undefined || variable.value === null;
  return variable.uses.some((use) => isConsulting(variable, use) && (use.isInQuery || isLazy));
}

/** Whether a variable is only asked for results, as in `total.add(stemmer.stem(word))`. What it caches is its own. */
function isOnlyAsked(variable: Variable): boolean {
  return variable.uses.every((use) => use.action === "call" && use.isOutcomeUsed && !isFilling(variable, use));
}

function refuseChanges(variable: Variable, isRefused: (use: Use) => boolean): void {
  const use = variable.uses.find(isRefused);
  if (use) throw new KindlingError(lostChange(variable, isAssignment(use) ? "assigns" : "changes", use.start));
}

/** Throws for changes that the source shows. Gives the steps to check after a task, each with its message. */
export function checkEffects({ roots, units }: Collector): [step: number, message: string][] {
  const declarationOf = (variable: Variable): Variable => variable.sameAs ?? variable;
  const mentionsOf = Map.groupBy(units.flatMap((unit) => unit.variables), declarationOf);
  const watched = new Map<number, string>();
  for (const root of roots) {
    const own = [...root.reaches].find((unit) => unit.fn === root.root.value && unit.syntax.kind !== "class");
    for (const variable of own?.variables ?? []) {
      const mentions = mentionsOf.get(declarationOf(variable))!;
      const isState = isTopLevel(variable) && mentions.some((it) => it.uses.some((use) => isConsulting(it, use)));
      refuseChanges(variable, (use) => {
        if (isAssignment(use)) return use.action === "assign" && (root.root.effectsOnly || !isState);
        return root.root.effectsOnly === true && isFilling(variable, use);
      });
    }
    if (!root.root.effectsOnly) continue;
    for (const holder of reachedFrom([root], (it) => !isVariable(it) || !isOnlyAsked(it))) {
      if (!isVariable(holder) || isOnlyAsked(holder)) continue;
      const mentions = mentionsOf.get(declarationOf(holder))!;
      if (mentions.some((it) => it.unit !== own && isWorkingState(it))) continue;
      if (holder.unit === own && holder.uses.some((use) => isAssignment(use))) continue;
      // A class is shipped with all its methods, and most may never be called.
      if (holder.unit.syntax.kind !== "class") {
        refuseChanges(holder, (use) => isAssignment(use) || isFilling(holder, use));
      }
      const message = `The function given at ${root.root.site} changed \`${holder.name}\`` +
        lostChange(root, "").replace(/^.*? it,/, ",");
      for (const step of [...declarationOf(holder).steps, ...holder.steps]) watched.set(step, message);
    }
  }
  return [...watched];
}
