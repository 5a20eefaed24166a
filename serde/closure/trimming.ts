/**
 * When something can't be shipped, looks for a way to leave it behind because the task will never touch it.
 * @module
 */
import { KindlingError } from "../../core/errors.ts";
import { Collector } from "./collector.ts";
import { type Holder, isVariable, Refusal, type Root, type Trims } from "./model.ts";
import { isObject } from "./program.ts";

/** Adds one trim that may avoid a refusal, as near to its cause as can be. False if there is none left to try. */
function trimAround(refused: Refusal, { narrowed, stubbed }: Trims): boolean {
  for (let holder: Holder | undefined = refused.holder; holder; holder = holder.unit?.via) {
    if (!isVariable(holder)) continue;
    const { value, uses, unit } = holder;
    const isOnlyTakenFrom = !holder.isStandIn && uses.every(({ path }) => path[0] !== undefined);
    if (typeof value === "object" && isObject(value) && isOnlyTakenFrom && !narrowed.has(value)) {
      return narrowed.add(value), true;
    }
    const methods = uses.map((use) =>
      unit.syntax.bodies.find(({ start, end }) => use.start >= start && use.end <= end)
    );
    if (methods.every((method) => method !== undefined)) {
      for (const { name } of methods) stubbed.getOrInsert(unit.fn, new Map()).set(name, refused);
      return true;
    }
  }
  return false;
}

/** The refusal that a stubbed method stands for, if shipped code may call that method after all. */
function neededStub({ units }: Collector, { stubbed }: Trims): Refusal | undefined {
  for (const [name, refused] of [...stubbed.values()].flatMap((methods) => [...methods])) {
    const isMentioned = units.some(({ syntax, fn }) =>
      syntax.propertyUses.get(name)?.some((at) =>
        !syntax.bodies.some((body) => stubbed.get(fn)?.has(body.name) && at >= body.start && at < body.end)
      )
    );
    if (isMentioned) return refused;
  }
  return undefined;
}

/**
 * Collects all that the roots need. If that fails, tries again with only the properties in use of an object (a
 * `config` that also holds a connection), or without a method that nothing mentions (the `train` that starts jobs).
 */
export function collect(roots: readonly Root[]): Collector {
  const trims: Trims = { narrowed: new Set(), stubbed: new Map() };
  let first: Refusal | undefined;
  while (true) {
    try {
      const collector = new Collector(roots, trims);
      first = neededStub(collector, trims);
      if (!first) return collector;
      break;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      first ??= error;
      if (!trimAround(error, trims)) break;
    }
  }
  throw new KindlingError(first.message);
}
