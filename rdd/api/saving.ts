import { checkArgument } from "../../core/arguments.ts";
import type {
  CsvSaveOptions,
  OutputFormat,
  OutputOptions,
  ParquetSaveOptions,
  PartResult,
  Rewrite,
  SaveOptions,
} from "../../storage/output.ts";
import { type ActionOptions, ActionRun } from "../graph/action_run.ts";
import type { Engine } from "../graph/engine.ts";
import { nodeOf, RddNode } from "../graph/node.ts";
import { RddNumeric } from "./numeric.ts";

function stagedSource(engine: Engine, staged: NonNullable<Rewrite["staged"]>): RddNode {
  return new RddNode(engine, {
    name: "staged parts",
    op: { kind: "files", ...staged },
    link: () => ({ numPartitions: staged.partitions.length, dependencies: [] }),
  });
}

async function save(
  node: RddNode,
  name: string,
  format: OutputFormat,
  path: string | URL,
  given: OutputOptions & ActionOptions = {},
): Promise<void> {
  checkArgument(typeof given === "object" && given !== null, `${name}: the options`, "an object", given);
  const { signal, ...options } = given;
  using run = new ActionRun(node, name, { signal });
  await run.prepare();
  const save = await (await import("../../storage/output.ts")).beginSave(path, format, options);
  let parts: PartResult[];
  try {
    parts = (await run.job<PartResult>({ kind: "save", save: save.spec })).flat();
    const rewrite = await save.reconcile(parts);
    if (rewrite) {
      const { spec, partitions, staged } = rewrite;
      const target = { node: staged ? stagedSource(node.engine, staged) : node, partitions, ahead: true };
      (await run.job<PartResult>({ kind: "save", save: spec }, target)).forEach(([part], i) =>
        parts[partitions[i]] = part
      );
    }
  } catch (error) {
    await save.abort().catch(() => {}); // The job's error is the one that explains.
    throw error;
  }
  await save.commit(parts);
}

/**
 * The actions that write an {@link RDD} to a folder, as `part-00000`… and `_SUCCESS`.
 * An existing target is refused unless `overwrite` is set, and stays whole until the new output is complete.
 */
export abstract class RddSaving<T> extends RddNumeric<T> {
  /** Saves a line for each record. */
  saveAsTextFile(path: string | URL, options?: SaveOptions & ActionOptions): Promise<void> {
    return save(nodeOf(this), "saveAsTextFile", "text", path, options);
  }

  /** Saves a line of JSON for each record. */
  saveAsJsonLines(path: string | URL, options?: SaveOptions & ActionOptions): Promise<void> {
    return save(nodeOf(this), "saveAsJsonLines", "jsonLines", path, options);
  }

  /** Saves objects as CSV, with a header in each part. */
  saveAsCsv(path: string | URL, options?: CsvSaveOptions & ActionOptions): Promise<void> {
    return save(nodeOf(this), "saveAsCsv", "csv", path, options);
  }

  /** Saves objects as Parquet. */
  saveAsParquet(path: string | URL, options?: ParquetSaveOptions & ActionOptions): Promise<void> {
    return save(nodeOf(this), "saveAsParquet", "parquet", path, options);
  }

  /** Saves any records exactly, in Kindling's own format, which `objectFile` reads. */
  saveAsObjectFile(path: string | URL, options?: SaveOptions & ActionOptions): Promise<void> {
    return save(nodeOf(this), "saveAsObjectFile", "object", path, options);
  }
}
