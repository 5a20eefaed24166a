import { KindlingError } from "../core/errors.ts";

/** Where and how a persisted RDD's partitions are kept. There is one instance of each level, so `===` compares them. */
export class StorageLevel {
  static readonly #levels = new Map<string, StorageLevel>();

  /** Not kept: computed again for each action. */
  static readonly NONE: StorageLevel = new StorageLevel("NONE");
  /** In checksummed files. */
  static readonly DISK_ONLY: StorageLevel = new StorageLevel("DISK_ONLY");
  /** As {@link DISK_ONLY}, on two executors. */
  static readonly DISK_ONLY_2: StorageLevel = new StorageLevel("DISK_ONLY_2", 2);
  /** As {@link DISK_ONLY}, on three executors. */
  static readonly DISK_ONLY_3: StorageLevel = new StorageLevel("DISK_ONLY_3", 3);
  /** As columns of live values on an executor's heap. What does not fit is computed again when it is needed. */
  static readonly MEMORY_ONLY: StorageLevel = new StorageLevel("MEMORY_ONLY");
  /** As {@link MEMORY_ONLY}, on two executors. */
  static readonly MEMORY_ONLY_2: StorageLevel = new StorageLevel("MEMORY_ONLY_2", 2);
  /** As encoded bytes in an executor's memory. What does not fit is computed again when it is needed. */
  static readonly MEMORY_ONLY_SER: StorageLevel = new StorageLevel("MEMORY_ONLY_SER");
  /** As {@link MEMORY_ONLY_SER}, on two executors. */
  static readonly MEMORY_ONLY_SER_2: StorageLevel = new StorageLevel("MEMORY_ONLY_SER_2", 2);
  /** As {@link MEMORY_ONLY}, but what does not fit goes to disk. */
  static readonly MEMORY_AND_DISK: StorageLevel = new StorageLevel("MEMORY_AND_DISK");
  /** As {@link MEMORY_AND_DISK}, on two executors. */
  static readonly MEMORY_AND_DISK_2: StorageLevel = new StorageLevel("MEMORY_AND_DISK_2", 2);
  /** As {@link MEMORY_ONLY_SER}, but what does not fit goes to disk. */
  static readonly MEMORY_AND_DISK_SER: StorageLevel = new StorageLevel("MEMORY_AND_DISK_SER");
  /** As {@link MEMORY_AND_DISK_SER}, on two executors. */
  static readonly MEMORY_AND_DISK_SER_2: StorageLevel = new StorageLevel("MEMORY_AND_DISK_SER_2", 2);
  /** As encoded bytes in memory that all executors of a process share. What does not fit goes to disk. */
  static readonly OFF_HEAP: StorageLevel = new StorageLevel("OFF_HEAP");

  /** The level's name, such as `"MEMORY_AND_DISK"`. */
  readonly name: string;
  /** Whether partitions may be kept in files. */
  readonly useDisk: boolean;
  /** Whether partitions may be kept in memory, on or off the heap. */
  readonly useMemory: boolean;
  /** Whether that memory is the process's shared pool. */
  readonly useOffHeap: boolean;
  /** Whether partitions in memory are live values rather than bytes. */
  readonly deserialized: boolean;
  /** How many executors keep a copy, if there are that many. */
  readonly replication: number;

  private constructor(name: string, replication = 1) {
    this.name = name;
    this.useOffHeap = name === "OFF_HEAP";
    this.useDisk = this.useOffHeap || name.includes("DISK");
    this.useMemory = this.useOffHeap || name.includes("MEMORY");
    this.deserialized = name.includes("MEMORY") && !name.includes("_SER");
    this.replication = replication;
    StorageLevel.#levels.set(name, Object.freeze(this));
  }

  /** The level called `name`. */
  static fromString(name: string): StorageLevel {
    const level = StorageLevel.#levels.get(name);
    if (level) return level;
    const names = [...StorageLevel.#levels.keys()].join(", ");
    throw new KindlingError(`Unknown storage level "${String(name)}". The levels are ${names}.`);
  }

  /** The level's name. */
  toString(): string {
    return this.name;
  }
}
