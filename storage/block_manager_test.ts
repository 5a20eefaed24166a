import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "npm:fast-check@5.0.1";
import { DamagedDataError, RemoteReadError } from "../core/errors.ts";
import type { BlockStatus, ExecutorEnvironment } from "../core/execution.ts";
import type { Batch } from "../serde/batch.ts";
import { toBatches } from "../serde/batch_builder.ts";
import { frameLength } from "../serde/frame.ts";
import { BlockManager } from "./block_manager.ts";
import { blockPath, dropExecutorBlocks, readStoredBlock, releaseStoredBlocks } from "./blocks/host.ts";
import type { StoredBlockRequest } from "./blocks/host.ts";
import { MemoryBudget } from "./memory_budget.ts";
import { OffHeapPool } from "./off_heap.ts";
import { StorageLevel } from "./storage_level.ts";
import { TaskScope } from "./task_scope.ts";

const { DISK_ONLY, MEMORY_AND_DISK, MEMORY_AND_DISK_2, MEMORY_ONLY, OFF_HEAP } = StorageLevel;
const LEVELS: StorageLevel[] = Object.values(StorageLevel).filter((level) => level !== StorageLevel.NONE);
/** Three blocks of the usual size fit in this much, on or off the heap, and four don't. */
const LIMIT = 100 * 1024, ROWS = 3500;

const rowsOf = (rddId: number, length = ROWS) => Array.from({ length }, (_, i) => rddId + i + 0.5);
const flatten = (batches: Iterable<Batch>) =>
  [...batches].flatMap((batch) => Array.from({ length: batch.length }, (_, i) => batch.get(i)));

/** Executors a and b on one host and c on another, with a map for the driver's directory. */
class Cluster implements Disposable {
  readonly root = Deno.makeTempDirSync();
  readonly directory = new Map<string, BlockStatus>();
  readonly hosts = Object.fromEntries(["near", "far"].map((id) => {
    const buffer = OffHeapPool.allocate(LIMIT);
    Deno.mkdirSync(blockPath(join(this.root, id), ""), { recursive: true });
    return [id, { directory: join(this.root, id), buffer, pool: new OffHeapPool(buffer) }];
  }));
  readonly a = new Executor(this, "a", "near");
  readonly b = new Executor(this, "b", "near");
  readonly c = new Executor(this, "c", "far");
  damageReplica = (_path: string) => {};

  /** Such as `"1.0 a disk"`. */
  get copies() {
    return [...this.directory].map(([key, { tier }]) => `${key} ${tier}`).sort();
  }

  files(host = "near") {
    const { directory } = this.hosts[host];
    return [...Deno.readDirSync(blockPath(directory, ""))].map(({ name }) => blockPath(directory, name));
  }

  [Symbol.dispose]() {
    Deno.removeSync(this.root, { recursive: true });
  }
}

class Executor {
  static tasks = 0;
  readonly budget = new MemoryBudget(LIMIT);
  readonly manager: BlockManager;
  computed = 0;

  constructor(readonly cluster: Cluster, readonly executorId: string, readonly hostId: string) {
    const { directory, buffer } = cluster.hosts[hostId];
    const key = (block: Partial<BlockStatus>) => `${block.rddId}.${block.partition} ${block.executorId}`;
    const environment: ExecutorEnvironment = {
      ...{ executorId, hostId, directory, settings: {}, shared: buffer, payload: () => Promise.reject() },
      blockStored: (status) => cluster.directory.set(key(status), structuredClone(status)),
      blockDropped: (block) => cluster.directory.delete(key(block)),
      async *fetch([{ hostId, request }]) {
        const { directory, pool } = cluster.hosts[hostId];
        try {
          for (const bytes of readStoredBlock(request as StoredBlockRequest, directory, pool)) {
            yield { index: 0, bytes };
          }
        } catch (error) {
          throw new RemoteReadError(0, String(error));
        }
      },
      async replicate(replica, copies) {
        for (const other of [cluster.c, cluster.b, cluster.a].filter((e) => e.executorId !== executorId)) {
          if (copies-- === 0) break;
          const path = join(cluster.root, "replica");
          await Deno.copyFile(replica.path, path);
          cluster.damageReplica(path);
          other.manager.adopt({ ...replica, path });
          assert.throws(() => Deno.statSync(path), Deno.errors.NotFound);
        }
      },
    };
    this.manager = new BlockManager(environment, this.budget, new OffHeapPool(buffer));
  }

  async task<T>(body: (scope: TaskScope) => T | Promise<T>) {
    const { directory } = this.cluster.hosts[this.hostId];
    const scope = new TaskScope(Executor.tasks++, directory, this.budget, 500, () => {});
    try {
      return await body(scope);
    } finally {
      scope.close();
    }
  }

  /** Reads a block, or computes and stores it. */
  async open(scope: TaskScope, rddId: number, level: StorageLevel, { partition = 0, length = ROWS } = {}) {
    const id = { rddId, partition }, known = [...this.cluster.directory.values()];
    const found = await this.manager.get(id, known, scope);
    if (found) return found;
    this.computed++;
    const writer = this.manager.create(id, level, known, scope);
    for (const batch of toBatches(rowsOf(rddId, length), 500)) {
      writer.add(batch);
      assert(this.budget.storage <= LIMIT);
    }
    return (await writer.finish()).batches;
  }

  /** Does that in a task of its own, and checks the rows. */
  scan(rddId: number, level: StorageLevel, options: { partition?: number; length?: number } = {}) {
    return this.task(async (scope) => {
      assert.equal(flatten(await this.open(scope, rddId, level, options)).join(), rowsOf(rddId, options.length).join());
    });
  }
}

Deno.test("each level keeps its copies in its tier, and removal frees them all", async () => {
  for (const level of LEVELS) {
    using cluster = new Cluster();
    const { a, b, c } = cluster, holders = [a, c, b].slice(0, level.replication);
    for (const [partition, length] of [ROWS, 0].entries()) {
      for (const executor of [a, ...holders]) await executor.scan(1, level, { partition, length });
    }
    const tier = level.useOffHeap ? "off-heap" : level.useMemory ? "memory" : "disk";
    const expected = holders.flatMap(({ executorId }) => [`1.0 ${executorId} ${tier}`, `1.1 ${executorId} ${tier}`]);
    assert.deepEqual(cluster.copies, expected.sort());
    assert.equal(a.computed + b.computed + c.computed, 2);
    for (const executor of holders) executor.manager.removeRdds([1]);
    assert.deepEqual([cluster.copies, cluster.files(), cluster.files("far")], [[], [], []]);
    assert.deepEqual([a.budget.storage, c.budget.storage, cluster.hosts.near.pool.usedBytes], [0, 0, 0]);
  }
});

Deno.test("others read off-heap and disk blocks, and compute heap blocks without adding a copy", async () => {
  for (const [level, computed] of [[OFF_HEAP, 0], [DISK_ONLY, 0], [MEMORY_ONLY, 2]] as const) {
    using cluster = new Cluster();
    for (const executor of [cluster.a, cluster.b, cluster.c]) await executor.scan(1, level);
    assert.deepEqual([cluster.b.computed + cluster.c.computed, cluster.copies.length], [computed, 1]);
    assert.equal(cluster.b.budget.storage, 0);
  }
});

Deno.test("a partition larger than memory gives every row, from disk if its level allows", async () => {
  for (const level of LEVELS.filter((level) => level.replication === 1)) {
    using cluster = new Cluster();
    await cluster.a.scan(1, level, { length: 5 * ROWS });
    assert.deepEqual(cluster.copies, level.useDisk ? ["1.0 a disk"] : []);
    assert.equal(cluster.files().length, cluster.copies.length);
    assert.equal(cluster.a.budget.storage + cluster.hosts.near.pool.usedBytes, 0);
  }
});

Deno.test("the least recently used block is evicted, as its level says", async () => {
  for (const level of [MEMORY_ONLY, MEMORY_AND_DISK, StorageLevel.MEMORY_AND_DISK_SER, OFF_HEAP]) {
    using cluster = new Cluster();
    for (const rddId of [1, 2, 3, 1, 4]) await cluster.a.scan(rddId, level);
    assert.deepEqual(cluster.copies.filter((copy) => /^2|disk/.test(copy)), level.useDisk ? ["2.0 a disk"] : []);
    await cluster.a.scan(2, level);
    assert.equal(cluster.a.computed, level.useDisk ? 4 : 5);
  }
});

Deno.test("an RDD does not evict its own blocks", async () => {
  for (const level of [MEMORY_AND_DISK, OFF_HEAP]) {
    using cluster = new Cluster();
    for (const partition of [0, 1, 2, 3, 4]) await cluster.a.scan(1, level, { partition });
    assert.deepEqual(cluster.copies.filter((copy) => copy.endsWith("disk")), ["1.3 a disk", "1.4 a disk"]);
  }
});

Deno.test("a block being read survives pressure, and is let go when the task ends", async () => {
  for (const level of [MEMORY_ONLY, OFF_HEAP]) {
    using cluster = new Cluster();
    const { a, b } = cluster, reader = level.useOffHeap ? b : a;
    await a.scan(1, level);
    const [held] = cluster.copies;
    await reader.task(async (scope) => {
      const batches = await reader.open(scope, 1, level), length = 5 * ROWS;
      await (reader === a ? a.open(scope, 2, level, { length }) : a.scan(2, level, { length }));
      assert(cluster.copies.includes(held));
      assert.deepEqual(flatten(batches), rowsOf(1));
      batches[Symbol.iterator]().next();
    });
    await a.scan(3, level, { length: 3 * ROWS });
    assert(!cluster.copies.includes(held));
  }
});

Deno.test("execution evicts cached blocks, but only down to half of the budget", async () => {
  using cluster = new Cluster();
  for (const rddId of [1, 2, 3]) await cluster.a.scan(rddId, MEMORY_AND_DISK);
  await cluster.a.task((scope) => assert(scope.reserve().resize(0.35 * LIMIT)));
  assert.deepEqual(cluster.copies, ["1.0 a disk", "2.0 a memory", "3.0 a memory"]);
});

Deno.test("a task that was told of an off-heap copy finds it after it has moved to disk", async () => {
  using cluster = new Cluster();
  await cluster.a.scan(1, OFF_HEAP);
  const known = [...cluster.directory.values()];
  await cluster.a.scan(2, OFF_HEAP, { length: 3 * ROWS });
  for (const other of [cluster.b, cluster.c]) {
    const rows = await other.task(async (scope) => flatten((await other.manager.get(known[0], known, scope))!));
    assert.deepEqual(rows, rowsOf(1));
  }
  assert.deepEqual(cluster.copies, ["1.0 a disk", "2.0 a off-heap"]);
});

const rewrite = (change: (bytes: Uint8Array) => Uint8Array) => (path: string) =>
  Deno.writeFileSync(path, change(Deno.readFileSync(path)));
const flip = rewrite((bytes) => bytes.with(-1, bytes.at(-1)! ^ 1));
const DAMAGES = [
  flip,
  Deno.removeSync,
  rewrite(() => new Uint8Array()),
  rewrite((bytes) => bytes.subarray(0, -1)),
  rewrite((bytes) => bytes.subarray(0, frameLength(bytes))),
];

Deno.test("a lost or damaged file is found out before any row is given, and computed again", async () => {
  for (const damage of DAMAGES) {
    for (const name of ["a", "b", "c"] as const) {
      using cluster = new Cluster();
      await cluster.a.scan(1, DISK_ONLY);
      damage(cluster.files()[0]);
      await cluster[name].scan(1, DISK_ONLY);
      assert.deepEqual(cluster.copies, [`1.0 ${name} disk`]);
    }
  }
});

Deno.test("a good copy is used in place of a damaged one", async () => {
  using cluster = new Cluster();
  await cluster.a.scan(1, StorageLevel.DISK_ONLY_2);
  flip(cluster.files()[0]);
  await cluster.a.scan(1, StorageLevel.DISK_ONLY_2);
  assert.deepEqual([cluster.a.computed, cluster.copies], [1, ["1.0 c disk"]]);
});

Deno.test("damage done during a read fails that attempt only", async () => {
  using cluster = new Cluster();
  await cluster.a.scan(1, DISK_ONLY);
  await cluster.a.task(async (scope) => {
    const batches = await cluster.a.open(scope, 1, DISK_ONLY);
    flip(cluster.files()[0]);
    assert.throws(() => flatten(batches), DamagedDataError);
  });
  await cluster.a.scan(1, DISK_ONLY);
  assert.equal(cluster.a.computed, 2);
});

Deno.test("a damaged replica is not adopted", async () => {
  for (const damage of DAMAGES) {
    using cluster = new Cluster();
    cluster.damageReplica = damage;
    await cluster.a.scan(1, MEMORY_AND_DISK_2);
    assert.deepEqual([cluster.copies, cluster.c.budget.storage], [["1.0 a memory"], 0]);
  }
});

Deno.test("an unfinished writer and a second of the same block leave nothing", async () => {
  for (const level of [MEMORY_ONLY, OFF_HEAP, DISK_ONLY]) {
    using cluster = new Cluster();
    const { a } = cluster;
    await a.task(async (scope) => {
      const writers = [1, 2, 2].map((rddId) => a.manager.create({ rddId, partition: 0 }, level, [], scope));
      for (const batch of toBatches(rowsOf(0, 1000), 100)) writers.forEach((writer) => writer.add(batch));
      for (const [i, writer] of writers.slice(1).entries()) {
        const { batches, stored } = await writer.finish();
        assert.deepEqual([stored, flatten(batches)], [i === 0, rowsOf(0, 1000)]);
      }
    });
    a.manager.removeRdds([2]);
    assert.deepEqual([cluster.copies, cluster.files()], [[], []]);
    assert.equal(a.budget.storage + cluster.hosts.near.pool.usedBytes, 0);
  }
});

Deno.test("the host frees blocks without their owner, and readers and writers can still finish", async () => {
  using cluster = new Cluster();
  const { a, b } = cluster, { directory, pool } = cluster.hosts.near;
  for (const [executor, rddId] of [[a, 1], [a, 11], [b, 2]] as const) {
    await executor.scan(rddId, OFF_HEAP);
    await executor.scan(rddId, DISK_ONLY, { partition: 1 });
  }
  const held = () => [pool.usedBytes / (32 * 1024), cluster.files().length];
  await b.task(async (scope) => {
    const blocks = [await b.open(scope, 1, OFF_HEAP), await b.open(scope, 1, DISK_ONLY, { partition: 1 })];
    const writer = b.manager.create({ rddId: 1, partition: 2 }, DISK_ONLY, [], scope);
    releaseStoredBlocks([1], directory, pool);
    for (const batch of toBatches(rowsOf(1))) writer.add(batch);
    blocks.push((await writer.finish()).batches);
    assert.deepEqual(held(), [3, 2]);
    assert.deepEqual(blocks.map(flatten), [rowsOf(1), rowsOf(1), rowsOf(1)]);
  });
  assert.deepEqual(held(), [2, 2]);
  dropExecutorBlocks("a", directory, pool);
  assert.deepEqual(held(), [1, 1]);
});

Deno.test("after any tasks and removals, rows are right and the directory accounts for every byte", async () => {
  const step = fc.record({
    name: fc.constantFrom("a", "b", "c"),
    rddIds: fc.array(fc.nat(3), { minLength: 1, maxLength: 2 }),
    partition: fc.nat(2),
    remove: fc.nat(20),
  });
  const rdd = fc.record({ level: fc.constantFrom(...LEVELS), length: fc.constantFrom(0, 1, ROWS, 2 * ROWS, 4 * ROWS) });
  const rdds = fc.array(rdd, { minLength: 4, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(rdds, fc.array(step, { minLength: 12, maxLength: 12 }), async (rdds, steps) => {
      using cluster = new Cluster();
      const executors = [cluster.a, cluster.b, cluster.c];
      for (const { name, rddIds, partition, remove } of steps) {
        await cluster[name].task(async (scope) => {
          const blocks = [];
          for (const id of rddIds) {
            blocks.push(await cluster[name].open(scope, id, rdds[id].level, { ...rdds[id], partition }));
          }
          for (const { manager } of executors) manager.removeRdds([remove]);
          for (const [i, id] of rddIds.entries()) {
            const rows = flatten(blocks[i]);
            assert(rows.length === rdds[id].length && rows.every((row, n) => row === id + n + 0.5));
          }
        });
        const copies = [...cluster.directory.values()];
        for (const { executorId, budget } of executors) {
          const own = copies.filter((copy) => copy.executorId === executorId && copy.tier === "memory");
          assert.equal(budget.storage, own.reduce((sum, copy) => sum + copy.bytes, 0));
        }
        const files = cluster.files().length + cluster.files("far").length;
        assert.equal(files, copies.filter((copy) => copy.tier === "disk").length);
      }
    }),
    { seed: 5, numRuns: 20 },
  );
});
