import type { Batch } from "../../serde/batch.ts";
import { decodeFrame, encodeFrame } from "../../serde/frame.ts";
import type { MemoryBudget } from "../memory_budget.ts";
import type { BlockReader, Store } from "./store.ts";

/** A block in one executor's memory: the batches themselves, or their frames. */
export class HeapStore implements Store {
  readonly tier = "memory";
  bytes = 0;
  #items: (Batch | Uint8Array)[] = [];

  /** `evict` is asked for the bytes that the budget lacks. */
  constructor(
    private readonly deserialized: boolean,
    private readonly budget: MemoryBudget,
    private readonly evict: (bytes: number) => void,
  ) {}

  add(batch: Batch): boolean {
    const frame = this.deserialized ? undefined : encodeFrame(batch);
    const bytes = frame?.length ?? batch.bytes;
    if (bytes > this.budget.free) this.evict(bytes - this.budget.free);
    if (!this.budget.reserveStorage(bytes)) return false;
    this.bytes += bytes;
    this.#items.push(frame ?? batch);
    return true;
  }

  seal(): BlockReader {
    return this.open();
  }

  open(): BlockReader {
    const items = this.#items;
    return {
      batches: () => items.values().map((item) => item instanceof Uint8Array ? decodeFrame(item) : item),
      pieces: () => items.values().map((item) => item instanceof Uint8Array ? item : encodeFrame(item)),
      [Symbol.dispose](): void {},
    };
  }

  free(): void {
    this.budget.releaseStorage(this.bytes);
    this.bytes = 0;
    this.#items = [];
  }
}
