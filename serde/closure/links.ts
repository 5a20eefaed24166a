// Finds, on an executor, the things that a snapshot names instead of copying.

import { KindlingError } from "../../core/errors.ts";
import { follow, type Link } from "./program.ts";

/** What an executor provides for the snapshots that it revives. */
export interface Host {
  /** The broadcast or accumulator that a token stands for. */
  shared(token: unknown): Promise<unknown>;
  /** The member of the public API with this name, or for `*` the whole namespace. */
  engine(name: string): Promise<unknown>;
}

/** The driver's unique symbols. Every snapshot gets the same one for an id. */
const symbols = new Map<number, symbol>();

async function importPackage(specifier: string): Promise<object> {
  try {
    return await import(new URL(specifier, new URL("../../", import.meta.url)).href);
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
      return { value: follow(await importPackage(link.specifier), link.path) };
    case "importer":
      return {
        value: (specifier: string, options?: ImportCallOptions) =>
          import(/^\.{0,2}\//.test(specifier) ? new URL(specifier, link.base).href : specifier, options),
      };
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
