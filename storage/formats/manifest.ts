/**
 * `_SUCCESS` is empty, unless reading the parts back exactly takes more than they say themselves. Then it holds JSON.
 * @module
 */
import { SUCCESS } from "../files/commit.ts";
import { mapConcurrently } from "../files/concurrency.ts";
import { readAll } from "../files/file_system.ts";
import type { ListedFile } from "../files/listing.ts";
import { childOf, fileSystemOf, nameOf, parentOf, schemeOf } from "../files/paths.ts";
import { resultOf } from "../files/steps.ts";
import type { Split } from "./format.ts";
import { columnsOf, type ValueKind, valueOf } from "./partition_folders.ts";

/** What is noted of one saved file. */
export interface FileNotes extends Pick<Split, "escaped" | "delimiter"> {
  /** The kind of value in each of its `column=value` folders. */
  kinds?: ValueKind[];
}

type Manifest = Record<string, FileNotes & { size: number }>;

const OPENING = '{"kindling":1,';

/** The text of `_SUCCESS` for a save's files. */
export function manifestText(files: { name: string; size: number; notes: FileNotes }[]): string {
  const noted = files.filter(({ notes }) => Object.values(notes).some(Boolean));
  const entries = noted.map(({ name, size, notes }) => [name, { size, ...notes }]);
  return entries.length === 0 ? "" : JSON.stringify({ kindling: 1, files: Object.fromEntries(entries) }) + "\n";
}

async function readManifest(folder: string): Promise<Manifest> {
  const files = await fileSystemOf(folder);
  // A reader may well be allowed one file, and not the folder that it is in.
  const entry = await files.stat(childOf(folder, SUCCESS)).catch((error) => {
    if (!(error instanceof Deno.errors.NotCapable || error?.status === 403)) throw error;
  });
  if (!entry?.size) return {};
  const text = new TextDecoder().decode(await resultOf(readAll(files.open(entry, 0, Infinity))));
  return text.startsWith(OPENING) ? JSON.parse(text).files : {};
}

/** The notes on a file, if it is as Kindling saved it. */
async function notesOn(file: ListedFile, manifests: Map<string, Promise<Manifest>>): Promise<FileNotes> {
  let name = nameOf(file.path);
  if (!name.startsWith("part-") || schemeOf(file.path) === "http") return {};
  for (let folder = parentOf(file.path);; folder = parentOf(folder)) {
    if (!manifests.has(folder)) manifests.set(folder, readManifest(folder));
    const notes = (await manifests.get(folder)!)[name];
    if (notes) return notes.size === file.size ? notes : {};
    if (!nameOf(folder).includes("=")) return {};
    name = `${nameOf(folder)}/${name}`;
  }
}

/**
 * What each file's folders and `_SUCCESS` add to its bytes. With `typed`, a folder column has the type that it was
 * saved with; failing a note of that, it is a number if all its values are spelled as numbers are.
 */
export async function describeFiles(files: ListedFile[], typed: boolean): Promise<Partial<Split>[]> {
  const manifests = new Map<string, Promise<Manifest>>();
  const allNotes = await mapConcurrently(files, 16, (file) => notesOn(file, manifests));
  const allColumns = files.map(({ folders }) => columnsOf(folders));
  const textual = new Set<string>();
  for (const [name, text] of allColumns.flat()) {
    if (text !== null && String(Number(text)) !== text.replace(/\.0$/, "")) textual.add(name);
  }
  return allColumns.map((named, index) => {
    const { kinds, escaped, delimiter } = allNotes[index];
    const columns = named.map(([name, text], place): [string, unknown] => {
      const kind = kinds?.at(place - named.length) ?? (textual.has(name) ? "string" : "number");
      return [name, typed ? valueOf(text, kind) : text ?? ""];
    });
    return { columns, escaped, delimiter };
  });
}
