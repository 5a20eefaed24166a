/**
 * Blocks on their way between executors: replicas, and reads from other hosts.
 * @module
 */
import { DamagedDataError } from "../../core/errors.ts";
import type { ExecutorEnvironment } from "../../core/execution.ts";
import type { Batch } from "../../serde/batch.ts";
import { BatchBuilder } from "../../serde/batch_builder.ts";
import { decodeFrame, decodeFrames, encodeFrame, FrameSplitter } from "../../serde/frame.ts";
import { appendToFile, readFileRange } from "../local_file.ts";
import { SpillableBuffer } from "../spill.ts";
import type { TaskScope } from "../task_scope.ts";
import type { StoredBlockRequest } from "./host.ts";
import type { BlockAddress, BlockReader } from "./store.ts";

/** Writes a block as a replica. An empty batch ends it, so that one cut short between frames is noticed. */
export function writeReplica(path: string, block: BlockReader): void {
  appendToFile(path, block.pieces());
  appendToFile(path, [encodeFrame(new BatchBuilder().finish())]);
}

/** The batches of a replica. Throws if it is not whole. */
export function* readReplica(path: string): Generator<Batch> {
  for (const batch of decodeFrames(readFileRange(path, 0, Deno.statSync(path).size))) {
    if (batch.length === 0) return;
    yield batch;
  }
  throw new DamagedDataError(`The replica ${path} is shorter than it was written`);
}

/** All of a block that another host holds. Throws `RemoteReadError` or `DamagedDataError` if it can't be had. */
export async function fetchBlock(
  environment: ExecutorEnvironment,
  hostId: string,
  address: BlockAddress,
  scope: TaskScope,
): Promise<Iterable<Batch>> {
  const request: StoredBlockRequest = { kind: "stored", address };
  const staged = new SpillableBuffer(scope), splitter = new FrameSplitter();
  let missing = address.length;
  try {
    for await (const { bytes } of environment.fetch([{ hostId, request }])) {
      for (const frame of splitter.push(bytes)) staged.add(decodeFrame(frame));
      missing -= bytes.length;
      scope.tick();
    }
    splitter.end();
    if (missing !== 0) throw new DamagedDataError(`The block ${address.file} arrived with the wrong length`);
    return staged;
  } catch (error) {
    staged.clear();
    throw error;
  }
}
