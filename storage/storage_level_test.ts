import assert from "node:assert/strict";
import { StorageLevel } from "./storage_level.ts";

Deno.test("each storage level has Spark's flags", () => {
  const flags = Object.entries(StorageLevel).map(([name, level]) => {
    assert.equal(StorageLevel.fromString(name), level);
    assert.equal(`${level}`, name);
    const { useDisk, useMemory, useOffHeap, deserialized, replication } = level;
    return [name, [useDisk, useMemory, useOffHeap, deserialized, replication].map(Number).join("")];
  });
  assert.deepEqual(Object.fromEntries(flags), {
    NONE: "00001",
    DISK_ONLY: "10001",
    DISK_ONLY_2: "10002",
    DISK_ONLY_3: "10003",
    MEMORY_ONLY: "01011",
    MEMORY_ONLY_2: "01012",
    MEMORY_ONLY_SER: "01001",
    MEMORY_ONLY_SER_2: "01002",
    MEMORY_AND_DISK: "11011",
    MEMORY_AND_DISK_2: "11012",
    MEMORY_AND_DISK_SER: "11001",
    MEMORY_AND_DISK_SER_2: "11002",
    OFF_HEAP: "11101",
  });
});

Deno.test("an unknown storage level is refused with the valid names", () => {
  assert.throws(() => StorageLevel.fromString("constructor"), /"constructor".*NONE, DISK_ONLY, .*OFF_HEAP/);
});
