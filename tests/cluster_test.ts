// The standalone master on loopback, and what can be checked of the others without a cluster.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { newIdentity } from "../actors/cluster/tls.ts";
import { SparkContext, TaskContext } from "../mod.ts";
import { eventually } from "./api_support.ts";
import { CARELESS_SCRIPT, CLI, executorsReach, Hosts, scriptOutput } from "./cluster_support.ts";
import { IMPORT, outcomeOf } from "./script_support.ts";

Deno.test("standalone", async (t) => {
  await using hosts = new Hosts();
  const first = hosts.start(2);
  await using sc = new SparkContext(hosts.options(2, { env: { GREETING: "hello" } }));
  const groups = sc.range(0, 300_000, 1, 6).map((n) => [n % 1000, n]).groupByKey(5).mapValues((all) => all.length);
  const sizes = () => groups.values().countByValue();

  await t.step("a job waits for a host, which runs an executor for each core", async () => {
    assert.deepEqual(await sizes(), new Map([[300, 1000]]));
    assert.deepEqual([sc.master, sc.defaultParallelism], ["standalone", 2]);
    assert.deepEqual(await sc.range(0, 1, 1, 1).map(() => Deno.env.get("GREETING")).collect(), ["hello"]);
    assert.equal(Deno.statSync(hosts.joinFile).mode! & 0o777, 0o600);
  });

  await t.step("a host with another secret, certificate or version is refused", async () => {
    assert.match(await hosts.refusalOf({ secret: "0".repeat(64) }), /refused this join file's secret/);
    assert.match(await hosts.refusalOf({ ...await newIdentity() }), /has another certificate/);
    assert.match(await hosts.refusalOf({ kindling: "0.0.1" }), /driver runs Kindling 0\.0\.1/);
    assert.match(await hosts.refusalOf({ hosts: [] }), /is not a join file/);
    await executorsReach(sc, 2, 2);
  });

  await t.step("a host that joins in mid-job takes a task, and reads from the other", async () => {
    const gate = hosts.path("gate");
    const job = groups.mapPartitions(async function* (records) {
      const { executorId } = TaskContext.get()!;
      if (executorId === "2") Deno.writeTextFileSync(gate, "");
      while (!existsSync(gate)) await new Promise((resolve) => setTimeout(resolve, 10));
      yield [...records].length;
    }).sum();
    await eventually("the job to start", async () => (await sc.status()).jobs.at(-1)!.status === "running");
    hosts.start(1);
    assert.equal(await job, 1000);
  });

  await t.step("an executor that is killed is replaced, and a host that is killed is done without", async () => {
    await sc.killExecutor(2);
    await executorsReach(sc, 3, 4);
    first.process.kill("SIGKILL");
    assert.deepEqual(await sizes(), new Map([[300, 1000]]));
    await executorsReach(sc, 1, 4);
  });

  await t.step("the driver's end removes the join file and ends the host", async () => {
    await sc.stop();
    assert.equal((await hosts.all.at(-1)!.outcome).end, 0);
    assert.ok(!existsSync(hosts.joinFile));
  });
});

Deno.test("a script that names no master runs on hosts, and one that never stops still ends them", async () => {
  await using hosts = new Hosts(CARELESS_SCRIPT);
  Object.assign(hosts.env, { KINDLING_CLUSTER_JOIN_FILE: hosts.joinFile, KINDLING_CLUSTER_HOST: "127.0.0.1" });
  const driver = outcomeOf(hosts.spawn([...CLI, "submit", "--master=standalone", "--num-executors=2", "job.ts", "!"]));
  const ends = await Promise.all([driver, hosts.start(1).outcome, hosts.start(1).outcome]);
  assert.deepEqual(ends.map(({ end }) => end), [0, 0, 0], ends[0].stderr);
  assert.equal(ends[0].stdout, scriptOutput(2));
  assert.ok(!existsSync(hosts.joinFile));
  hosts.assertClean();
});

Deno.test("a cluster that can't start fails jobs with the cause", async () => {
  await using hosts = new Hosts({ "notes.json": "{}", "job.ts": `${IMPORT}await new SparkContext().range(3).sum();` });
  async function assertFails(cluster: object, cause: RegExp, master = "standalone") {
    await using sc = new SparkContext({ ...hosts.options(3, cluster), master });
    await assert.rejects(sc.range(3).sum(), cause);
  }
  using taken = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  await assertFails({ port: taken.addr.port }, /could not listen on 127\.0\.0\.1: .*EADDRINUSE/);
  await assertFails({ joinFile: hosts.path("notes.json") }, /something else is there/);
  assert.equal(Deno.readTextFileSync(hosts.path("notes.json")), "{}");
  await assertFails({ startTimeout: 1 }, /none joined within 1 ms.*executor --join/);
  await assertFails({ kubeconfig: hosts.path("absent") }, /There is no kubeconfig at/, "k8s");

  Object.assign(hosts.env, { PATH: hosts.root, KINDLING_MASTER: "slurm", KINDLING_CLUSTER_HOST: "127.0.0.1" });
  assert.match((await hosts.run(["run", "-A", "job.ts"])).stderr, /No executor could be started: srun is not on/);
});

Deno.test("a wrong cluster option is named, and a secret is not shown", () => {
  const make = (cluster: unknown) => () => new SparkContext({ cluster: cluster as object });
  assert.throws(make({ workers: 2 }), /unknown option "workers".*executors, host/);
  assert.throws(make({ executors: 0 }), /cluster\.executors must be an integer of at least 1/);
  assert.throws(make({ port: 70_000 }), /cluster\.port must be at most 65535/);
  assert.throws(make({ srunArgs: "-p short" }), /cluster\.srunArgs must be an array/);
  assert.throws(make({ env: { KEY: "hunter2", N: 1 } }), /^(?!.*hunter2).*cluster\.env must be/);
  assert.throws(() => new SparkContext({ master: "yarn" }), /standalone, k8s, slurm/);
});
