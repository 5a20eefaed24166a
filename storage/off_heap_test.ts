import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import * as fc from "npm:fast-check@5.0.1";
import { DamagedDataError } from "../core/errors.ts";
import { OffHeapPool } from "./off_heap.ts";

const SLAB = 16 * 1024;
const owner = { executorId: "a" };
const PATTERN = Buffer.from(Uint8Array.from({ length: 9 * SLAB }, (_, i) => i % 251));
const bytesOf = (length: number, seed = 0) => PATTERN.subarray(seed % 251, seed % 251 + length);
const contents = (pool: OffHeapPool, handle: number) => Buffer.concat([...pool.read(handle)]);

function poolFor(executorId: string, buffer: SharedArrayBuffer) {
  const pool = new OffHeapPool(buffer);
  pool.actFor(executorId);
  return pool;
}

Deno.test("the pool agrees with a model through any puts and frees", () => {
  const step = fc.record({ length: fc.nat(4 * SLAB), rddId: fc.nat(2), free: fc.nat(20), all: fc.boolean() });
  fc.assert(
    fc.property(fc.array(step, { minLength: 20, maxLength: 40 }), (steps) => {
      const pool = new OffHeapPool(OffHeapPool.allocate(12 * SLAB));
      const slabs = (length: number) => Math.max(1, Math.ceil(length / SLAB));
      let model: { handle: number; bytes: Buffer; rddId: number }[] = [];
      for (const [seed, { length, rddId, free, all }] of steps.entries()) {
        const used = model.reduce((sum, { bytes }) => sum + slabs(bytes.length), 0);
        assert.equal(pool.usedBytes, used * SLAB);
        const bytes = bytesOf(length, seed), handle = pool.put(bytes, { ...owner, rddId });
        assert.equal(handle !== undefined, used + slabs(length) <= 12);
        if (handle !== undefined) model.push({ handle, bytes, rddId });
        const victim = model[free];
        if (victim && all) pool.freeWhere({ rddId: victim.rddId });
        else if (victim) pool.free(victim.handle);
        const freed = model.filter((entry) => all ? entry.rddId === victim?.rddId : entry === victim);
        model = model.filter((entry) => !freed.includes(entry));
        for (const entry of freed) assert.throws(() => pool.read(entry.handle), DamagedDataError);
        for (const entry of model) assert(contents(pool, entry.handle).equals(entry.bytes));
      }
    }),
    { seed: 1, numRuns: 50 },
  );
});

Deno.test("bytes are read in place, and stay until their last reader is done", () => {
  const buffer = OffHeapPool.allocate(2 * SLAB), writer = poolFor("a", buffer), reader = poolFor("b", buffer);
  const handle = writer.put(bytesOf(2 * SLAB), owner)!;
  for (const piece of reader.read(handle)) {
    assert.equal(piece.buffer, buffer);
    for (const _ of reader.read(handle)) writer.free(handle);
    assert.equal(writer.put(bytesOf(1, 7), owner), undefined);
    assert(bytesOf(2 * SLAB).equals(piece));
  }
  const next = writer.put(bytesOf(2 * SLAB, 7), owner)!;
  writer.free(handle);
  assert.throws(() => reader.read(handle), DamagedDataError);
  assert(contents(reader, next).equals(bytesOf(2 * SLAB, 7)));
});

Deno.test("unpinAll ends a read that was left part-way", () => {
  const pool = new OffHeapPool(OffHeapPool.allocate(SLAB)), handle = pool.put(bytesOf(9), owner)!;
  const abandoned = pool.read(handle)[Symbol.iterator]();
  abandoned.next();
  pool.free(handle);
  assert.equal(pool.usedBytes, SLAB);
  pool.unpinAll();
  assert.equal(pool.usedBytes, 0);
  assert.throws(() => abandoned.next(), DamagedDataError);
});

Deno.test("freeWhere frees only what matches, and what is no handle is refused", () => {
  const pool = new OffHeapPool(OffHeapPool.allocate(8 * SLAB));
  pool.put(bytesOf(1), { executorId: "a", shuffleId: 0 });
  const kept = [{ executorId: "b", shuffleId: 0 }, { executorId: "a", rddId: 0 }].map((o) => pool.put(bytesOf(1), o)!);
  pool.freeWhere({ executorId: "a", shuffleId: 0 });
  assert.equal(pool.usedBytes, 2 * SLAB);
  for (const handle of kept) assert.equal(contents(pool, handle).length, 1);
  for (const handle of [0, 1, -1, 0.5, NaN, 2 ** 21 - 1]) assert.throws(() => pool.read(handle), DamagedDataError);
  assert.equal(new OffHeapPool(OffHeapPool.allocate(0)).put(bytesOf(0), owner), undefined);
  assert.throws(() => OffHeapPool.allocate(2 ** 60), /offHeapMemory/);
});

/** Runs `action` as a thread that dies at its atomic operation number `steps`. True if it got to the end. */
function runUntilKilled(steps: number, action: () => void): boolean {
  const real = Atomics;
  globalThis.Atomics = new Proxy(real, {
    get: (target, name) => steps-- > 0 ? Reflect.get(target, name) : undefined,
  });
  try {
    action();
    return true;
  } catch (error) {
    if (steps >= 0) throw error;
    return false;
  } finally {
    globalThis.Atomics = real;
  }
}

Deno.test("a thread that dies at any step holds nobody up and leaks nothing", () => {
  let steps = 0;
  for (let finished = false; !finished; steps++) {
    const buffer = OffHeapPool.allocate(8 * SLAB), doomed = poolFor("a", buffer), other = poolFor("b", buffer);
    const shared = other.put(bytesOf(2 * SLAB), { executorId: "b" })!;
    finished = runUntilKilled(steps, () => {
      doomed.put(bytesOf(SLAB + 1), owner);
      doomed.free(doomed.put(bytesOf(3 * SLAB), owner)!);
      for (const _ of doomed.read(shared)) doomed.free(shared);
    });
    const kept = other.put(bytesOf(SLAB, 3), { executorId: "b" })!;
    other.free(shared);
    other.freeWhere(owner);
    assert.equal(other.usedBytes, SLAB, `after ${steps} steps`);
    assert.notEqual(other.put(bytesOf(7 * SLAB), { executorId: "b" }), undefined);
    assert(contents(other, kept).equals(bytesOf(SLAB, 3)));
  }
  assert(steps > 50);
});

Deno.test("a thread that runs on after it was given up for dead can't write over others", () => {
  const buffer = OffHeapPool.allocate(2 * SLAB), lost = poolFor("a", buffer), other = poolFor("b", buffer);
  const growing = lost.begin(owner)!;
  other.freeWhere(owner);
  const handle = other.put(bytesOf(SLAB), { executorId: "b" })!;
  assert.equal(growing.append(bytesOf(SLAB, 9)), false);
  assert.equal(lost.put(bytesOf(1), owner), undefined);
  growing[Symbol.dispose]();
  assert(contents(other, handle).equals(bytesOf(SLAB)));
});

Deno.test("threads that write, read and free each other's bytes never see reused memory", async () => {
  const source = `
    import { parentPort, workerData } from "node:worker_threads";
    import { OffHeapPool } from ${JSON.stringify(import.meta.resolve("./off_heap.ts"))};
    const { buffer, handles, ready, executorId } = workerData, pool = new OffHeapPool(buffer);
    pool.actFor(executorId);
    for (Atomics.add(ready, 0, 1); Atomics.load(ready, 0) < 3;) Atomics.wait(ready, 1, 0, 1);
    let read = 0, wrong = 0;
    for (let i = 0; i < 2000; i++) {
      const size = 1 + (i * 7 + Number(executorId)) % 60;
      const handle = pool.put(new Uint8Array(size * 1000).fill(size), { executorId });
      pool.free(Number(Atomics.exchange(handles, i % 4, BigInt(handle ?? 0))));
      using pinned = pool.pin(Number(Atomics.load(handles, (i + 2) % 4)));
      if (!pinned) continue;
      const pieces = [...pinned.pieces()], expected = pieces.reduce((sum, piece) => sum + piece.length, 0) / 1000;
      for (const piece of pieces) for (let at = 0; at < piece.length; at += 97) if (piece[at] !== expected) wrong++;
      read++;
    }
    parentPort.postMessage({ read, wrong });`;
  const buffer = OffHeapPool.allocate(24 * SLAB), pool = new OffHeapPool(buffer);
  const handles = new BigInt64Array(new SharedArrayBuffer(32)), ready = new Int32Array(new SharedArrayBuffer(8));
  await Promise.all(["0", "1", "2"].map(async (executorId) => {
    const url = new URL(`data:text/javascript,${encodeURIComponent(source)}`);
    const worker = new Worker(url, { workerData: { buffer, handles, ready, executorId } });
    const [{ read, wrong }] = await once(worker, "message");
    await worker.terminate();
    assert(read > 0);
    assert.equal(wrong, 0);
  }));
  for (const handle of handles) pool.free(Number(handle));
  assert.equal(pool.usedBytes, 0);
});

Deno.test("pools that together exceed the machine's memory don't keep a process from forking", async () => {
  const pools = Array.from({ length: 8 }, () => OffHeapPool.allocate(Deno.systemMemoryInfo().total / 4));
  assert((await new Deno.Command("true", { detached: true }).spawn().status).success);
  assert.equal(new OffHeapPool(pools[0]).usedBytes, 0);
});
