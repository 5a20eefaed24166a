import { join } from "node:path";

/** A temporary folder, removed at the end of its scope. */
export class Folder implements Disposable {
  readonly root = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "kindling-test-" }));

  /** The path of a name in it. */
  path(name: string): string {
    return join(this.root, name);
  }

  /** Writes a file, making its folders, and gives its path. */
  write(name: string, data: string | Uint8Array): string {
    Deno.mkdirSync(join(this.path(name), ".."), { recursive: true });
    Deno.writeFileSync(this.path(name), typeof data === "string" ? new TextEncoder().encode(data) : data);
    return this.path(name);
  }

  /** Every file below a name, and every empty folder with a slash after it. */
  tree(name = ""): string[] {
    return [...Deno.readDirSync(this.path(name))].flatMap((entry) => {
      if (!entry.isDirectory) return [entry.name];
      const below = this.tree(join(name, entry.name));
      return (below.length > 0 ? below : [""]).map((child) => `${entry.name}/${child}`);
    }).sort();
  }

  /** The files at any depth whose path below the folder matches `pattern`. */
  files(pattern: RegExp, below = ""): string[] {
    try {
      return [...Deno.readDirSync(this.path(below))].flatMap(({ name, isDirectory }) => {
        const path = join(below, name);
        return isDirectory ? this.files(pattern, path) : pattern.test(path) ? [this.path(path)] : [];
      }).sort();
    } catch (error) {
      if (error instanceof Deno.errors.NotFound) return [];
      throw error;
    }
  }

  [Symbol.dispose](): void {
    Deno.removeSync(this.root, { recursive: true });
  }
}
