import assert from "node:assert/strict";
import { SparkContext } from "../mod.ts";
import { upTo } from "./api_support.ts";
import { Project } from "./script_support.ts";

for (const master of ["local[2]", "local-cluster[2]"]) {
  Deno.test(`streams under ${master}`, async (t) => {
    await using sc = new SparkContext({ master });

    await t.step("a stream is read at the first action, once, in order", async () => {
      let pulled = 0;
      const stream = new ReadableStream<number>({
        pull: (controller) => pulled < 5000 ? controller.enqueue(pulled++) : controller.close(),
      }, { highWaterMark: 0 });
      const rdd = sc.fromStream(stream, 3);
      await sc.range(0, 1).count();
      assert.equal(pulled, 0);
      assert.deepEqual(await Promise.all([rdd.collect(), rdd.count()]), [upTo(5000), 5000]);
      assert.deepEqual(await Array.fromAsync(rdd.toReadableStream()), upTo(5000));
      assert.equal(await rdd.getNumPartitions(), 3);
    });

    await t.step("a source may be empty, reuse an object, or fail", async () => {
      assert.deepEqual(await sc.fromStream(ReadableStream.from([])).collect(), []);
      async function* reusing(failure?: Error) {
        for (const record = { n: 0 }; record.n < 300; record.n++) yield record;
        if (failure) throw failure;
      }
      assert.deepEqual(await sc.fromStream(reusing()).map(({ n }) => n).collect(), upTo(300));
      const broken = sc.fromStream(reusing(new Error("the source broke")));
      await assert.rejects(broken.count(), /the source broke/);
      await assert.rejects(broken.count(), /the source broke/);
    });

    await t.step("an action on a stream that never ends can be cancelled", async () => {
      const stop = new AbortController();
      const silent = new ReadableStream<number>({ pull: () => stop.abort() }, { highWaterMark: 0 });
      await assert.rejects(sc.fromStream(silent).count({ signal: stop.signal }), { name: "AbortError" });
    });

    await t.step("a reader that waits holds the job back, and cancelling ends it", async () => {
      const computed = sc.accumulator(0);
      const reader = sc.range(0, 200, 1, 20).map((n) => (computed.add(1), n)).toReadableStream().getReader();
      for (const n of upTo(15)) assert.equal((await reader.read()).value, n);
      // Time enough for an eager stream to run ahead.
      await sc.range(0, 40, 1, 40).count();
      await reader.cancel();
      assert.ok(computed.value >= 20 && computed.value <= 40, `${computed.value} records were computed`);
      assert.ok((await sc.status()).jobs.every(({ status }) => status !== "running"));
    });

    await t.step("a task's error ends the stream after the partitions before it", async () => {
      const seen: number[] = [];
      const stream = sc.range(0, 4, 1, 2).map((n) => {
        if (n === 3) throw new Error("no three");
        return n;
      }).toReadableStream();
      await assert.rejects(stream.pipeTo(new WritableStream({ write: (n) => void seen.push(n) })), /no three/);
      assert.deepEqual(seen, [0, 1]);
    });
  });
}

Deno.test("a stream over twice the size of the driver's heap passes through a job, in partitions of a bounded size", async () => {
  using project = new Project();
  const script = project.write(
    "job.ts",
    `import { SparkContext } from "${import.meta.resolve("../mod.ts")}";
    await using sc = new SparkContext({ master: "local[2]", executorMemory: "16m" });
    async function* lines() {
      for (let i = 0; i < 16_000; i++) yield String(i).padEnd(8000);
    }
    let next = 0;
    const rdd = sc.fromStream(lines());
    for await (const line of rdd.map((line) => line + "!").toReadableStream()) {
      if (parseInt(line) === next && line.length === 8001) next++;
    }
    console.log(next + " in " + await rdd.getNumPartitions());`,
  );
  const args = ["run", "-A", "--v8-flags=--max-old-space-size=48", script];
  assert.equal(await project.output(args), "16000 in 8\n");
});
