/**
 * Refuses functions that change captured state as if the driver would see it. Each task has only a copy.
 * @module
 */
import { KindlingError } from "../../core/errors.ts";
import type { Collector } from "./collector.ts";
import { SHIP } from "./hooks.ts";
import { describeRoute, isAssignment, isTopLevel, isVariable, reachedFrom, type Variable } from "./model.ts";
import { isObject } from "./program.ts";
import { MUTATORS, type Use } from "./usage.ts";

const WAY_OUT = "but each task has its own copy, so the driver would never see the change. " +
  "Use an accumulator (sc.accumulator), or an action such as collect, reduce or countByKey. " +
  "If it is only scratch space, declare it inside the function.";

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
  return use.action === "fill" || use.outcome === "used" || (use.action === "call" && use.isInQuery);
}

function isUnset({ value }: Variable): boolean {
  return value === undefined || value === null;
}

/** Whether a helper keeps the variable for its own sake, as a cache, a random seed or a lazily made client. */
function isWorkingState(variable: Variable): boolean {
  return variable.uses.some((use) => isConsulting(variable, use) && (use.isInQuery || isUnset(variable)));
}

/** Whether a variable is only asked for results, as in `total.add(stemmer.stem(word))`. What it caches is its own. */
function isOnlyAsked(variable: Variable): boolean {
  return variable.uses.every((use) => use.action === "call" && use.outcome === "used" && !isFilling(variable, use));
}

function refuseChanges(variable: Variable, isRefused: (use: Use) => boolean): void {
  const use = variable.uses.find(isRefused);
  if (!use) return;
  const verb = isAssignment(use) ? "assigns" : "changes";
  throw new KindlingError(`${describeRoute(variable, use.start)} and ${verb} it, ${WAY_OUT}`);
}

/** Checks a variable that the operator's own function mentions. `mentions` are all functions' views of it. */
function checkOwn(variable: Variable, mentions: Variable[], effectsOnly: boolean): void {
  const isRead = mentions.some((it) => it.uses.some((use) => isConsulting(it, use) || use.outcome === "returned"));
  const isLazy = isRead && isUnset(variable);
  // `map(helper)` means the same as `map((x) => helper(x))`, so a named function is not held to more.
  const isHelper = Reflect.get(variable.unit.fn, "name") !== "";
  const mayAssign = !effectsOnly && (isLazy || ((isRead || isHelper) && isTopLevel(variable)));
  refuseChanges(
    variable,
    (use) => isAssignment(use) ? use.action === "assign" && !mayAssign : effectsOnly && isFilling(variable, use),
  );
}

/** The steps of a class's static fields, if the variable is a class with a method that is called for its effects. */
function staticSteps({ reaches, uses, value }: Variable): number[] {
  const isCommanded = uses.some(({ action, path, outcome }) =>
    action === "call" && path.length > 0 && outcome !== "used"
  );
  return isCommanded ? [...reaches].find((unit) => unit.fn === value)?.properties.steps ?? [] : [];
}

/** Throws for changes that the source shows. Gives the steps to check after a task, each with its message. */
export function checkEffects({ roots, units }: Collector): [step: number, message: string][] {
  const declarationOf = (variable: Variable): Variable => variable.sameAs ?? variable;
  const mentionsOf = Map.groupBy(units.flatMap((unit) => unit.variables), declarationOf);
  const watched = new Map<number, string>();
  for (const holder of roots) {
    const { value, site, effectsOnly = false } = holder.root;
    const own = [...holder.reaches].find((unit) => unit.fn === value && unit.syntax.kind !== "class");
    for (const variable of own?.variables ?? []) {
      checkOwn(variable, mentionsOf.get(declarationOf(variable))!, effectsOnly);
    }
    if (!effectsOnly) continue;
    for (const variable of [...reachedFrom([holder])].filter(isVariable)) {
      const isPrivate = mentionsOf.get(declarationOf(variable))!.some((it) =>
        it.unit === own ? it.uses.some(isAssignment) : isWorkingState(it)
      );
      if (isPrivate || isOnlyAsked(variable)) continue;
      // A class is shipped with all its methods, and most may never be called.
      if (variable.unit.syntax.kind !== "class") {
        refuseChanges(variable, (use) => isAssignment(use) || isFilling(variable, use));
      }
      for (const step of [...declarationOf(variable).steps, ...variable.steps, ...staticSteps(variable)]) {
        watched.set(step, `The function given at ${site} changed \`${variable.name}\`, ${WAY_OUT}`);
      }
    }
  }
  return [...watched];
}
