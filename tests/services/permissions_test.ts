// The permissions that docs/cli.md gives for each use are enough, and a missing one is named.

import assert from "node:assert/strict";
import { IMPORT, Project, ROOT } from "../script_support.ts";

const THREADS = ["--allow-read", "--allow-write", "--allow-sys"];
const PROCESSES = ["--allow-net=127.0.0.1", "--allow-run"];

const JOB = `${IMPORT}
  await using sc = new SparkContext({ master: Deno.args[0] });
  const least = 2;
  await sc.textFile("words.txt", 2).filter((word) => word.length >= least).map((word) => [word, 1])
    .reduceByKey((a, b) => a + b).saveAsJsonLines("out", { overwrite: true });
  console.log((await sc.jsonLines("out").collect()).sort().join(" "));`;
const FILES = { "job.js": JOB, "words.txt": "to\nbe\nto\na\n" };
const ANSWER = "be,1 to,2\n";

const run = (flags: string[], ...words: string[]) => ["run", "--no-prompt", ...flags, "job.js", ...words];

for (const [master, more] of [["local[2]", []], ["local-cluster[2]", PROCESSES]] as const) {
  const flags = [...THREADS, ...more];

  Deno.test(`${master} needs ${flags.join(" ")}, and names each when it is missing`, async () => {
    using project = new Project(FILES);
    assert.equal(await project.output(run(flags, master)), ANSWER);
    for (const missing of flags) {
      const { end, stderr } = await project.run(run(flags.filter((flag) => flag !== missing), master));
      assert.equal(end, 1, missing);
      assert(stderr.split("\n")[0].includes(missing.split("=")[0]), `${missing}: ${stderr}`);
    }
  });

  Deno.test(`${master} works with lists of paths, and names a file that is outside them or missing`, async () => {
    using project = new Project(FILES), other = new Project({ "secret.txt": "" });
    const lists = [`--allow-read=.,${ROOT}`, "--allow-write=.", "--allow-sys", ...more];
    assert.equal(await project.output(run(lists, master)), ANSWER);
    const reader = `${IMPORT} await new SparkContext({ master: Deno.args[0] }).textFile(Deno.args[1]).count();`;
    Deno.writeTextFileSync(project.path("job.js"), reader);
    assert.match(
      (await project.run(run(lists, master, other.path("secret.txt")))).stderr,
      /secret.txt.*--allow-read/,
    );
    assert.match((await project.run(run(lists, master, "absent.txt"))).stderr, /^error.*absent.txt/);
  });
}

Deno.test("a task in another process has no permission that the script lacks", async () => {
  using project = new Project({
    "job.js": `${IMPORT}
      const asked = [
        ...["read", "write", "net", "env", "run", "ffi", "import"].map((name) => ({ name })),
        { name: "read", path: "private" }, { name: "write", path: "private" }, { name: "write", path: "public" },
        { name: "net", host: "127.0.0.1" }, { name: "net", host: "example.test" }, { name: "env", variable: "HOME" },
      ];
      const granted = () => asked.filter((descriptor) => Deno.permissions.querySync(descriptor).state === "granted");
      const inTask = await new SparkContext({ master: "local-cluster[1]" }).range(1).map(granted).first();
      console.log(JSON.stringify([granted(), inTask].map((all) => all.map((one) => Object.values(one).join(" ")))));`,
  });
  const states = async (...flags: string[]): Promise<string[][]> => JSON.parse(await project.output(run(flags)));

  for (const flags of [["-A"], [...THREADS, ...PROCESSES], ["-RS", "-W=.", `--allow-run=${Deno.execPath()}`, "-N"]]) {
    const [inScript, inTask] = await states(...flags);
    assert.deepEqual(inTask, inScript, flags.join(" "));
  }
  const [inScript, inTask] = await states("-A", "--deny-write=private", "--deny-net=example.test", "--deny-env=HOME");
  assert.deepEqual(inTask.filter((permission) => !inScript.includes(permission)), []);
  assert(inTask.includes("read private") && inTask.includes("net 127.0.0.1"));
});

Deno.test("the status pages need their address, and the environment's options need --allow-env", async () => {
  using project = new Project({
    "job.js": `${IMPORT} await using sc = new SparkContext({ ui: { port: 0 } });
      console.log(await sc.range(3).count(), sc.appName, (await fetch(await sc.uiUrl)).status);`,
  });
  project.env.KINDLING_APP_NAME = "outside";
  assert.match((await project.run(run(THREADS))).stderr, /--allow-net/);
  const serving = [...THREADS, "--allow-net=127.0.0.1"];
  assert.equal(await project.output(run(serving)), "3 job.js 200\n");
  assert.equal(await project.output(run([...serving, "--allow-env=KINDLING_*"])), "3 outside 200\n");
});
