// Three hosts, each in a network namespace of its own and with an empty /tmp, so that none has the driver's files.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { SparkContext, type SparkContextOptions, StorageLevel } from "../../mod.ts";
import { connectS3 } from "../../storage/files/s3.ts";
import { CLI, executorsReach, Hosts, SCRIPT, scriptOutput } from "../cluster_support.ts";
import { conformanceFailures } from "../conformance/runner.ts";
import { Folder } from "../folder_support.ts";
import { outcomeOf, ROOT } from "../script_support.ts";
import { startMinio } from "./minio.ts";
import { shell, testInNamespaces } from "./namespaces.ts";

const DRIVER = "10.77.0.1";
const ROWS = 300_000;

async function makeNetwork() {
  await shell(`ip link add hub type bridge
    ip address add ${DRIVER}/24 dev hub; ip link set hub up
    for n in 0 1 2; do
      ip netns add host$n; ip link add cable$n type veth peer name eth0 netns host$n
      ip link set cable$n master hub up
      ip -n host$n address add 10.77.0.1$n/24 dev eth0; ip -n host$n link set eth0 up; ip -n host$n link set lo up
    done`);
}

/** A command that runs another on a host. Of the temporary folder it keeps only Kindling, should that be there. */
function onHost(n: number): string[] {
  const hide = `mkdir -p /run/kindling; mount --rbind "$0" /run/kindling; mount -t tmpfs tmpfs "$1"; cd /
    mkdir -p "$0" "$TMPDIR"; mount --rbind /run/kindling "$0"; shift; exec "$@"`;
  const temp = Deno.env.get("TMPDIR") ?? "/tmp";
  const noS3 = ["-u", "AWS_ENDPOINT_URL_S3", "-u", "AWS_ACCESS_KEY_ID", "-u", "AWS_SECRET_ACCESS_KEY"];
  return ["nsenter", `--net=/run/netns/host${n}`, "unshare", "--mount", "env", ...noS3, "sh", "-ec", hide, ROOT, temp];
}

/** Hosts with two, one and one executors. Their join file is in the one folder that they share with the driver. */
class ThreeHosts extends Hosts {
  override readonly joinFile = `/run/${crypto.randomUUID()}.json`;

  startAll() {
    return [2, 1, 1].map((cores, n) => this.start(cores, { through: onHost(n) }));
  }

  context(options: SparkContextOptions = {}): SparkContext {
    this.startAll();
    return new SparkContext({ ...this.options(4, { host: undefined }), ...options });
  }
}

/** Sorts through S3, calls `disturb` when the first map task of the sort has ended, and checks every line. */
async function assertSorts(sc: SparkContext, target: string, disturb: () => unknown = () => {}) {
  let disturbed: unknown;
  const sorted = sc.textFile("s3://bucket/input", 12).sortBy((line) => line, true, 8);
  const stopListening = sc.addListener((event) => {
    if (event.type === "taskEnd" && event.metrics?.shuffleWriteBytes) disturbed ??= Promise.try(disturb);
  });
  await sorted.saveAsTextFile(`s3://bucket/${target}`);
  stopListening();
  assert.ok(disturbed);
  await disturbed;
  const lines = await sc.textFile(`s3://bucket/${target}`).collect();
  assert.equal(lines.length, ROWS);
  assert.equal(lines.findIndex((line, n) => line !== String(n).padStart(20, "0")), -1);
}

testInNamespaces(import.meta.url, "standalone on three hosts", async (t) => {
  await makeNetwork();
  using folder = new Folder();
  await using minio = await startMinio(folder, DRIVER);
  for (const [name, value] of Object.entries(minio.variables)) Deno.env.set(name, value);
  await (await connectS3()).call("PUT", "s3://bucket");

  await t.step("a script's modules and packages reach hosts that lack its files", async () => {
    await using hosts = new ThreeHosts(SCRIPT);
    hosts.startAll();
    const options = ["--master=standalone", "--num-executors=4", `--conf=cluster.joinFile=${hosts.joinFile}`];
    const { stdout, stderr } = await outcomeOf(hosts.spawn([...CLI, "submit", ...options, "job.ts", "!"]));
    assert.equal(stdout, scriptOutput(4), stderr);
    for (const { outcome } of hosts.all) assert.equal((await outcome).end, 0);
  });

  await t.step("so does a shuffle plugin", async () => {
    const source = Deno.readTextFileSync(join(ROOT, "examples/shared_memory_shuffle.ts"));
    const plugin = folder.write("plugin.ts", source.replace("../mod.ts", import.meta.resolve("../../mod.ts")));
    await using hosts = new ThreeHosts();
    await using sc = hosts.context({ shuffle: (await import(pathToFileURL(plugin).href)).sharedMemoryShuffle });
    assert.equal(await sc.range(0, 50_000, 1, 8).map((n) => [n % 999, n]).groupByKey(8).count(), 999);
    assert.equal((await sc.status()).stages.find(({ kind }) => kind === "shuffle-map")!.shuffleWriter, "shared-memory");
  });

  await using hosts = new ThreeHosts();
  await using sc = hosts.context({ heartbeatTimeout: 6000 });

  await t.step("the conformance cases that need no local files give Spark's answers", async () => {
    assert.deepEqual(await conformanceFailures(sc, ({ js }) => !js.includes("makeTempDir")), []);
  });

  await t.step("a local path that hosts can't see is an error, and a save there leaves nothing", async () => {
    await assert.rejects(sc.textFile(folder.write("local.txt", "a")).count(), /local\.txt.*need shared storage/);
    // Each host has a folder of this name too, but its own.
    const target = join(hosts.env.TMPDIR, "out");
    await assert.rejects(sc.range(0, 100).saveAsTextFile(target), /can't see that folder.*need shared storage/);
    assert.ok(!existsSync(target));
    const parts = sc.range(0, 16, 1, 16).flatMap(() => [...Deno.readDirSync(Deno.env.get("TMPDIR")!)]);
    assert.deepEqual(await parts.map(({ name }) => name).filter((name) => !name.startsWith("kindling-")).collect(), []);
    await sc.range(0, 100).saveAsTextFile("/run/shared");
    assert.equal(await sc.textFile("/run/shared").count(), 100);
  });

  await t.step("a sort through S3, with the driver's credentials", async () => {
    await sc.range(0, ROWS, 1, 6).map((n) => String(n * 7919 % ROWS).padStart(20, "0"))
      .saveAsTextFile("s3://bucket/input");
    await assertSorts(sc, "calm");
  });

  await t.step("a host with the wrong secret is given nothing", async () => {
    const before = (await sc.status()).executors.length;
    assert.match(await hosts.refusalOf({ secret: "0".repeat(64) }, onHost(2)), /^kindling: The driver refused/);
    assert.equal((await sc.status()).executors.length, before);
  });

  const ever = (await sc.status()).executors.length;
  const replicated = sc.range(0, 1000, 1, 8).persist(StorageLevel.MEMORY_AND_DISK_2);
  assert.equal(await replicated.sum(), 499_500);

  await t.step("the answer is exact when a host is cut off, and the host comes back", async () => {
    await assertSorts(sc, "cut", () => shell("ip link set cable0 nomaster"));
    await executorsReach(sc, 2, ever);
    assert.equal(await replicated.sum(), 499_500);
    await shell("ip link set cable0 master hub");
    await executorsReach(sc, 4, ever + 2);
  });

  await t.step("the answer is exact when a host is killed", async () => {
    await assertSorts(sc, "killed", () => hosts.all[1].process.kill("SIGKILL"));
    await executorsReach(sc, 3, ever + 2);
    const newcomers = (await sc.status()).executors.slice(ever);
    assert.ok(newcomers.every(({ completedTasks }) => completedTasks > 0), "the host that came back works again");
  });
});
