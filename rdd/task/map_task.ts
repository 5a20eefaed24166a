import type { TaskResult } from "../../core/execution.ts";
import type { PlanShuffle } from "../../core/lineage.ts";
import { HashPartitioner, type Partitioner, placeByInt, placeByUser, placeInRanges } from "../../core/partitioner.ts";
import { decodeGraph } from "../../serde/graph.ts";
import { MapSideCombiner } from "../../shuffle/combiner.ts";
import { MapAttempt } from "../../shuffle/map_attempt.ts";
import type { ShuffleWrite } from "../plan.ts";
import { drain, type Part } from "./pipeline.ts";
import { combineSink, type ShuffleOutput, shuffleSink } from "./sinks.ts";
import type { Task } from "./task.ts";

async function partitionerOf(task: Task, write: ShuffleWrite): Promise<ShuffleOutput["partitioner"]> {
  const { placement, numPartitions } = write;
  switch (placement.kind) {
    case "hash":
      return new HashPartitioner(numPartitions);
    case "range": {
      const bounds = decodeGraph(placement.bounds) as unknown[];
      return { getPartition: (key) => placeInRanges(bounds, placement.ascending, key) };
    }
    case "keyToInt": {
      const keyToInt = await task.resolve(placement.fn, 0);
      return { getPartition: (key) => placeByInt(keyToInt(key), numPartitions, key) };
    }
    case "custom": {
      const custom = await task.resolve<Partitioner>(placement.partitioner, 0);
      return { getPartition: (key) => placeByUser(custom, numPartitions, key) };
    }
  }
}

/** Computes a partition, and writes it to a shuffle. */
export async function runMapTask(task: Task, part: Part, shuffle: PlanShuffle): Promise<TaskResult["mapOutput"]> {
  const write = shuffle.write as ShuffleWrite, { aggregator, numPartitions } = write, { services, scope } = task;
  const label = `${write.operator} at ${write.site}`, { executorId } = services.environment;
  const target = { shuffleId: shuffle.shuffleId, numPartitions, executorId, compress: services.compressShuffles };
  const attempt = new MapAttempt(target, services.shuffles, scope);
  const partitioner = await partitionerOf(task, write);
  const writer = (await services.manager(shuffle.writer)).createWriter(attempt);

  if (aggregator) {
    const create = aggregator.create && await task.resolve(aggregator.create, part.partition);
    const merge = await task.resolve(aggregator.mergeValue, part.partition);
    const pass = (key: unknown, value: unknown): void => writer.write(partitioner.getPartition(key), key, value);
    const combiner = new MapSideCombiner(scope, pass, !create);
    await drain(task, part, combineSink(label, combiner, merge, create));
    combiner.flush();
  } else await drain(task, part, shuffleSink(label, { writer, partitioner }));
  return attempt.commit(writer);
}
