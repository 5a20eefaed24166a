/**
 * Refuses a package that the user's module has configured, since an executor imports it with its defaults.
 * @module
 */
import type { Collector } from "./collector.ts";
import { refusal } from "./model.ts";
import { declarationOf, moduleOf } from "./modules.ts";

/** Throws if a module changes the settings of a package that it ships, and no shipped function does the same. */
export function checkSettings({ units, linker }: Collector): void {
  for (const variable of units.flatMap((unit) => unit.variables)) {
    const { name, link, scope, unit } = variable;
    if (scope !== "Module" || link === undefined || linker.links[link].kind !== "import") continue;
    const { scriptId } = unit.origin.position!;
    const declared = declarationOf(scriptId, name);
    if (!("source" in declared) || declared.url.startsWith("node:")) continue;
    const isRepeated = (setting: string): boolean => units.some(({ syntax }) => syntax.source.includes(setting));
    const lost = moduleOf(scriptId).settings.find((setting) => setting.startsWith(`${name}.`) && !isRepeated(setting));
    if (lost) {
      throw refusal(
        variable,
        `the effect of \`${lost}\` stays on the driver. Repeat that statement inside the function`,
      );
    }
  }
}
