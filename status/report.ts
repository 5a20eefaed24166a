import { dirname, resolve } from "node:path";
import { KindlingError } from "../core/errors.ts";
import { onExit } from "../core/exit_hooks.ts";
import type { Application } from "./application.ts";
import { loadPages } from "./load_pages.ts";

/** The pages as one HTML file, written when the context stops or the script ends. */
export class Report {
  /** Resolves once the pages' code has loaded. A script that is ending can't wait for it. */
  readonly ready: Promise<void>;
  #path: string;
  #render: (() => string) | undefined;
  #forgetExit: () => void;

  /** Throws at once if the file can't be written, rather than after the jobs have run. */
  constructor(path: string, app: Application) {
    this.#path = resolve(path);
    this.#write("", { append: true });
    this.ready = loadPages().then(({ reportDocument }) => {
      this.#render = () => reportDocument(app);
    });
    this.#forgetExit = onExit(() => {
      if (this.#render) this.#write(this.#render());
    });
  }

  /** Writes the file for the last time. */
  async finish(): Promise<void> {
    await this.ready;
    this.#forgetExit();
    this.#write(this.#render!());
  }

  #write(text: string, options?: Deno.WriteFileOptions): void {
    try {
      Deno.mkdirSync(dirname(this.#path), { recursive: true });
      Deno.writeTextFileSync(this.#path, text, options);
    } catch (cause) {
      throw new KindlingError(`Option report: cannot write ${this.#path}: ${(cause as Error).message}`, { cause });
    }
  }
}
