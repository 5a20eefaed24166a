/**
 * Lost executors and damaged shuffles, with real jobs. Each case runs on a context that has two idle executors.
 * @module
 */
import assert from "node:assert/strict";
import { JobFailedError, type RDD, type SparkContext, TaskContext } from "../../mod.ts";
import { ascending, eventually, upTo } from "../api_support.ts";
import { Folder } from "../folder_support.ts";
import { DAMAGES, Watched } from "./support.ts";

type Pair = [number, number];

function shuffled(sc: SparkContext, maps = 6, partitions = 4): RDD<Pair> {
  return sc.range(0, 600, 1, maps).map((n) => [n % 37, n]).partitionBy(partitions);
}

async function expectAll(rdd: RDD<Pair>): Promise<void> {
  assert.deepEqual(ascending(await rdd.values().collect()), upTo(600));
}

/** Ends the executor of the first attempt at `partition`. */
function exitsOnce<T>(rdd: RDD<T>, partition: number): RDD<T> {
  return rdd.map((record) => {
    const { partitionId, attemptNumber } = TaskContext.get();
    if (partitionId === partition && attemptNumber === 0) Deno.exit(3);
    return record;
  });
}

/** Each number once, in a partition that is drawn anew by every attempt. */
function scattered(sc: SparkContext): RDD<Pair> {
  return sc.range(0, 600, 1, 4).map((n) => [Math.floor(Math.random() * 6), n]).partitionBy(6);
}

const RECOVERY: Record<string, (watched: Watched) => Promise<void>> = {
  async "a killed executor is replaced, and only its map outputs are computed again"(watched) {
    const { sc } = watched, rdd = shuffled(sc);
    await expectAll(rdd);
    const before = watched.mapTasks(), victim = before[0].executorId;
    watched.forget();
    assert.deepEqual([await sc.killExecutor(victim), await sc.killExecutor(victim)], [true, false]);
    await expectAll(rdd);
    assert.deepEqual(
      ascending(watched.mapTasks().map(({ partition }) => partition)),
      ascending(before.filter(({ executorId }) => executorId === victim).map(({ partition }) => partition)),
    );
    assert.deepEqual(watched.all("taskEnd").filter(({ status }) => status !== "succeeded"), []);
  },

  async "a repartition between shuffles keeps every record when an executor exits under it"(watched) {
    const rdd = exitsOnce(shuffled(watched.sc).repartition(5), 3).partitionBy(3);
    await expectAll(rdd);
    assert.match(watched.all("executorRemoved")[0].reason, /exited with code 3/);
    assert(watched.mapTasks().length > 6 + 4 + 5, "map tasks ran again");
  },

  async "each partition of each stage updates an accumulator once"(watched) {
    const { sc } = watched, [mapped, reduced] = [sc.accumulator(0), sc.accumulator(0)];
    const sums = sc.range(0, 600, 1, 6).map((n) => (mapped.add(1), [n % 40, n])).reduceByKey((a, b) => a + b, 4);
    await exitsOnce(sums, 2).foreach(([, sum]) => {
      reduced.add(sum);
      if (TaskContext.get().partitionId === 3 && TaskContext.get().attemptNumber === 0) throw new Error("once");
    });
    assert.deepEqual([mapped.value, reduced.value], [600, 599 * 300]);
    assert(watched.mapTasks().length > 6, "map tasks ran again");
  },

  async "an output that every reducer misses causes one more attempt"(watched) {
    const rdd = shuffled(watched.sc, 3, 10);
    await expectAll(rdd);
    Deno.removeSync(watched.shuffleFiles(/data$/)[0]);
    watched.forget();
    await expectAll(rdd);
    assert.deepEqual(watched.all("stageStart").map(({ attempt }) => attempt), [0, 0, 1]);
    assert.equal(watched.mapTasks().length, 1);
  },

  async "an output that is never readable fails the job after four attempts"(watched) {
    const { sc } = watched;
    const stopListening = sc.addListener(({ type }) => {
      // Executors hear of a reducer only after this.
      if (type === "stageEnd") watched.shuffleFiles().forEach((path) => Deno.removeSync(path));
    });
    await assert.rejects(shuffled(sc, 2, 10).count().finally(stopListening), (error: Error) => {
      assert(error instanceof JobFailedError);
      assert.match(error.message, /Could not read map output \d of shuffle \d+.*\n.*4 attempts failed to fetch/);
      return true;
    });
    const { stageId } = watched.all("stageStart")[1];
    assert.equal(watched.all("stageStart").filter((start) => start.stageId === stageId).length, 4);
  },

  async "an executor that is lost just after any of a job's successes leaves one outcome"({ sc }) {
    for (const fatal of [1, 3, 4, 5]) {
      let successes = 0, ends = 0;
      const stopListening = sc.addListener((event) => {
        if (event.type === "jobEnd") ends++;
        if (event.type !== "taskEnd" || event.status !== "succeeded") return;
        if (++successes === fatal) sc.killExecutor(event.task.executorId);
      });
      await expectAll(shuffled(sc, 3, 2).partitionBy(3));
      await sc.status().finally(stopListening);
      assert.equal(ends, 1);
    }
  },

  async "a function that hides a failed fetch gives no partial result"(watched) {
    const hiders = [
      function* (pairs: Iterable<Pair>) {
        try {
          yield* pairs;
        } catch { /* swallowed */ }
      },
      function* (pairs: Iterable<Pair>) {
        try {
          yield* pairs;
        } catch {
          throw new Error("replaced");
        }
      },
      async function* (pairs: Iterable<Pair>) {
        yield* await Array.fromAsync(pairs).catch(() => []);
      },
    ];
    for (const hider of hiders) {
      const rdd = shuffled(watched.sc);
      await rdd.count();
      Deno.removeSync(watched.shuffleFiles(/data$/).at(-1)!);
      watched.forget();
      await expectAll(rdd.mapPartitions(hider));
      assert.equal(watched.mapTasks().length, 1);
    }
  },

  async "a damaged data file or index is written again"(watched) {
    for (const [name, damage] of Object.entries(DAMAGES)) {
      for (const kind of [/data$/, /index$/]) {
        const rdd = shuffled(watched.sc, 3, 3);
        await rdd.count();
        damage(watched.shuffleFiles(kind)[1], 0.46);
        watched.forget();
        await expectAll(rdd);
        assert.equal(watched.mapTasks().length, 1, `${name} ${kind}`);
      }
    }
  },

  async "a shuffle that is computed again differently replaces all that came from the old one"(watched) {
    await expectAll(exitsOnce(scattered(watched.sc), 4));
    await expectAll(exitsOnce(scattered(watched.sc).cache().repartition(3).partitionBy(6), 4));
    assert.equal(watched.all("executorRemoved").length, 2);
  },

  async "accumulators, checkpoints and sorts follow a shuffle that is computed again differently"(watched) {
    using checkpoints = new Folder();
    const { sc } = watched, [plain, cached] = [sc.accumulator(0), sc.accumulator(0)];
    const seen = sc.accumulator<number[]>([], (all, more) => (all.push(...more), all));
    sc.setCheckpointDir(checkpoints.root);
    const stored = scattered(sc).map((pair) => (cached.add(pair[1]), pair)).cache()
      .map((pair) => (plain.add(pair[1]), seen.add([pair[1]]), pair));
    await expectAll(exitsOnce(stored, 4));
    assert.deepEqual([plain.value, cached.value, ascending(seen.value)], [599 * 300, 599 * 300, upTo(600)]);

    const kept = scattered(sc).checkpoint();
    await expectAll(exitsOnce(kept, 4));
    assert(kept.isCheckpointed());
    await expectAll(kept);

    const sorted = scattered(sc).sortBy(([, n]) => n);
    watched.forget();
    const stopListening = sc.addListener(({ type }) => {
      if (type !== "jobEnd") return;
      stopListening();
      sc.killExecutor(watched.mapTasks()[0].executorId);
    });
    assert.deepEqual(await sorted.values().collect(), upTo(600));
  },

  async "the job fails instead if results from the old one were used"(watched) {
    const { sc } = watched;
    await assert.rejects(async () => {
      for await (const _ of scattered(sc)) {
        if (watched.all("executorRemoved").length === 0) await sc.killExecutor(watched.mapTasks()[0].executorId);
      }
    }, /computed again and came out different/);
  },

  async "a task that always ends its executor fails its job, and no other"({ sc }) {
    const fatal = sc.range(0, 1, 1, 1).map(() => Deno.exit(9)).count();
    await assert.rejects(fatal, /was lost: its thread exited with code 9\n.*failed 4 times/);
    await expectAll(shuffled(sc));
  },
};

/** Registers the tests for one kind of executor. */
export function testRecovery(master: string): void {
  Deno.test(`${master}: a lost executor's spills are removed, and a job outlives the loss of every file`, async () => {
    await using watched = new Watched({ master, executorMemory: "4k" });
    const sorted = shuffled(watched.sc, 2, 2).sortByKey();
    await expectAll(exitsOnce(sorted, 0));
    assert(watched.all("taskEnd").some(({ metrics }) => metrics && metrics.spills > 0));
    await eventually("no spill is left", () => watched.folder.files(/spill/).length === 0);
    for (const { name } of Deno.readDirSync(watched.folder.root)) {
      Deno.removeSync(`${watched.folder.root}/${name}`, { recursive: true });
    }
    await expectAll(sorted);
  });

  Deno.test(`${master}: jobs recover`, async (t) => {
    await using watched = new Watched({ master });
    for (const [name, run] of Object.entries(RECOVERY)) {
      await watched.idle();
      watched.forget();
      await t.step(name, () => run(watched));
    }
  });
}
