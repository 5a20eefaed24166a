/**
 * The public classes and functions. An executor finds here those that a shipped function uses.
 * @module
 */
export { DamagedDataError, JobCancelledError, JobFailedError, KindlingError } from "../core/errors.ts";
export { HashPartitioner, Partitioner } from "../core/partitioner.ts";
export { TaskContext } from "../core/task_context.ts";
export {
  Dependency,
  NarrowDependency,
  OneToOneDependency,
  RangeDependency,
  ShuffleDependency,
} from "../rdd/graph/dependency.ts";
export { RangePartitioner } from "../rdd/graph/range_partitioner.ts";
export { RDD } from "../rdd/rdd.ts";
export { PartitionBuffers } from "../shuffle/partition_buffers.ts";
export { StorageLevel } from "../storage/storage_level.ts";
export { SparkContext } from "./spark_context.ts";
