/**
 * The permission flags of a child process: never more than this process has.
 * @module
 */
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** Each permission, with the field of its descriptor that narrows it. */
const SCOPES = {
  read: "path",
  write: "path",
  ffi: "path",
  net: "host",
  import: "host",
  env: "variable",
  sys: "kind",
  run: "command",
} as const;

type Permission = keyof typeof SCOPES;

/** Deno's default `--allow-import` list, which any other list replaces. */
const DEFAULT_IMPORT_HOSTS = [
  "deno.land",
  "jsr.io",
  "esm.sh",
  "raw.esm.sh",
  "cdn.jsdelivr.net",
  "raw.githubusercontent.com",
  "gist.githubusercontent.com",
].map((host) => `${host}:443`);

/** A grant with a `--deny-*` or `--ignore-*` exception doesn't count, as the exception can't be read. */
function granted(name: Permission, scope?: string): boolean {
  const { state, partial } = Deno.permissions.querySync({ name, [SCOPES[name]]: scope } as Deno.PermissionDescriptor);
  return state === "granted" && !partial;
}

function withAncestors(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...withAncestors(dirname(path))];
}

/** What could be granted to let a process use `place`. It may be any word, so it need not be a valid path or URL. */
function scopesOf(place: string): { paths?: string[]; hosts?: string[] } {
  const url = URL.parse(place);
  if (url && /^https?:$/.test(url.protocol) && /^([\w-]+\.)*[\w-]+$|^\[/.test(url.hostname)) {
    return { hosts: [url.hostname, `${url.hostname}:${url.port || (url.protocol === "http:" ? 80 : 443)}`] };
  }
  try {
    // A list of paths has no way to spell a comma.
    const path = url?.protocol === "file:" ? fileURLToPath(url) : resolve(place);
    return { paths: withAncestors(path).filter((path) => !path.includes(",")) };
  } catch {
    return {};
  }
}

/**
 * The flags for a child that will use `places`, which are paths and URLs, and is given `variables` of its own.
 * A permission that is granted whole is passed on. Deno doesn't show the entries of a list, so of a list the child gets
 * what covers `places`, and nothing else.
 */
export function permissionFlags(places: readonly string[], variables: readonly string[]): string[] {
  const names = Object.keys(SCOPES) as Permission[];
  if (names.every((name) => granted(name))) return ["--allow-all"];
  const found = places.map(scopesOf);
  const paths = found.flatMap(({ paths }) => paths ?? []), hosts = found.flatMap(({ hosts }) => hosts ?? []);
  const wanted: Partial<Record<Permission, string[]>> = {
    read: paths,
    write: paths,
    net: hosts,
    import: [...hosts, ...DEFAULT_IMPORT_HOSTS],
  };
  return names.flatMap((name) => {
    if (granted(name)) return [`--allow-${name}`];
    const scopes = name === "env" ? variables : [...new Set(wanted[name])].filter((scope) => granted(name, scope));
    return scopes.length > 0 ? [`--allow-${name}=${scopes.join()}`] : [];
  });
}
