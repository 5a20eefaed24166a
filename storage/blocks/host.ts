/**
 * The blocks that any thread of a host can reach, without their owner: those off-heap and those on disk.
 * @module
 */
import { basename, join } from "node:path";
import { removeIfPresent } from "../local_file.ts";
import type { OffHeapPool } from "../off_heap.ts";
import { openBlockFile } from "./disk_store.ts";
import { offHeapReader } from "./off_heap_store.ts";
import type { BlockAddress, BlockId, BlockReader } from "./store.ts";

/** Asks another host for a block's frames. */
export interface StoredBlockRequest {
  readonly kind: "stored";
  readonly address: BlockAddress;
}

const FILE_NAME = /^rdd_(\d+)_\d+_\d+_(.*)$/;

/** A name for a block's file. `serial` tells apart the attempts of one executor. */
export function blockFileName({ rddId, partition }: BlockId, serial: number, executorId: string): string {
  return `rdd_${rddId}_${partition}_${serial}_${encodeURIComponent(executorId)}`;
}

/** Where a block's file is, given the host's folder. */
export function blockPath(directory: string, file: string): string {
  return join(directory, "blocks", basename(file));
}

/** Opens a block of this host, also one that has left the pool for disk. Throws `DamagedDataError` if it can't. */
export function openStoredBlock(address: BlockAddress, directory: string, pool: OffHeapPool): BlockReader {
  const pinned = address.handle === undefined ? undefined : pool.pin(address.handle);
  return pinned ? offHeapReader(pinned) : openBlockFile(blockPath(directory, address.file), address);
}

/** Serves a block to another host. A piece is valid until the next is asked for. */
export function* readStoredBlock(
  request: StoredBlockRequest,
  directory: string,
  pool: OffHeapPool,
): Iterable<Uint8Array> {
  using reader = openStoredBlock(request.address, directory, pool);
  yield* reader.pieces();
}

/** Frees the off-heap memory and the files of these RDDs, even while their owners are busy. */
export function releaseStoredBlocks(rddIds: readonly number[], directory: string, pool: OffHeapPool): void {
  if (rddIds.length === 0) return;
  const released = new Set(rddIds);
  for (const rddId of released) pool.freeWhere({ rddId });
  removeFiles(directory, (rddId) => released.has(rddId));
}

/** Frees the off-heap memory, the pins and the files of a lost executor. */
export function dropExecutorBlocks(executorId: string, directory: string, pool: OffHeapPool): void {
  pool.freeWhere({ executorId });
  removeFiles(directory, (_, owner) => owner === executorId);
}

function removeFiles(directory: string, matches: (rddId: number, executorId: string) => boolean): void {
  try {
    for (const { name } of Deno.readDirSync(blockPath(directory, ""))) {
      const parts = FILE_NAME.exec(name);
      if (parts && matches(Number(parts[1]), decodeURIComponent(parts[2]))) removeIfPresent(blockPath(directory, name));
    }
  } catch (error) {
    // The folder is made with the first block.
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}
