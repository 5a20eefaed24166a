// Runs against a real MinIO server on loopback, which .ci/install_s3 provides.

import assert from "node:assert/strict";
import { loadAws4Fetch } from "../../deps.ts";
import { SparkContext } from "../../mod.ts";
import { mapConcurrently } from "../../storage/files/concurrency.ts";
import { connectS3 } from "../../storage/files/s3.ts";
import { beginSave } from "../../storage/output.ts";
import { attempt, FILLED_ROWS, read, save, SPARSE_ROWS } from "../files_support.ts";
import { Folder } from "../folder_support.ts";
import { keys, startMinio } from "./minio.ts";

/** Sets the variables for as long as its scope lasts. */
function withVariables(variables: Record<string, string>): Disposable {
  const before = Object.keys(variables).map((name) => [name, Deno.env.get(name)] as const);
  for (const [name, value] of Object.entries(variables)) Deno.env.set(name, value);
  return {
    [Symbol.dispose]() {
      for (const [name, value] of before) value === undefined ? Deno.env.delete(name) : Deno.env.set(name, value);
    },
  };
}

Deno.test("S3", async (t) => {
  using folder = new Folder();
  await using server = await startMinio(folder);
  using _variables = withVariables(server.variables);
  const s3 = await connectS3();
  await s3.call("PUT", "s3://bucket");
  const namesIn = async (path: string) => (await s3.listAll(path)).map((entry) => entry.path.slice(path.length + 1));
  const openUploads = async () => {
    const client = new (await loadAws4Fetch()).AwsClient({ ...keys, service: "s3", region: "us-east-1" });
    return (await (await client.fetch(`${server.url}/bucket?uploads`)).text()).split("<Upload>").length - 1;
  };

  await t.step("a listing of several pages, globs and odd keys", async () => {
    const numbers = Array.from({ length: 12 }, (_, i) => String(10_000 + i));
    await mapConcurrently(numbers, 8, (body) => s3.call("PUT", `s3://bucket/many/${body}`, { body }));
    assert.deepEqual(await read("text", "s3://bucket/many/"), numbers);
    assert.deepEqual(await read("text", "s3://bucket/m*/1000[89]"), ["10008", "10009"]);
    assert.deepEqual(await s3.listAll("s3://bucket/many", 5), await s3.list("s3://bucket/many"));
    const odd = "s3://bucket/odd/a b+c&d=é%20#(1)'.txt";
    await s3.call("PUT", odd, { body: "odd" });
    await s3.call("PUT", "s3://bucket/odd/empty/", { body: "" });
    assert.deepEqual(await read("wholeText", [odd, "s3://bucket/odd"]), [[odd, "odd"], [odd, "odd"]]);
    for (const path of ["s3://bucket/man", "s3://bucket/many/*.csv", "s3://missing/a"]) {
      await assert.rejects(read("text", path), /No file matches/);
    }
  });

  await t.step("a large part goes up in pieces, and comes back in ranges", async () => {
    const rows = Array.from({ length: 20_000 }, (_, i) => ({ id: `${i}`, text: `${i}\n`.padEnd(1000, "x") }));
    await save("csv", "s3://bucket/large", [rows, []]);
    assert.match((await s3.stat("s3://bucket/large/part-00000"))!.version!, /-3"$/);
    assert.deepEqual(await read("csv", "s3://bucket/large", {}, 5), rows);
  });

  await t.step("one attempt commits, and losers, stragglers and failed saves leave nothing", async () => {
    const out = "s3://bucket/commit";
    await save("text", out, [["a"], ["b"]]);
    await assert.rejects(beginSave(out, "text"), /already exists/);
    await assert.rejects(beginSave("s3://bucket", "text", { overwrite: true }), /not to the whole bucket/);
    const failed = await beginSave(out, "text", { overwrite: true });
    await (await attempt(failed.spec, 0, ["failed"], folder.root)).close();
    await failed.abort();
    const killed = await beginSave(out, "text", { overwrite: true });
    await (await attempt(killed.spec, 0, ["killed"], folder.root)).close();

    const { spec, commit } = await beginSave(out, "text", { overwrite: true });
    const [winner, twin, straggler] = await Promise.all(
      ["win", "twin", "late"].map((text) => attempt(spec, 0, [text], folder.root)),
    );
    const result = await winner.close();
    await twin.close();
    assert.deepEqual(await read("text", out), ["a", "b"]);
    assert.equal(await openUploads(), 3);
    await commit([result]);
    await assert.rejects(straggler.close(), /is over/);
    assert.deepEqual(await namesIn(out), ["_SUCCESS", "part-00000"]);
    assert.deepEqual(await read("text", out), ["win"]);
    assert.equal(await openUploads(), 0);
  });

  await t.step("wrong credentials are named, and not shown", async () => {
    using _wrong = withVariables({ AWS_SECRET_ACCESS_KEY: "not-the-secret" });
    await assert.rejects(read("text", "s3://bucket/many"), ({ message }: Error) => {
      return /Check AWS_ACCESS_KEY_ID/.test(message) && !message.includes("not-the-secret");
    });
  });

  for (const [i, master] of ["local[2]", "local-cluster[2]"].entries()) {
    await t.step(`${master} saves, reads and checkpoints`, async () => {
      await using sc = new SparkContext({ master });
      const root = `s3://bucket/job${i}`;
      const rows = Array.from({ length: 100 }, (_, id) => ({ id, text: `=${id}`, key: `a/${id % 2}` }));
      const rdd = sc.parallelize(rows, 3);
      await rdd.saveAsParquet(`${root}/parquet`, { partitionBy: "key" });
      await rdd.saveAsCsv(`${root}/csv`, { compression: "gzip" });
      await rdd.saveAsJsonLines(`${root}/json`);
      await sc.jsonLines(`${root}/json`).saveAsJsonLines(`${root}/json`, { overwrite: true, compression: "zstd" });
      assert.deepEqual(await sc.parquet<{ id: number }>(`${root}/parquet`).sortBy(({ id }) => id).collect(), rows);
      assert.deepEqual(await sc.csv(`${root}/csv`, { types: { id: "number" } }).collect(), rows);
      assert.deepEqual(await sc.jsonLines(`${root}/json`).collect(), rows);

      const counted = sc.accumulator(0);
      await sc.parallelize(SPARSE_ROWS, 3).map((row) => (counted.add(1), row)).saveAsParquet(`${root}/sparse`, {
        partitionBy: "key",
      });
      assert.deepEqual(await sc.parquet(`${root}/sparse`).sortBy(({ id }) => id).collect(), FILLED_ROWS);
      assert.equal(counted.value, 4);

      sc.setCheckpointDir(`${root}/checkpoints`);
      const ids = rdd.map(({ id }) => id);
      ids.checkpoint();
      assert.equal(await ids.count(), 100);
      assert.ok(ids.isCheckpointed());
      await sc.killExecutor((await sc.status()).executors[0].id);
      assert.equal(await ids.sum(), 4950);
      assert.deepEqual(await namesIn(ids.getCheckpointFile()!), ["_SUCCESS", "part-00000", "part-00001", "part-00002"]);
      assert.deepEqual(await read("object", ids.getCheckpointFile()!), rows.map(({ id }) => id));
      assert.equal(await openUploads(), 0);
    });
  }
});
