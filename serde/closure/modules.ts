/**
 * Tells the user's modules from packages, and follows imports to the module that declares a name.
 * @module
 */
import { type Node, parse } from "./ast.ts";
import { scriptAt, sourceOf, urlOf } from "./inspector.ts";
import type { Source } from "./program.ts";
import { isEngineUrl } from "./stack.ts";

/** The user's code is copied. An executor imports a package, and has the runtime and the engine already. */
export type Provider = "user" | "package" | "runtime" | "engine";

/** A name that a module takes from another. `*` is the whole namespace. */
interface Import {
  specifier: string;
  name: string;
}

interface ModuleInfo {
  imports: Map<string, Import>;
  /** For each exported name, its local name or where it is taken from. */
  exports: Map<string, string | Import>;
  /** The specifiers of `export * from`. */
  stars: string[];
  specifiers: Set<string>;
  /** What top-level statements such as `Big.DP = 40` and `dayjs.extend(utc)` assign or call. */
  settings: string[];
}

/** Where a module's variable is declared: in one of the user's scripts, or in a module that is not the user's. */
export type Declaration = { scriptId: string; name: string } | { source: Source; url: string };

const SETTERS = /^(set|setDefault\w*|config|configure|extend|locale|mixin|use)$/;

const modules = new Map<string, ModuleInfo>();

/** The URL of the folder of the npm package that holds a file, in Deno's cache or in `node_modules`. */
export function npmFolderOf(url: string): string | undefined {
  return (url.match(/^file:.*\/node_modules\/(@[^/]+\/)?[^/]+\//) ??
    url.match(/^file:.*\/npm\/[^/]*[._][^/]*\/.+?\/\d+\.\d+\.\d+[^/]*\//))?.[0];
}

/** The package or site that a module belongs to. Undefined for a local file. */
function homeOf(url: string): string | undefined {
  return npmFolderOf(url) ?? url.match(/^https:\/\/jsr\.io\/@[^/]+\/[^/]+\/|^https?:\/\/[^/]+\//)?.[0];
}

/** Who provides the module at a URL. */
export function providerOf(url: string): Provider {
  if (isEngineUrl(url)) return "engine";
  if (/^(ext|node):/.test(url)) return "runtime";
  if (/^(npm|jsr):/.test(url)) return "package";
  // A script that is run from a package or a URL is still the user's, and importing it would run it again.
  const home = homeOf(url);
  return home && home !== homeOf(Deno.mainModule ?? "") ? "package" : "user";
}

/** The URL that a specifier means in the module at `base`, or the specifier if only that module can tell. */
export function resolve(specifier: string, base: string): string {
  if (/^\.{0,2}\//.test(specifier)) return URL.parse(specifier, base)?.href ?? specifier;
  try {
    return import.meta.resolve(specifier);
  } catch {
    return specifier;
  }
}

function readModule(scriptId: string): ModuleInfo {
  const info: ModuleInfo = { imports: new Map(), exports: new Map(), stars: [], specifiers: new Set(), settings: [] };
  const nameOf = (node: Node): string => node.name ?? node.value;
  const source = sourceOf(scriptId);
  for (const statement of parse(source)?.body ?? []) {
    const { type, left, callee } = statement.expression ?? {};
    const setting = type === "AssignmentExpression" ? left : SETTERS.test(callee?.property?.name) && callee;
    if (setting) info.settings.push(source.slice(setting.start, setting.end));
    const specifier: string | undefined = statement.source?.value;
    if (specifier) info.specifiers.add(specifier);
    for (const { type, local, imported, exported } of statement.specifiers ?? []) {
      if (exported) info.exports.set(nameOf(exported), specifier ? { specifier, name: nameOf(local) } : local.name);
      else {
        const name = imported ? nameOf(imported) : type === "ImportDefaultSpecifier" ? "default" : "*";
        info.imports.set(local.name, { specifier: specifier!, name });
      }
    }
    if (statement.type === "ExportAllDeclaration") {
      if (statement.exported) info.exports.set(nameOf(statement.exported), { specifier: specifier!, name: "*" });
      else info.stars.push(specifier!);
    } else if (statement.type === "ExportNamedDeclaration" && statement.declaration) {
      for (const { id } of statement.declaration.declarations ?? [statement.declaration]) {
        info.exports.set(id.name, id.name);
      }
    }
  }
  return info;
}

/** What a script imports and exports. */
export function moduleOf(scriptId: string): ModuleInfo {
  return modules.getOrInsertComputed(scriptId, readModule);
}

function followImport(scriptId: string, { specifier, name }: Import, seen: Set<string>): Declaration | undefined {
  const url = resolve(specifier, urlOf(scriptId));
  const isPackageName = !URL.canParse(url) && !/^[./#]/.test(url);
  if (isPackageName || providerOf(url) !== "user") return { source: { specifier, base: urlOf(scriptId) }, url };
  const target = scriptAt(url);
  if (!target || name === "*" || seen.has(`${target} ${name}`)) return undefined;
  seen.add(`${target} ${name}`);
  const { exports, stars } = moduleOf(target);
  const exported = exports.get(name);
  if (typeof exported === "string") return declarationOf(target, exported, seen);
  if (exported) return followImport(target, exported, seen);
  const found = stars.map((star) => followImport(target, { specifier: star, name }, seen));
  return found.find((it) => it && "scriptId" in it) ?? found.find((it) => it);
}

/** Where the variable `name` at the top of a script is declared. */
export function declarationOf(scriptId: string, name: string, seen: Set<string> = new Set()): Declaration {
  const imported = moduleOf(scriptId).imports.get(name);
  return (imported && followImport(scriptId, imported, seen)) ?? { scriptId, name };
}
