/**
 * Writes the code of a snapshot: its functions' sources in one scope, with a declaration for each variable.
 * @module
 */
import type { Collector } from "./collector.ts";
import type { Unit, Variable } from "./model.ts";
import type { CodeMap, Segment } from "./stack.ts";
import { type Edit, PARENT } from "./syntax.ts";

/** The first value seen of each primitive at the top of a module, or `VARIES` once another has been. */
const firstValues = new Map<string, unknown>();
const VARIES = Symbol();
const MAX_CONSTANT_LENGTH = 1000;

/** Whether to compile a primitive in. One that has changed before stays a variable, so its code can be reused. */
function isConstant({ scope, name, value, unit }: Variable): boolean {
  if (scope !== "Module" || (typeof value === "string" && value.length > MAX_CONSTANT_LENGTH)) return false;
  const key = `${unit.origin.position!.scriptId} ${name}`;
  if (Object.is(firstValues.getOrInsert(key, value), value)) return true;
  firstValues.set(key, VARIES);
  return false;
}

/** Gives each declared variable either a fixed link, which makes it a `const`, or a step that carries its value. */
export function placeVariables(collector: Collector, assigned: Set<Variable>): void {
  for (const variable of collector.units.flatMap((unit) => unit.variables)) {
    if (variable.sameAs) continue;
    const isWritten = variable.steps.some((step) => collector.steps[step].kind === "variable");
    if (isWritten) continue;
    if (assigned.has(variable)) variable.link = undefined;
    else if (variable.link === undefined && isConstant(variable)) {
      variable.link = collector.linker.add({ kind: "constant", value: variable.value });
    }
    if (variable.link === undefined) collector.write({ kind: "variable" }, variable.value, variable);
  }
}

/** A start for generated names that no shipped function has in its source. */
function freshPrefix(units: Unit[]): string {
  let prefix = "$k";
  while (units.some((unit) => unit.syntax.source.includes(prefix))) prefix += "$";
  return prefix;
}

/** Names the declarations. Each keeps the user's name unless another, or a global in use, has it. */
function chooseNames(units: Unit[], prefix: string): Map<Variable, string> {
  const taken = new Set<string>();
  for (const { syntax, variables } of units) {
    for (const name of syntax.free.keys()) if (!variables.some((it) => it.name === name)) taken.add(name);
  }
  const names = new Map<Variable, string>();
  for (const variable of units.flatMap((unit) => unit.variables)) {
    if (variable.sameAs) continue;
    const { name, scope } = variable;
    const isSpecial = scope === name;
    names.set(variable, isSpecial || taken.has(name) ? `${name.replace(".", "_")}${prefix}${names.size}` : name);
    taken.add(name);
  }
  return names;
}

class CodeWriter {
  code = "";
  readonly segments: Segment[] = [];

  /** Appends a function's source with edits, and notes where each piece came from. */
  copy({ syntax: { source }, origin }: Unit, edits: Edit[]): void {
    let offset = 0;
    for (const { start, end, text } of edits.toSorted((a, b) => a.start - b.start)) {
      this.segments.push({ at: this.code.length, origin, offset });
      this.code += source.slice(offset, start) + text;
      offset = end;
    }
    this.segments.push({ at: this.code.length, origin, offset });
    this.code += source.slice(offset);
  }
}

/** The code of a program. Every variable must have been placed. */
export function generate({ units, steps, linker: { links } }: Collector): CodeMap {
  const $ = freshPrefix(units);
  const names = chooseNames(units, $);
  const reference = (index: number): string => {
    const link = links[index];
    if (link.kind === "function") return `${$}f${link.index}`;
    return link.kind === "member" ? `${$}member(${reference(link.of)}, ${$}links[${index}])` : `${$}links[${index}]`;
  };

  const out = new CodeWriter();
  out.code = `(function (${$}links, ${$}member, ${$}first) { "use strict";\n`;
  for (const [index, unit] of units.entries()) {
    const edits = [...unit.edits];
    for (const variable of unit.variables) {
      // A parent is needed before the constants exist.
      const text = variable.name !== PARENT
        ? names.get(variable.sameAs ?? variable)!
        : variable.value === null
        ? "null"
        : reference(variable.link!);
      if (text === variable.name) continue;
      for (const { start, end, isShorthand } of variable.uses) {
        edits.push({ start, end, text: isShorthand ? `${variable.name}: ${text}` : text });
      }
    }
    // As a property's value, an anonymous function gets its name back.
    const name = Object.getOwnPropertyDescriptor(unit.fn, "name")?.value;
    const hasName = typeof name === "string" && name !== "" && name !== "__proto__";
    const [before, after] = unit.syntax.kind === "method" ? "{}" : hasName ? [`{ ${JSON.stringify(name)}:`, "}"] : "[]";
    out.code += `const ${$}f${index} = ${$}first(${before}\n`;
    out.copy(unit, edits);
    out.code += `\n${after});\n`;
  }

  const slots = steps.map(() => "");
  for (const [variable, name] of names) {
    if (variable.link !== undefined) out.code += `const ${name} = ${reference(variable.link)};\n`;
    else slots[variable.steps.find((step) => steps[step].kind === "variable")!] = name;
  }
  const declared = slots.filter((name) => name);
  if (declared.length > 0) out.code += `let ${declared.join(", ")};\n`;
  const assignments = slots.map((name, step) => name && `${name} = ${$}values[${step}];`).join("");
  out.code += `return { functions: [${units.map((_, index) => `${$}f${index}`)}],\n` +
    `set(${$}values) { ${assignments} },\nget: () => [${slots}] }; })`;
  return out;
}
