import { compile } from "../core/compile.ts";
import { fieldsGuard, objectLiteral, quoted } from "../core/fields.ts";
import { classIdOf } from "./classes.ts";
import { fieldsAreAll, isPlainArray } from "./column.ts";
import { retain } from "./copy.ts";
import { detach } from "./detach.ts";

const MAX_DEPTH = 3;
const MAX_PARTS = 16;

/** Writes a function for each array and object of a sample. Each leaves what is shaped otherwise to `retain`. */
class CopierSource {
  readonly scope: Record<string, unknown> = { detach, isPlainArray, retain };
  readonly functions: string[] = [];

  /** The name of a function that copies values like `sample`. */
  copierOf(sample: unknown, depth: number): string {
    if (typeof sample !== "object" || sample === null || depth > MAX_DEPTH) return "retain";
    const body = Array.isArray(sample) ? this.#array(sample, depth) : this.#object(sample, depth);
    if (body === undefined) return "retain";
    const name = `copy${this.functions.length}`;
    this.functions.push(`const ${name} = (from) => { ${body} };`);
    return name;
  }

  #array(sample: unknown[], depth: number): string | undefined {
    if (sample.length > MAX_PARTS) return undefined;
    const items = Array.from(sample, (_, n) => `v${n}`);
    // An undefined may be a hole, which a literal would fill.
    return `if (!isPlainArray(from) || from.length !== ${sample.length}) return retain(from);
      ${items.map((item, n) => `const ${item} = from[${n}]; if (${item} === undefined) return retain(from);`).join(" ")}
      return [${items.map((item, n) => this.#copy(item, sample[n], depth))}];`;
  }

  #object(sample: object, depth: number): string | undefined {
    const keys = Object.keys(sample), prototype = Object.getPrototypeOf(sample), plain = prototype === Object.prototype;
    const fits = plain || (fieldsAreAll(sample, prototype, keys) && classIdOf(prototype) !== undefined);
    if (!fits || keys.length > MAX_PARTS) return undefined;
    const name = `prototype${Object.keys(this.scope).length}`;
    this.scope[name] = prototype;
    const values = Object.values(sample).map((value, n) => this.#copy(`v${n}`, value, depth));
    const stores = keys.map((key, n) => `to[${quoted(key)}] = ${values[n]};`).join(" ");
    return `${fieldsGuard("from", name, keys, "retain(from)")}
      ${keys.map((key, n) => `const v${n} = from[${quoted(key)}];`).join(" ")}
      ${plain ? `return ${objectLiteral(keys, values)};` : `const to = Object.create(${name}); ${stores} return to;`}`;
  }

  #copy(value: string, sample: unknown, depth: number): string {
    return `typeof ${value} === "object" ? ${value} && ${this.copierOf(sample, depth + 1)}(${value}) :
      typeof ${value} === "string" ? detach(${value}) : ${value}`;
  }
}

/** Gives a `retain` for objects that is several times faster on those shaped like `sample`. */
export function copierFor(sample: object): (value: object) => unknown {
  const source = new CopierSource(), name = source.copierOf(sample, 0);
  return compile("copier", source.scope, `${source.functions.join("\n")} return ${name};`);
}
