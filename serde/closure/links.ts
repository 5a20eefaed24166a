/**
 * Finds, on an executor, the things that a snapshot names instead of copying.
 * @module
 */
import { constants, runInThisContext } from "node:vm";
import { KindlingError } from "../../core/errors.ts";
import { type Export, follow, type Link, type Source } from "./program.ts";

/** What an executor provides for the snapshots that it revives. */
export interface Host {
  /** The broadcast or accumulator that a token stands for. */
  shared(token: unknown): Promise<unknown>;
  /** The member of the public API with this name, or for `*` the whole namespace. */
  engine(name: string): Promise<unknown>;
}

/** The driver's unique symbols. Every snapshot gets the same one for an id. */
const symbols = new Map<number, symbol>();

/** Imports a module. With a base, the `package.json` and import map scopes of the module there apply. */
export function importFrom({ specifier, base }: Source, options?: ImportCallOptions): Promise<object> {
  if (!base) return import(new URL(specifier, new URL("../../", import.meta.url)).href);
  const loader = { filename: base, importModuleDynamically: constants.USE_MAIN_CONTEXT_DEFAULT_LOADER };
  return runInThisContext("(specifier, options) => import(specifier, options)", loader)(specifier, options);
}

async function importPackage({ specifier, local }: Export): Promise<object> {
  try {
    // A frozen lockfile allows only the user's own specifier. An executor may lack the import map that it needs.
    const own = local && await Promise.all([local.base!, local.file].map((url) => Deno.stat(new URL(url))))
      .then(() => importFrom(local)).catch(() => undefined);
    return own ?? await importFrom({ specifier });
  } catch (cause) {
    const message = `An executor could not load ${specifier}, which a function uses: ${(cause as Error).message}`;
    throw new KindlingError(message, { cause });
  }
}

/** The value of a link that needs no compiled code and is the same in every task. Boxed, since it may have `then`. */
export async function fixedValue(link: Link, host: Host): Promise<{ value?: unknown }> {
  switch (link.kind) {
    case "constant":
      return link;
    case "global":
      return { value: follow(globalThis, link.path) };
    case "engine":
      return { value: follow(await host.engine(link.path[0]), link.path.slice(1)) };
    case "import":
      return { value: follow(await importPackage(link), link.path) };
    case "importer":
      return { value: (specifier: string, options?: ImportCallOptions) => importFrom({ ...link, specifier }, options) };
    case "symbol": {
      const { id, description } = link;
      return { value: id === undefined ? Symbol.for(description!) : symbols.getOrInsert(id, Symbol(description)) };
    }
    default:
      return {};
  }
}

/** The prototype, method or accessor that a `member` link names. */
export function memberOf(owner: object, { key, part }: Link & { kind: "member" }): unknown {
  return Object.getOwnPropertyDescriptor(owner, key)![part];
}

/** Makes the object of a `new` link, by a global class or by its `from`. */
export function remake(path: string[], args: unknown[]): unknown {
  const maker = follow(globalThis, path) as () => unknown;
  return path.at(-1) === "from" ? Reflect.apply(maker, undefined, args) : Reflect.construct(maker, args);
}
