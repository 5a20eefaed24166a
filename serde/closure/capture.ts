/**
 * Takes a snapshot, on the driver, of functions and all that they need to run elsewhere.
 * @module
 */
import { KindlingError } from "../../core/errors.ts";
import { registerClass } from "../classes.ts";
import { encodeGraph } from "../graph.ts";
import type { Collector } from "./collector.ts";
import { checkEffects } from "./effects.ts";
import { generate, placeVariables } from "./generate.ts";
import type { Linker } from "./linker.ts";
import { type Holder, reachedFrom, refusal, type Root, type Variable } from "./model.ts";

import { type Header, joinSections, type Program } from "./program.ts";
import { checkSettings } from "./settings.ts";
import { shareVariables } from "./sharing.ts";
import { codeMaps } from "./stack.ts";
import { collect } from "./trimming.ts";

export type { Root };

/** Functions and data as they were at one moment. */
export interface Snapshot {
  /** What `revive` takes. */
  bytes: Uint8Array;
  /** The broadcasts and accumulators that it uses. */
  shared: object[];
  /** The constructors of the classes that it holds, whose instances a task may therefore emit. */
  classes: object[];
}

const IS_REPL = /\/\$deno\$repl\.m?ts$/.test(Deno.mainModule);
const MAX_KEPT_BYTES = 1 << 20;
const MAX_PROGRAMS = 20_000;

/** Ids and encodings of programs by their content. An executor reuses the functions of a program that it knows. */
const programs = new Map<string, { id: string; bytes: Uint8Array }>();
const driverTag = Math.random().toString(36).slice(2, 8);
let programCount = 0;

async function resolveImports({ imports, links }: Linker): Promise<void> {
  const { findExport } = await import("./packages.ts");
  for (const { link, value, clues, holder } of imports) {
    const found = await findExport(value, clues);
    if (!found) {
      const what = typeof value === "function" ? `a function (${value.name || "anonymous"})` : "an object";
      const { message } = refusal(
        holder,
        `it is or holds ${what} that a package or the runtime made but does not export. ` +
          "Make it inside the function, as in mapPartitions, or call it as a method of its object",
      );
      throw new KindlingError(message);
    }
    links[link] = { kind: "import", ...found };
  }
}

/** Identifies a program. Sites and positions count, so that equal code in two places has its own stack frames. */
function keyOf(program: Program, { units }: Collector): string {
  const places = units.map(({ origin }) => [origin.site, origin.position]);
  return JSON.stringify(
    [places, program.steps, program.classes, program.watched, program.kept, program.links.map(describeLink)],
  ) + program.code;
}

function describeLink(link: Program["links"][number]): unknown {
  return link.kind === "constant" ? [typeof link.value, Object.is(link.value, -0) ? "-0" : String(link.value)] : link;
}

/** Forgets the least recently used program, so that a driver that makes ever new code does not grow. */
function evictProgram(): void {
  const [key, { id }] = programs.entries().next().value!;
  programs.delete(key);
  codeMaps.delete(id);
}

/**
 * Takes a snapshot of `roots`, or rejects with an error that names what can't be shipped.
 * All values are read before this returns its promise.
 */
export async function capture(roots: readonly Root[]): Promise<Snapshot> {
  // The REPL evaluates input through the inspector, which can't be entered twice.
  if (IS_REPL) await undefined;
  const collector = collect(roots);
  const { linker, units, steps } = collector;
  placeVariables(collector, shareVariables(collector));
  checkSettings(collector);
  const watched = checkEffects(collector);
  const data = collector.finish();
  const map = generate(collector);

  const classes = linker.classes();
  const classLinks = new Set(classes.map(([, link]) => link));
  const methods = units.filter((unit) => classLinks.has(unit.link));
  const kept = [...reachedFrom(methods.flatMap((unit): Holder[] => [...unit.variables, unit.properties]))]
    .flatMap((holder) => [holder, (holder as Variable).sameAs ?? []].flat());
  const program: Program = {
    code: map.code,
    links: linker.links,
    steps,
    classes: classes.map(([type, link]) => [registerClass(type.prototype), link]),
    watched,
    kept: kept.flatMap((holder) => holder.steps),
  };
  if (linker.imports.length > 0) await resolveImports(linker);

  const key = keyOf(program, collector);
  const known = programs.get(key) ?? { id: `${driverTag}-${programCount++}`, bytes: encodeGraph(program) };
  programs.delete(key);
  programs.set(key, known);
  codeMaps.set(known.id, map);
  if (programs.size > MAX_PROGRAMS) evictProgram();

  const keepsMuch = kept.reduce((sum, holder) => sum + holder.size, 0) > MAX_KEPT_BYTES;
  const header: Header = { id: known.id, inputs: linker.inputs, keepsMuch };
  return {
    bytes: joinSections(encodeGraph(header), known.bytes, data),
    shared: linker.shared,
    classes: classes.map(([type]) => type),
  };
}
