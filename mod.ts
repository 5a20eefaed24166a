/**
 * Kindling: Spark's RDD engine for Deno.
 *
 * ```ts
 * await using sc = new SparkContext();
 * const counts = await sc.parallelize(["a b", "b c"])
 *   .flatMap((line) => line.split(" "))
 *   .map((word) => [word, 1])
 *   .reduceByKey((a, b) => a + b)
 *   .collect();
 * ```
 * @module
 */
import * as api from "./mod.ts";
import { registerEngine } from "./serde/closure/hooks.ts";

export * from "./context/public_api.ts";

export { checkShuffleManager, type CompareOptions, compareShuffles } from "./context/compare.ts";
export { formatComparison, type ShuffleComparison } from "./context/compare_runs.ts";

export type { ClusterOptions, Manifest } from "./actors/cluster/options.ts";
export type { SparkContextOptions } from "./context/options.ts";
export type { SourceOptions } from "./context/spark_context.ts";
export type * from "./core/events.ts";
export type { StorageTier } from "./core/execution.ts";
export type { TaskMetrics } from "./core/metrics.ts";
export type { Accumulator } from "./rdd/accumulator.ts";
export type { RddAggregation } from "./rdd/api/aggregation.ts";
export type { RddJoins } from "./rdd/api/joins.ts";
export type { RddLineage } from "./rdd/api/lineage.ts";
export type { MapAsyncOptions, RddNarrow } from "./rdd/api/narrow.ts";
export type { RddNumeric, Stats } from "./rdd/api/numeric.ts";
export type { RddPairs } from "./rdd/api/pairs.ts";
export type { RddRetrieval } from "./rdd/api/retrieval.ts";
export type { RddSaving } from "./rdd/api/saving.ts";
export type * from "./rdd/api/types.ts";
export type { RddWide } from "./rdd/api/wide.ts";
export type { Broadcast } from "./rdd/broadcast.ts";
export type { ActionOptions } from "./rdd/graph/action_run.ts";
export type { ShuffleName } from "./shuffle/built_in.ts";
export type * from "./shuffle/manager.ts";
export type * from "./status/types.ts";
export type { UiOptions } from "./status/ui_options.ts";
export type {
  BadRecord,
  CsvOptions,
  CsvType,
  JsonLinesOptions,
  ParquetOptions,
  Paths,
  TextOptions,
} from "./storage/input.ts";
export type { CsvSaveOptions, ParquetSaveOptions, ParquetType, SaveOptions } from "./storage/output.ts";

registerEngine(api);
