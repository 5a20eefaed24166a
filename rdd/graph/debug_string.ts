import { StorageLevel } from "../../storage/storage_level.ts";
import { ShuffleDependency } from "./dependency.ts";
import { nodeOf, type RddNode } from "./node.ts";

const MAX_INDENT = 120;

/** A lineage as text, children first. Each stage starts with its partition count, and is indented below its reader. */
export function debugString(root: RddNode): string {
  const lines: string[] = [], seen = new Set<RddNode>(), pending = [{ node: root, indent: "", startsStage: true }];
  for (let next; (next = pending.pop());) {
    const { node, indent, startsStage } = next, repeated = seen.has(node);
    const margin = startsStage
      ? `${indent ? `${indent.slice(0, -2)}+-` : ""}(${node.links.numPartitions})`
      : `${indent} | `;
    const name = `${
      node.name === undefined ? "" : `${node.name}: `
    }${node.definition.name}[${node.id}] at ${node.site}`;
    const level = node.level === StorageLevel.NONE ? "" : ` [${node.level.name}]`;
    lines.push(`${margin} ${name}${level}${repeated ? " (as above)" : ""}`);
    if (repeated) continue;
    seen.add(node);
    // A stage's own RDDs come before the stages that it reads, so each run of lines is one stage.
    const dependencies = node.links.dependencies.toReversed();
    const shuffles = dependencies.filter((dependency) => dependency instanceof ShuffleDependency);
    for (const { rdd } of shuffles) {
      pending.push({
        node: nodeOf(rdd),
        indent: indent.length < MAX_INDENT ? `${indent}   ` : indent,
        startsStage: true,
      });
    }
    for (const dependency of dependencies) {
      if (!(dependency instanceof ShuffleDependency)) {
        pending.push({ node: nodeOf(dependency.rdd), indent, startsStage: false });
      }
    }
  }
  return lines.join("\n");
}
