/**
 * Finds the specifier and export under which any host can import a value that a package made.
 * @module
 */
import { builtinModules } from "node:module";
import type { Clues } from "./clues.ts";
import { importFrom } from "./links.ts";
import { npmFolderOf, providerOf, resolve } from "./modules.ts";
import { type Export, isObject } from "./program.ts";
import { ENGINE_ROOT, isEngineUrl } from "./stack.ts";

const found = new WeakMap<object, Export>();

/** The `npm:name@version` of the package that holds a file, and the file's path in it. */
async function packageOf(url: string): Promise<{ name: string; pinned: string; file: string } | undefined> {
  const folder = npmFolderOf(url);
  if (!folder) return undefined;
  const { name, version } = JSON.parse(await Deno.readTextFile(new URL("package.json", folder)));
  return { name, pinned: `npm:${name}@${version}`, file: `/${url.slice(folder.length)}` };
}

/** The user's own imports of npm packages, each with the same module's specifier by exact version. */
async function* usersImports({ url, imports }: Clues): AsyncGenerator<Omit<Export, "path">> {
  for (const source of imports()) {
    const resolved = resolve(source.specifier, source.base!);
    const file = URL.canParse(resolved) ? resolved : url;
    const [, name, subpath] = source.specifier.match(/^(?:npm:\/?)?((?:@[^/]+\/)?[^/@]+)[^/]*(.*)$/) ?? [];
    const home = await packageOf(file);
    if (home && home.name === name) yield { specifier: home.pinned + subpath, local: { ...source, file } };
  }
}

/** The modules that may export a value. The user's own imports come first, since others change the lockfile. */
async function* candidates(clues: Clues): AsyncGenerator<Omit<Export, "path">> {
  const { url, imports } = clues;
  if (isEngineUrl(url)) return yield { specifier: `./${url.slice(ENGINE_ROOT.length)}` };
  if (npmFolderOf(url)) yield* usersImports(clues);
  const others = imports().map(({ specifier, base }) => resolve(specifier, base!));
  for (const file of [url, ...others.filter((other) => providerOf(other) !== "user")]) {
    const home = await packageOf(file);
    // A package's `exports` may hide the file, and often offers it under a shorter name.
    const paths = home && [home.file, home.file.replace(/(\/index)?\.[cm]?js$/, ""), ""];
    for (const specifier of paths?.map((path) => home!.pinned + path) ?? [file]) {
      if (URL.canParse(specifier) && !specifier.startsWith("ext:")) yield { specifier };
    }
  }
  if (providerOf(url) !== "runtime") return;
  const words = url.split(/[^a-z]+/);
  for (const name of builtinModules) if (words.includes(name)) yield { specifier: `node:${name}` };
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

/** How an executor can import this very value, or undefined if no package exports it. */
export async function findExport(value: object, clues: Clues): Promise<Export | undefined> {
  if (found.has(value)) return found.get(value);
  for await (const source of candidates(clues)) {
    const namespace = await importFrom(source.local ?? source).catch(() => undefined);
    const path = namespace && pathTo(value, namespace);
    if (path) return found.getOrInsert(value, { ...source, path });
  }
  return undefined;
}
