import { SparkContext } from "../../mod.ts";

await using sc = new SparkContext({ master: Deno.args[0] });
console.log(String(await sc.range(0, 1000).map((i) => i * 2).sum()));
