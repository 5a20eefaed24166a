import { mixHash } from "../core/key_hash.ts";

/**
 * What ties a shuffle's frame to its place: the attempt that wrote it, its partition, and its number there. It is
 * mixed into the frame's checksum, so a sound frame that is read from the wrong place counts as damage. That happens
 * when an index is altered, or when a shared file is cut short and then appended to.
 */
export function frameStamp(attemptId: number, partition: number, frame: number): number {
  return mixHash(mixHash(mixHash(attemptId + 1) ^ partition) ^ frame);
}
