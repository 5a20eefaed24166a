/**
 * Makes a lineage ready for its first job: reads its functions, lists its files and samples its sorts.
 * @module
 */
import type { ActionRun } from "./action_run.ts";
import { Captured, capturedIn } from "./captured.ts";
import { ShuffleDependency } from "./dependency.ts";
import { nodeOf, parentsFirst, type RddNode, uniteClasses } from "./node.ts";
import { placementOf } from "./partitioning.ts";

function prerequisites(node: RddNode): RddNode[] {
  return [...node.parents, ...node.definition.needs ?? []];
}

function partitionerCaptures({ links: { partitioner } }: RddNode): Captured[] {
  return capturedIn(partitioner && placementOf(partitioner) || {});
}

/** A snapshot for each stage, so that its tasks decode only what they use. `nodes` are parents first. */
function snapshotGroups(nodes: readonly RddNode[]): Captured[][] {
  const stages = new Map<RddNode, Captured[]>(), groups = new Set<Captured[]>();
  for (const node of nodes.toReversed()) {
    const stage = stages.get(node) ?? [], { op } = node.definition;
    // Both sides of a shuffle use these.
    if (op.kind === "combine") groups.add(capturedIn(op));
    else stage.push(...capturedIn(op));
    groups.add(stage).add(partitionerCaptures(node));
    for (const dependency of node.links.dependencies) {
      if (!(dependency instanceof ShuffleDependency)) stages.set(nodeOf(dependency.rdd), stage);
    }
  }
  return [...groups].filter((group) => group.length > 0);
}

function unready(root: RddNode): RddNode[] {
  return root.ready ? [] : parentsFirst(root, (node) => prerequisites(node).filter(({ ready }) => !ready));
}

async function relink(node: RddNode): Promise<void> {
  if (node.definition.measure) await node.definition.measure();
  if (!node.ready) node.links = node.definition.link();
}

/** Finds the number of partitions of `root`, without reading a function or running a job. */
export async function measure(root: RddNode): Promise<void> {
  for (const node of unready(root)) await relink(node);
}

/** Reads the functions of `root` and its ancestors, and `extra`, before it returns its promise. */
export function readFunctions(root: RddNode, extra: readonly Captured[] = []): Promise<unknown> {
  return Promise.all([...snapshotGroups(unready(root)), extra].map(Captured.read));
}

/** Makes `root` ready. Its functions, and `extra`, are read at once. */
export async function prepare(root: RddNode, extra: readonly Captured[], run: ActionRun): Promise<void> {
  await readFunctions(root, extra);
  for (const captured of extra) captured.checkOwner(root.engine);
  for (const node of unready(root)) {
    // Measuring may read a stream that never ends.
    await (node.definition.measure ? run.unlessCancelled(relink(node)) : relink(node));
    if (!node.ready && node.definition.load) await node.definition.load(run);
    if (!node.ready) finish(node);
  }
}

function finish(node: RddNode): void {
  const { definition, engine } = node;
  const captures = [...capturedIn(definition.op), ...partitionerCaptures(node)];
  for (const captured of captures) captured.checkOwner(engine);
  const own = captures.flatMap(({ classes }) => classes);
  node.classes = uniteClasses(prerequisites(node).map(({ classes }) => classes), [...own, ...definition.classes ?? []]);
  for (const dependency of node.links.dependencies) {
    if (dependency instanceof ShuffleDependency) engine.releaseWith(dependency, { shuffleIds: [dependency.shuffleId] });
  }
  node.ready = true;
}
