/**
 * How much memory executors get, on the driver's machine and on others.
 * @module
 */
import { totalmem } from "node:os";
import process from "node:process";
import type { HeapLimits } from "../actors/protocol.ts";

const MB = 2 ** 20;
/** What an executor takes beyond its old generation: its young one, its stack, buffers and its share of the runtime. */
const OVERHEAD_MB = 256;

/** The sizes that a host's executors keep to, in bytes. */
export interface Memory {
  readonly executorMemory: number;
  readonly offHeapMemory: number;
}

/** The defaults where memory is asked of a cluster manager, whose machines are unknown. */
export const REQUESTED_MEMORY: Memory = { executorMemory: 512 * MB, offHeapMemory: 256 * MB };

/** The defaults for this many executors on this machine. */
export function sharesOfRam(executors: number): Memory {
  const ram = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return {
    executorMemory: Math.max(64 * MB, Math.floor(0.3 * ram / executors)),
    offHeapMemory: Math.min(8192 * MB, Math.floor(ram / 4)),
  };
}

/** An executor's heap. It is larger than the budget, which doesn't count garbage or the user's own data. */
export function heapLimits(executorMemory: number): HeapLimits {
  const budget = Math.ceil(executorMemory / MB);
  return {
    maxOldGenerationSizeMb: Math.max(512, 2 * budget),
    maxYoungGenerationSizeMb: Math.min(192, Math.max(48, budget >> 3)),
    stackSizeMb: 64,
  };
}

/** The bytes that a host with this many executors may come to use. */
export function hostMemory({ executorMemory, offHeapMemory }: Memory, executors: number): number {
  return executors * (heapLimits(executorMemory).maxOldGenerationSizeMb + OVERHEAD_MB) * MB + offHeapMemory;
}
