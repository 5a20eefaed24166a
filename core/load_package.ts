/**
 * Loads an npm package on first use. Deno resolves every `import()` of a literal before a module starts, on each thread,
 * so the specifier is a variable here: a script downloads and resolves only the packages that it uses.
 * @module
 */
import { KindlingError } from "./errors.ts";

/** A function that imports `specifier`, such as `npm:hono@5.0.7/html`. */
export function packageLoader<Module>(specifier: string): () => Promise<Module> {
  let loading: Promise<Module> | undefined;
  return () =>
    loading ??= import(specifier).catch((error) =>
      error.code === "ERR_MODULE_NOT_FOUND" ? importAside(specifier) : Promise.reject(error)
    ).catch((error) => {
      loading = undefined;
      throw error;
    });
}

async function deno(args: string[], cwd?: string): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), { args, cwd }).output();
  if (!success) throw new Error(new TextDecoder().decode(stderr).trim());
  return new TextDecoder().decode(stdout);
}

/**
 * In a project with a `package.json`, Deno takes `npm:` imports only from that project's `node_modules`, which has none
 * of Kindling's. So the package gets a `node_modules` of its own, in Deno's cache.
 */
async function importAside<Module>(specifier: string): Promise<Module> {
  const [, name, version, subpath] = /^npm:(@?[^@]+)@([^/]+)(.*)$/.exec(specifier)!;
  const [{ join }, { pathToFileURL }] = await Promise.all([import("node:path"), import("node:url")]);
  try {
    const { denoDir } = JSON.parse(await deno(["info", "--no-config", "--json"]));
    const folder = join(denoDir, "kindling", `${name}@${version}`), importer = join(folder, "node_modules", "load.mjs");
    await Deno.mkdir(folder, { recursive: true });
    await deno(["cache", "--no-config", "--node-modules-dir=auto", specifier], folder);
    // Other threads and processes may be reading it, and they all write the same text.
    const source = "export default (name) => import(name);";
    using file = await Deno.open(importer, { write: true, create: true });
    await file.write(new TextEncoder().encode(source));
    return await (await import(pathToFileURL(importer).href)).default(name + subpath);
  } catch (cause) {
    throw new KindlingError(
      `Kindling needs ${specifier}, which is not in this project's node_modules, and could not install it in Deno's ` +
        `cache: ${(cause as Error).message}. Run with --node-modules-dir=none, or with -A.`,
      { cause },
    );
  }
}
