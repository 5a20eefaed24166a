// Finds the specifier and export under which any host can import a value that a package made.

import { builtinModules } from "node:module";
import { npmFolderOf, resolve } from "./modules.ts";
import { isObject } from "./program.ts";
import { ENGINE_ROOT, isEngineUrl } from "./stack.ts";

/** What is known of where a value came from. */
export interface Clues {
  /** The URL of the script that defines it, or of the module that it was imported from. */
  url: string;
  /** Specifiers that the user's code imports. */
  specifiers: Iterable<string>;
}

/** How to import a value. */
export interface Export {
  specifier: string;
  path: string[];
}

const found = new WeakMap<object, Export>();

/** The specifiers, by name and exact version, that may stand for the file at `url`, imported as `written`. */
async function pinned(url: string, written = ""): Promise<string[]> {
  const folder = npmFolderOf(url);
  if (!folder) return isEngineUrl(url) ? [`./${url.slice(ENGINE_ROOT.length)}`] : url.startsWith("ext:") ? [] : [url];
  const { name, version } = JSON.parse(await Deno.readTextFile(new URL("package.json", folder)));
  const subpath = written.match(/^(?:npm:\/?)?(?:@[^/]+\/)?[^/]+(\/.+)$/)?.[1];
  const file = `/${url.slice(folder.length)}`;
  // A package's `exports` may hide the file, and often offers it under a shorter name.
  const paths = [subpath ?? "", "", file, file.replace(/(\/index)?\.[cm]?js$/, "")];
  return paths.map((path) => `npm:${name}@${version}${path}`);
}

async function* candidates({ url, specifiers }: Clues): AsyncGenerator<string> {
  const imported = Array.from(specifiers, (written) => ({ written, url: resolve(written, url) }));
  const folder = npmFolderOf(url);
  if (folder) {
    for (const it of imported) if (npmFolderOf(it.url) === folder) yield* await pinned(it.url, it.written);
  }
  yield* await pinned(url);
  if (/^(ext|node):/.test(url)) {
    yield* imported.map((it) => it.url).filter((it) => it.startsWith("node:"));
    const words = url.split(/[^a-z]+/);
    yield* builtinModules.filter((name) => words.includes(name)).map((name) => `node:${name}`);
  } else if (folder) {
    // Another package may export it.
    for (const it of imported) if (npmFolderOf(it.url)) yield* await pinned(it.url, it.written);
  }
}

/** The shortest path of properties from a namespace to a value, looking three deep. */
function pathTo(wanted: object, namespace: object): string[] | undefined {
  const queue: [object, string[]][] = [[namespace, []]];
  const seen = new Set<unknown>();
  for (const [holder, path] of queue) {
    if (holder === wanted) return path;
    if (path.length === 3 || ArrayBuffer.isView(holder)) continue;
    for (const [key, { value }] of Object.entries(Object.getOwnPropertyDescriptors(holder))) {
      if (isObject(value) && !seen.has(value) && seen.add(value)) queue.push([value, [...path, key]]);
    }
  }
  return undefined;
}

/** Imports a specifier of an {@linkcode Export}. The driver has the module loaded, so nothing runs again. */
function load(specifier: string): Promise<object | undefined> {
  return import(new URL(specifier, ENGINE_ROOT).href).catch(() => undefined);
}

/** How an executor can import this very value, or undefined if no package exports it. */
export async function findExport(value: object, clues: Clues): Promise<Export | undefined> {
  if (found.has(value)) return found.get(value);
  for await (const specifier of candidates(clues)) {
    const namespace = await load(specifier);
    const path = namespace && pathTo(value, namespace);
    if (path) return found.getOrInsert(value, { specifier, path });
  }
  return undefined;
}
