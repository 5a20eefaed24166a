import { compile } from "../core/compile.ts";
import { quoted } from "../core/fields.ts";
import { adoptions, prototypeOf } from "./classes.ts";

type Constructor = new (...values: unknown[]) => object;

/** Gives a function that gives a constructor: it makes an instance of the class from its fields' values. */
export function instanceMaker(classId: string, keys: readonly string[]): () => Constructor {
  let made: Constructor | undefined, checkedAt = -1;
  return () => {
    if (checkedAt === adoptions()) return made!;
    const prototype = prototypeOf(classId);
    if (made?.prototype !== prototype) {
      const stores = keys.map((key, n) => `this[${quoted(key)}] = v${n};`).join(" ");
      made = compile<Constructor>("instance", {}, `return function (${keys.map((_, n) => `v${n}`)}) { ${stores} };`);
      made.prototype = prototype;
    }
    checkedAt = adoptions();
    return made!;
  };
}
