import assert from "node:assert/strict";
import { sharedMemoryShuffle } from "../../examples/shared_memory_shuffle.ts";
import { checkShuffleManager, type ShuffleManager } from "../../mod.ts";
import { SHUFFLE_NAMES } from "../../shuffle/built_in.ts";

for (const manager of [...SHUFFLE_NAMES, sharedMemoryShuffle]) {
  Deno.test(`${typeof manager === "string" ? manager : manager.name} keeps the contract`, async () => {
    const kept = await checkShuffleManager(manager);
    for (const setup of ["(threads)", "(threads short of memory)", "(processes, with compression)"]) {
      assert(kept.includes(`outlives an executor ${setup}`), setup);
    }
  });
}

/** Managers with one fault each, and the rule that must catch it. */
const FAULTY: [fault: string, createWriter: ShuffleManager["createWriter"], broken: RegExp][] = [
  ["drops a record", (task) => {
    const writer = sharedMemoryShuffle.createWriter(task);
    let count = 0;
    return { write: (...record) => void (++count !== 100 && writer.write(...record)), commit: () => writer.commit() };
  }, /on threads:[^]*- gives each partition its records/],

  ["keeps the caller's objects", (task) => {
    const writer = sharedMemoryShuffle.createWriter(task), held: [number, unknown, unknown][] = [];
    return {
      write: (...record) => void held.push(record),
      commit: () => (held.forEach((record) => writer.write(...record)), writer.commit()),
    };
  }, /on threads:\n- copies a record before the caller changes it/],

  ["has no plan for full memory", (task) => {
    const writer = sharedMemoryShuffle.createWriter(task);
    return {
      write: (...record) => writer.write(...record),
      commit: () => writer.commit().filter((run) => typeof run.place === "number"),
    };
  }, /on threads short of memory:[^]*- takes a record larger than its memory/],
];

for (const [fault, createWriter, broken] of FAULTY) {
  Deno.test(`the contract catches a manager that ${fault}`, async () => {
    await assert.rejects(checkShuffleManager({ name: "faulty", createWriter, read: sharedMemoryShuffle.read }), broken);
  });
}
