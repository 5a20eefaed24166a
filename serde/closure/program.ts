/**
 * What a snapshot's bytes hold. The driver writes them and an executor reads them.
 * @module
 */

/** A module, as the module at `base` would import it. Without a base, a relative path starts at the engine's root. */
export interface Source {
  specifier: string;
  base?: string;
}

/** How to import a value. */
export interface Export {
  /** One that means the same on every host. */
  specifier: string;
  /** The user's own import, for a host that has the user's module and this file of the package. */
  local?: Source & { file: string };
  path: string[];
}

/** Something that captured code or data refers to and that is not copied as data. */
export type Link =
  /** A function of the program, by its number. */
  | { kind: "function"; index: number }
  /** A property of an earlier link, such as a class's prototype. */
  | { kind: "member"; of: number; key: string; part: "value" | "get" | "set" }
  | { kind: "global"; path: string[] }
  /** A member of the public API; `*` is all of it. */
  | { kind: "engine"; path: string[] }
  /** An export of a package or of an engine module. */
  | { kind: "import" } & Export
  /** `import()` as the module at this URL would do it. */
  | { kind: "importer"; base: string }
  /** A registered symbol, or with an id a unique one. */
  | { kind: "symbol"; description: string | undefined; id?: number }
  | { kind: "constant"; value: unknown }
  /** Made anew for each task by calling the global class at `path`, with the snapshot's next arguments. */
  | { kind: "new"; path: string[] }
  /** A broadcast or accumulator, made from the snapshot's next token. */
  | { kind: "shared" };

/** What to do with one value of a snapshot's data. */
export type Step =
  | { kind: "variable" | "root" }
  /** The value is a list of keys and descriptors to define on the link. */
  | { kind: "properties"; on: number }
  /** The value is the link's prototype. */
  | { kind: "parent"; on: number }
  /** The value is the entries of a `WeakMap` or `WeakSet`. */
  | { kind: "entries"; on: number };

/** The part of a snapshot that is the same whatever data was captured. */
export interface Program {
  /** A function of the links that gives an {@linkcode Compiled}. */
  code: string;
  links: Link[];
  steps: Step[];
  /** Class ids, and the links of those classes. */
  classes: [id: string, link: number][];
  /** Steps whose values a `foreach` must leave as they are, and the message if it does not. */
  watched: [step: number, message: string][];
  /** Steps that methods use. A broadcast's instances outlive a task, so these are not cleared after it. */
  kept: number[];
}

/** What a program's code gives. The arrays of `set` and `get` have a place for each step. */
export interface Compiled {
  functions: object[];
  set(values: unknown[]): void;
  get(): unknown[];
}

/** The part of a snapshot that is read before its data. */
export interface Header {
  /** The same for all snapshots of one program. */
  id: string;
  /** For each `new` link its arguments and for each `shared` link its token, in order. */
  inputs: unknown[];
  /** Whether the data of the program's `kept` steps is too large to stay in a pool. */
  keepsMuch: boolean;
}

/** What the file name of a program starts with in an executor's stack. Its id follows. */
export const PROGRAM_FILE = "kindling-closure:";

/** Joins a snapshot's encoded header, program and data. */
export function joinSections(header: Uint8Array, program: Uint8Array, data: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(8 + header.length + program.length + data.length);
  const view = new DataView(bytes.buffer);
  view.setUint32(0, header.length, true);
  view.setUint32(4, program.length, true);
  bytes.set(header, 8);
  bytes.set(program, 8 + header.length);
  bytes.set(data, 8 + header.length + program.length);
  return bytes;
}

/** Undoes {@linkcode joinSections}, without copying. */
export function splitSections(bytes: Uint8Array): [header: Uint8Array, program: Uint8Array, data: Uint8Array] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, 8);
  const programAt = 8 + view.getUint32(0, true), dataAt = programAt + view.getUint32(4, true);
  return [bytes.subarray(8, programAt), bytes.subarray(programAt, dataAt), bytes.subarray(dataAt)];
}

/** Whether a link is the same thing in every task, so that code can hold it in a `const`. */
export function isFixed(link: Link): boolean {
  return link.kind !== "new" && link.kind !== "shared";
}

/** Whether a value has properties and an identity. */
export function isObject(value: unknown): value is object {
  return typeof value === "function" || (typeof value === "object" && value !== null);
}

/** The value at a path of keys. */
export function follow(start: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce((value, key) => (value as Record<PropertyKey, unknown> | undefined)?.[key], start);
}
