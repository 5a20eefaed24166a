/** Cached blocks that can make room. */
export interface Evictable {
  /** Evicts blocks until `bytes` are freed or none can go, calling `releaseStorage` for each. */
  evict(bytes: number): void;
}

/** Execution can evict cached blocks until they are down to this share of the budget. */
const PROTECTED_STORAGE = 0.5;
/** No one holder of execution memory gets more, as a task may sort for one shuffle while it writes another. */
const LARGEST_SHARE = 0.6;
/** Every holder gets this much, so that none is left to spill record by record. */
const SMALLEST_SHARE = 1 / 16;

/** One executor's memory, shared by cached blocks and by the buffers of the running task. */
export class MemoryBudget {
  /** The bytes held by cached blocks. */
  storage = 0;
  /** The bytes held by the running task. */
  execution = 0;
  /** The most that `execution` has been since `endTask`. */
  peak = 0;
  /** Who makes room when a task needs it. */
  evictable: Evictable | undefined;

  constructor(readonly limit: number) {}

  /** The bytes that nobody holds. Negative while guaranteed shares overdraw the budget. */
  get free(): number {
    return this.limit - this.storage - this.execution;
  }

  /** What any holder is granted, whatever the others hold. */
  get guaranteed(): number {
    return this.limit * SMALLEST_SHARE;
  }

  /** Takes room for a cached block if it is free. Evicting for it is the caller's choice. */
  reserveStorage(bytes: number): boolean {
    if (bytes > this.free) return false;
    this.storage += bytes;
    return true;
  }

  /** Gives back a cached block's room. */
  releaseStorage(bytes: number): void {
    this.storage -= bytes;
  }

  /** Changes one holder's execution memory from `held` to `wanted`, evicting if need be. False means spill. */
  resizeExecution(held: number, wanted: number): boolean {
    const more = wanted - held;
    if (more > 0) {
      if (wanted > this.limit * LARGEST_SHARE) return false;
      const evictable = Math.min(more - this.free, this.storage - this.limit * PROTECTED_STORAGE);
      if (evictable > 0) this.evictable?.evict(evictable);
      if (more > this.free && wanted > this.guaranteed) return false;
    }
    this.execution += more;
    this.peak = Math.max(this.peak, this.execution);
    return true;
  }

  /** Takes back all execution memory. */
  endTask(): void {
    this.execution = this.peak = 0;
  }
}

/** The execution memory of one buffer or table. */
export class Reservation {
  #bytes = 0;

  constructor(private readonly budget: MemoryBudget) {}

  /** Asks to hold `bytes` in all. If refused, the holder keeps what it had, and should spill. */
  resize(bytes: number): boolean {
    const granted = this.budget.resizeExecution(this.#bytes, bytes);
    if (granted) this.#bytes = bytes;
    return granted;
  }
}
