import assert from "node:assert/strict";

Deno.test("deps.ts loads each package lazily, at the version that its types come from", () => {
  const source = Deno.readTextFileSync(new URL("../deps.ts", import.meta.url));
  const agreeing = source.match(/packageLoader<typeof import\(("npm:[^"]+")\)>\(\s*\1/g)!;
  assert.equal(2 * agreeing.length, source.match(/"npm:/g)!.length);
});
