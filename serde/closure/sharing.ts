/**
 * Works out which functions see the same variable, so that one's assignment reaches the others in a task too.
 * @module
 */
import type { Collector } from "./collector.ts";
import { evaluateInside, internalsOf } from "./inspector.ts";
import { isNamespace } from "./linker.ts";
import { isAssignment, isTopLevel, refusal, type Variable } from "./model.ts";
import { declarationOf } from "./modules.ts";

function scriptOf(variable: Variable): string | undefined {
  return variable.scope === "Module" || !isTopLevel(variable) ? variable.unit.origin.position?.scriptId : "";
}

/** Of `others`, those that are the very variable that `writer` assigns. Scopes have no identity, so a mark is set. */
function sameLocals(writer: Variable, others: Variable[]): Variable[] {
  const { name, unit, value } = writer;
  const assign = evaluateInside(unit.fn, `(...$) => [${name}] = $`)?.value as ((value: unknown) => void) | undefined;
  if (!assign) {
    throw refusal(writer, "several functions share it and one assigns it. Keep it in an object's property instead");
  }
  const mark = Symbol();
  assign(mark);
  try {
    return others.filter((it) =>
      internalsOf(it.unit.fn).scopes.find(({ object }) => name in object)?.object[name] === mark
    );
  } finally {
    assign(value);
  }
}

function isSameTopLevel(writer: Variable, other: Variable): boolean {
  if (other.scope !== writer.scope) return false;
  if (scriptOf(other) === scriptOf(writer)) return other.name === writer.name;
  const declared = declarationOf(scriptOf(other)!, other.name);
  return "scriptId" in declared && declared.scriptId === scriptOf(writer) && declared.name === writer.name;
}

/** Sets `sameAs` on the variables that can, or must, share a declaration. Gives those that are assigned. */
export function shareVariables({ units, standIns }: Collector): Set<Variable> {
  const variables = units.flatMap((unit) => unit.variables);
  const assigned = new Set<Variable>();
  for (const writer of variables) {
    if (writer.sameAs || !writer.uses.some(isAssignment)) continue;
    assigned.add(writer);
    const alike = variables.filter((it) => !it.sameAs && !assigned.has(it) && Object.is(it.value, writer.value));
    let same = alike.filter((it) =>
      isTopLevel(writer)
        ? isSameTopLevel(writer, it)
        : it.name === writer.name && it.scope === writer.scope && scriptOf(it) === scriptOf(writer)
    );
    if (!isTopLevel(writer) && same.length > 0) same = sameLocals(writer, same);
    for (const other of same) other.sameAs = writer;
    for (const [object, { standIn, holder }] of standIns) {
      if (isNamespace(object) && Object.hasOwn(standIn, writer.name) && Object.is(object[writer.name], writer.value)) {
        throw refusal(holder, `its export \`${writer.name}\` is assigned in the task. Import that one by name`);
      }
    }
  }
  // Variables that never change need no identity: one declaration serves all with the same name and value.
  const byName = new Map<string, Map<unknown, Variable>>();
  for (const variable of variables) {
    if (variable.sameAs || assigned.has(variable) || Object.is(variable.value, -0)) continue;
    const first = byName.getOrInsert(variable.name, new Map()).getOrInsert(variable.value, variable);
    if (first !== variable) variable.sameAs = first;
  }
  return assigned;
}
