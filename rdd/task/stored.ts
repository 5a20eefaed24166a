/**
 * Partitions that are kept: cached blocks and checkpoints.
 * @module
 */
import type { Batch } from "../../serde/batch.ts";
import { SpillableBuffer } from "../../storage/spill.ts";
import { StorageLevel } from "../../storage/storage_level.ts";
import type { Op } from "../plan.ts";
import type { Stream } from "./loop.ts";
import { drainBatches, type Input, labelOf, opOf, parentsOf, type Part } from "./pipeline.ts";
import { countingInput } from "./sources.ts";
import type { Task } from "./task.ts";
import { writePart } from "./write_part.ts";

/** Computes a partition that is to be kept. Its updates are reported at once, as a retry may find it stored. */
async function fill(task: Task, part: Part, input: Input, emit: (batch: Batch) => void): Promise<void> {
  const updates = await task.ledger.apart(() => task.guard(() => drainBatches(task, input, labelOf(part.node), emit)));
  task.control.report({ updates, block: `${part.node.id} ${part.partition}` });
}

/** A persisted partition: from its block, or computed and stored. */
export async function readStored(task: Task, part: Part): Promise<Stream> {
  const { node, partition } = part, { blocks } = task.services, block = { rddId: node.id, partition };
  const known = task.spec.blocks.filter((copy) => copy.rddId === node.id && copy.partition === partition);
  let batches = await blocks.get(block, known, task.scope);
  if (batches) batches = countingInput(task, batches);
  else {
    const writer = blocks.create(block, StorageLevel.fromString(node.level!), known, task.scope);
    await fill(task, part, { ...part, fresh: true }, (batch) => writer.add(batch));
    batches = (await writer.finish()).batches;
  }
  if (opOf(node).kind === "checkpoint") task.parts.push({ checkpointId: node.id, partition });
  return batches;
}

/** Passes a partition on, having written it to the checkpoint's files. */
export async function writeCheckpoint(task: Task, part: Part, { save }: Op & { kind: "checkpoint" }): Promise<Stream> {
  const { node, partition } = part, [input] = parentsOf(task, part), batches = new SpillableBuffer(task.scope);
  const written = await writePart(task, save!, partition, (writer) =>
    fill(task, part, input, (batch) => {
      writer.addBatch(batch);
      batches.add(batch);
    }));
  task.parts.push({ checkpointId: node.id, partition, part: written });
  return batches;
}
