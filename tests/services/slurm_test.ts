// A real Slurm with two nodes of two CPUs each, which .ci/install_slurm provides.

import assert from "node:assert/strict";
import { SparkContext } from "../../mod.ts";
import { CARELESS_SCRIPT, CLI, executorsReach, SCRIPT, scriptOutput } from "../cluster_support.ts";
import { Folder } from "../folder_support.ts";
import { outcomeOf, Project } from "../script_support.ts";
import { daemon, patiently, run, shell, testInNamespaces } from "./namespaces.ts";

async function startSlurm(folder: Folder) {
  // Slurm looks names up with AI_ADDRCONFIG, for which 127.0.0.1 doesn't count as an address.
  await shell(`hostname localhost; ip address add 127.0.0.2/8 dev lo
    mkdir /run/munge; head -c 128 /dev/urandom >/run/munge/key; chmod 600 /run/munge/key`);
  const munge = ["--key-file=/run/munge/key", "--seed-file=/run/munge/seed", "--pid-file=/run/munge/pid"];
  daemon(folder.path("munged.log"), "munged", "--foreground", "--force", ...munge);
  const settings = `ClusterName=test
    SlurmctldHost=localhost
    SlurmUser=root
    StateSaveLocation=${folder.root}
    SlurmdSpoolDir=${folder.path("%n")}
    SlurmdPidFile=${folder.path("%n.pid")}
    SlurmdParameters=config_overrides
    ProctrackType=proctrack/linuxproc
    SelectType=select/cons_tres
    SelectTypeParameters=CR_CPU_Memory
    MpiDefault=none
    MailProg=/bin/true
    NodeName=n[1-2] NodeHostname=localhost Port=[7001-7002] CPUs=2 RealMemory=4000
    PartitionName=main Nodes=ALL Default=YES`;
  Deno.env.set("SLURM_CONF", folder.write("slurm.conf", settings));
  await patiently("munge", () => run("munge", "--no-input"));
  daemon(folder.path("slurmctld.log"), "slurmctld", "-D");
  for (const node of ["n1", "n2"]) daemon(folder.path(`${node}.log`), "slurmd", "-D", "-N", node);
  await patiently("idle nodes", async () => await run("sinfo", "-ho", "%D %t") === "2 idle\n");
}

const jobs = async (states = "pending,running") =>
  (await run("squeue", "-ho", "%i", `--states=${states}`)).split("\n").filter(Boolean);
const noJobsLeft = () => patiently("an empty queue", async () => await run("squeue", "-h") === "");

testInNamespaces(import.meta.url, "slurm", async (t) => {
  using folder = new Folder();
  await startSlurm(folder);
  using project = new Project(SCRIPT);

  await t.step("a script asks for its own jobs, which complete with it", async () => {
    const options = ["--master=slurm", "--num-executors=3", "--conf=cluster.cores=2"];
    assert.equal(await project.output([...CLI, "submit", ...options, "job.ts", "!"]), scriptOutput(3));
    await noJobsLeft();
    assert.equal((await jobs("completed")).length, 2);
  });

  await t.step("inside an allocation it fills every CPU, asks for nothing more, and needs no stop()", async () => {
    using project = new Project(CARELESS_SCRIPT);
    const allocation = ["--nodes=2", "--ntasks-per-node=2", "--mem-per-cpu=1500M"];
    const submit = [Deno.execPath(), ...CLI, "submit", "--master=slurm", "job.ts", "!"];
    assert.equal(
      (await outcomeOf(project.spawn([...allocation, ...submit], { program: "salloc" }))).stdout,
      scriptOutput(4),
    );
    await noJobsLeft();
    assert.equal((await jobs("all")).length, 3);
  });

  await t.step("a cancelled job is replaced, and the answer is exact", async () => {
    await using sc = new SparkContext({ master: "slurm", progress: false });
    const counts = sc.range(0, 10_000, 1, 4).map((n) => [n % 100, 1]).reduceByKey((a, b) => a + b).values();
    assert.equal(await counts.sum(), 10_000);
    await run("scancel", (await jobs())[0]);
    await executorsReach(sc, 2, 3);
    assert.equal(await counts.sum(), 10_000);
    await sc.stop();
    await noJobsLeft();
  });

  await t.step("Slurm's refusal is the job's error", async () => {
    await using sc = new SparkContext({ master: "slurm", cluster: { executors: 1, srunArgs: ["--partition=none"] } });
    await assert.rejects(sc.range(3).sum(), /No executor could be started: .*Invalid partition name/s);
  });

  await t.step("jobs that are still queued are cancelled when the driver is ended", async () => {
    const options = ["--master=slurm", '--conf=cluster.srunArgs=["--hold"]'];
    const driver = project.spawn([...CLI, "submit", ...options, "job.ts"]), outcome = outcomeOf(driver);
    await patiently("queued jobs", async () => (await jobs("pending")).length === 2);
    driver.kill("SIGTERM");
    await outcome;
    await noJobsLeft();
  });
});
