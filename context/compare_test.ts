import assert from "node:assert/strict";
import { compareShuffles, formatComparison, PartitionBuffers, type ShuffleManager } from "../mod.ts";
import { sameResult } from "./compare_results.ts";
import { runInTurns } from "./compare_runs.ts";

Deno.test("results are multisets, with a tolerance on floats alone", () => {
  const cyclic = () => ((node) => Object.assign(node, { node }))({});
  const same = [
    [[1, 2, 2], [2, 1, 2]],
    [[["a", [1, 2]], ["b", []]], [["b", []], ["a", [2, 1]]]],
    [0.1 + 0.2, 0.3],
    [0.1 + 0.2 - 0.3, 0],
    [[["a", 2.9999999999999], ["b", 3]], [["b", 3.0000000000001], ["a", 3]]],
    [new Map([["a", 1e20], ["b", 1]]), new Map([["b", 1], ["a", 1e20 + 65536]])],
    [{ a: NaN, b: new Date(5), c: 1n }, { c: 1n, b: new Date(5), a: NaN }],
    [cyclic(), cyclic()],
    [undefined, undefined],
  ];
  const different = [
    [[1, 2, 2], [1, 1, 2]],
    [[1], [1, 1]],
    [[[1, 2]], [[2, 1]]],
    [0.3, 0.3001],
    [10 ** 12, 10 ** 12 + 1],
    [[1], ["1"]],
    [[1], [1n]],
    [[null], [undefined]],
    [["a,b"], ["a", "b"]],
    [Infinity, -Infinity],
    [new Date(1), new Date(2)],
    [Uint8Array.of(1, 2), Uint8Array.of(2, 1)],
    [[], new Map()],
  ];
  for (const [cases, expected] of [[same, true], [different, false]] as const) {
    for (const [a, b] of cases) {
      assert.deepEqual([sameResult(a, b), sameResult(b, a)], [expected, expected], Deno.inspect([a, b]));
    }
  }
  assert(sameResult(1.5, 1.501, 0.01));
});

Deno.test("a machine that slows down, and a slow first run, don't decide the winner", async () => {
  const managers = [{ name: "a", millis: 100 }, { name: "b", millis: 130 }, { name: "c", millis: 160 }];
  for (const order of [managers, managers.toReversed()]) {
    const turns: string[] = [];
    const rows = await runInTurns(order, 3, ({ name, millis }) => {
      const cost = { millis: millis + (turns.push(name) === 1 ? 5000 : 3 * turns.length) };
      return Promise.resolve({ cost, result: 1 } as never);
    }, Object.is);
    assert.deepEqual(rows.toSorted((a, b) => a.millis - b.millis).map((row) => row.shuffle), ["a", "b", "c"]);
    assert.deepEqual([turns[0], turns[3], turns[6]].sort(), ["a", "b", "c"]);
  }
});

Deno.test("compareShuffles gives each manager's own figures, without those of the warm-up", async () => {
  let calls = 0;
  const rows = await compareShuffles((sc) => {
    calls++;
    return sc.range(0, 600, 1, 3).map((n) => [n % 50, n / 7]).reduceByKey((a, b) => a + b, 5);
  }, { master: "local", runs: 1 });
  assert.equal(calls, 10);
  assert.deepEqual(rows.map((row) => [row.shuffle, row.shuffleFiles, row.spilledBytes, row.sameResult]), [
    ["hash", 15, 0, true],
    ["hash-consolidated", 5, 0, true],
    ["sort", 6, 0, true],
    ["bypass", 6, 0, true],
    ["auto", 6, 0, true],
  ]);
  assert(rows[3].shuffleWriteBytes > rows[2].shuffleWriteBytes, "bypass doesn't combine");
  assert.match(formatComparison(rows), /^shuffle +median.*\nhash +\S+ m?s .* 15 .* yes\n/);
});

Deno.test("compareShuffles notices a manager that changes the answer", async () => {
  const doubling: ShuffleManager<Map<number, Uint8Array[]>> = {
    name: "doubling",
    createWriter(task) {
      const buffers = new PartitionBuffers(task, () => {});
      return {
        write: (partition, key, value) => buffers.write(partition, key, 2 * (value as number)),
        commit: () => new Map(buffers.drain()),
      };
    },
    read: (frames, partition) => frames.get(partition)!,
  };
  const rows = await compareShuffles((sc) => sc.range(9).keyBy((n) => n).partitionBy(2).values().sum(), {
    shuffles: ["sort", doubling],
    master: "local",
    runs: 1,
    warmups: 0,
  });
  assert.deepEqual(rows.map((row) => [row.shuffle, row.sameResult]), [["sort", true], ["doubling", false]]);
});

Deno.test("compareShuffles refuses bad options before any run, and passes on a job's error", async () => {
  const cases = [[{ shuffles: ["sort", "quick"] }, /quick/], [{ runs: 0 }, /runs/], [{ shuffle: "sort" }, /shuffles/]];
  for (const [options, message] of cases) await assert.rejects(compareShuffles(() => assert.fail(), options), message);
  await assert.rejects(compareShuffles(() => Promise.reject(new Error("boom")), { master: "local" }), /boom/);
});
