import { matchesGlob } from "node:path";
import { KindlingError } from "../../core/errors.ts";
import { mapConcurrently } from "./concurrency.ts";
import type { Entry, FileInfo, FileSystem } from "./file_system.ts";
import { absolutePath, fileSystemOf, nameOf, parentOf, type Paths, schemeOf } from "./paths.ts";

/** A file to read. */
export interface ListedFile extends FileInfo {
  /** The names of the folders between the path that the user wrote out and the file. */
  folders: string[];
}

const GLOB = /[*?[{]/;

/** The files that paths stand for: each path's in name order, and folders to any depth. */
export async function listFiles(paths: Paths): Promise<ListedFile[]> {
  const absolute = (Array.isArray(paths) ? paths : [paths]).map(absolutePath);
  return (await mapConcurrently(absolute, 16, listPath)).flat();
}

async function listPath(path: string): Promise<ListedFile[]> {
  const files = await fileSystemOf(path);
  // A name such as "report [final].csv" means itself where it exists.
  let base = path;
  let entry = await files.stat(base);
  const patterns: string[] = [];
  while (!entry && schemeOf(path) !== "http" && GLOB.test(base) && parentOf(base) !== base) {
    patterns.unshift(nameOf(base));
    entry = await files.stat(base = parentOf(base));
  }
  const found = new Map<string, ListedFile>();
  if (!entry || !await walk(files, entry, patterns, [], found)) throw new KindlingError(`No file matches ${path}`);
  return [...found.values()].sort((a, b) => a.path < b.path ? -1 : 1);
}

/** Adds the files that `patterns`, one a level, select below `entry`. Tells whether anything matched. */
async function walk(
  files: FileSystem,
  { folder, ...file }: Entry,
  patterns: string[],
  names: string[],
  found: Map<string, ListedFile>,
): Promise<boolean> {
  if (!folder) {
    const matched = patterns.every((pattern) => pattern === "**");
    if (matched) found.set(file.path, { ...file, folders: names.slice(0, -1) });
    return matched;
  }
  const [pattern = "**", ...rest] = patterns;
  const deep = pattern === "**";
  let matched = deep && (rest.length === 0 || await walk(files, { folder, ...file }, rest, names, found));
  await mapConcurrently(await files.list(file.path), 8, async (child) => {
    const name = nameOf(child.path);
    if (isHidden(name, child.folder) && name[0] !== pattern[0]) return;
    if (!deep && name !== pattern && !matchesGlob(name, pattern)) return;
    if (await walk(files, child, deep ? patterns : rest, [...names, name], found)) matched = true;
  });
  return matched;
}

/** As in Spark, a folder such as `_id=1` holds data. */
function isHidden(name: string, folder: boolean): boolean {
  return name[0] === "." || (name[0] === "_" && !(folder && name.includes("=")));
}
