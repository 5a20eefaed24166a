import assert from "node:assert/strict";
import { join } from "node:path";
import { parseCommand, UsageError } from "../cli/arguments.ts";
import { OPTION_FLAGS, variablesOf } from "../cli/conf.ts";
import { IMPORT, outcomeOf, Project, ROOT } from "./script_support.ts";

const CLI = join(ROOT, "cli.ts");
const kindling = (...args: string[]) => ["run", "-A", CLI, ...args];
const variables = (line: string) => variablesOf(parseCommand(line.split(" "), OPTION_FLAGS).flags);

Deno.test("Spark's keys and flags become options, in Spark's units", () => {
  const cases: [string, Record<string, string>][] = [
    ["--conf spark.default.parallelism=10", { KINDLING_DEFAULT_PARALLELISM: "10" }],
    ["--conf=spark.app.name=a=b", { KINDLING_APP_NAME: "a=b" }],
    ["--conf spark.executor.memory=512", { KINDLING_EXECUTOR_MEMORY: "512m" }],
    ["--executor-memory 2g", { KINDLING_EXECUTOR_MEMORY: "2g" }],
    ["--conf spark.shuffle.manager=tungsten-sort", { KINDLING_SHUFFLE: "sort" }],
    ["--conf spark.shuffle.compress=true", { KINDLING_SHUFFLE_COMPRESSION: "zstd" }],
    ["--conf spark.network.timeout=120", { KINDLING_HEARTBEAT_TIMEOUT: "120000" }],
    ["--conf spark.locality.wait=3s", { KINDLING_LOCALITY_WAIT: "3000" }],
    ["--conf spark.ui.port=4050 --ui", { KINDLING_UI: `{"port":4050}` }],
    ["--conf spark.ui.enabled=false --conf spark.ui.port=4050", { KINDLING_UI: "false" }],
    ["--num-executors 3", { KINDLING_CLUSTER: `{"executors":3}` }],
    ["--num-executors 3 --executor-cores 4", { KINDLING_CLUSTER: `{"executors":12,"cores":4}` }],
    ["--conf spark.kubernetes.namespace=2025", { KINDLING_CLUSTER: `{"namespace":"2025"}` }],
    [`--conf cluster.srunArgs=["-p","a"]`, { KINDLING_CLUSTER: `{"srunArgs":["-p","a"]}` }],
    ["--no-progress --speculation", { KINDLING_PROGRESS: "false", KINDLING_SPECULATION: "true" }],
    ["--master local[3] --conf spark.master=local[5]", { KINDLING_MASTER: "local[3]" }],
  ];
  for (const [line, expected] of cases) assert.deepEqual(variables(line), expected, line);
});

Deno.test("a properties file is the weakest source", () => {
  const conf = "# comment\r\nspark.master   local[5]\r\n\r\nspark.app.name = my job\nspark.task.maxFailures=7\n";
  using project = new Project({ conf });
  assert.deepEqual(variables(`--conf spark.master=local[2] --properties-file ${project.path("conf")}`), {
    KINDLING_MASTER: "local[2]",
    KINDLING_APP_NAME: "my job",
    KINDLING_MAX_TASK_FAILURES: "7",
  });
});

Deno.test("a wrong flag, key or value is named", () => {
  const cases: [string, RegExp][] = [
    ["--conf spark.defualt.parallelism=2", /Unknown key "spark.defualt.parallelism".*spark.default.parallelism/],
    ["--conf constructor=1", /Unknown key "constructor"/],
    ["--conf spark.master", /--conf needs KEY=VALUE/],
    ["--conf spark.default.parallelism=many", /spark.default.parallelism.*many/],
    ["--conf spark.locality.wait=soon", /spark.locality.wait.*soon/],
    ["--conf ui.prot=1", /prot/],
    ["--shuffle quick", /--shuffle must be one of hash, .*quick/],
    ["--mastr local", /Unknown flag --mastr/],
    ["--constructor local", /Unknown flag --constructor/],
    ["--master --ui", /--master needs a value/],
    ["--properties-file no-such.conf", /no-such.conf/],
  ];
  for (const [line, message] of cases) {
    assert.throws(() => variables(line), (error) => error instanceof UsageError && message.test(error.message), line);
  }
});

Deno.test("--help lists the commands, and misuse exits with 2", async () => {
  using project = new Project();
  assert.match(await project.output(kindling("--help")), /submit[^]*compare[^]*executor/);
  for (const [args, message] of [[["sumbit"], /"sumbit"/], [["submit", "--ui"], /Name the script/]] as const) {
    const { end, stderr } = await project.run(kindling(...args));
    assert.equal(end, 2);
    assert.match(stderr, message);
  }
});

Deno.test("submit runs an unchanged script with its own arguments, input and exit code", async () => {
  using project = new Project({
    "job.ts": `${IMPORT} await using sc = new SparkContext({ appName: "in code" });
      const partitions = await sc.range(100).getNumPartitions(), input = await new Response(Deno.stdin.readable).text();
      console.log(JSON.stringify([sc.master, sc.appName, partitions, Deno.args, import.meta.main, input]));
      Deno.exitCode = 5;`,
  });
  const options = "--master local --name outside --conf spark.default.parallelism=10 --conf spark.serializer=Kryo";
  const args = ["--help", "a b", "$HOME", "--master", "x"];
  const outcome = await project.run(kindling("submit", ...options.split(" "), "job.ts", ...args), { input: "typed" });
  assert.deepEqual(JSON.parse(outcome.stdout), ["local[1]", "in code", 10, args, true, "typed"]);
  assert.deepEqual([outcome.end, outcome.stderr], [5, "kindling: spark.serializer has no effect here.\n"]);
});

Deno.test("a submitted script has the command's permissions, or those of --deno", async () => {
  using project = new Project({
    "job.js":
      `console.log(["read", "write", "net"].filter((name) => Deno.permissions.querySync({ name }).state === "granted")
      .join(), Deno.env.get("KINDLING_MASTER"));`,
  });
  const submit = [CLI, "submit", "--master", "local"];
  assert.equal(await project.output(["run", "-R", "--allow-run", ...submit, "job.js"]), "read local\n");
  for (const flag of ["-W", "-WE"]) {
    assert.equal(await project.output(["run", "-A", ...submit, "--deno", flag, "job.js"]), "write local\n");
  }
  assert.match((await project.run(["run", "-R", ...submit, "job.js"])).stderr, /^kindling: .*--allow-run/);
});

Deno.test("a signal to submit ends the script, which cleans up", async () => {
  using project = new Project({
    "job.ts": `${IMPORT} await new SparkContext({ master: "local" }).range(1).foreach(() => {
      console.log("running");
      return new Promise((resolve) => setTimeout(resolve, 600_000));
    });`,
  });
  const child = project.spawn(kindling("submit", "job.ts")), reader = child.stdout.getReader();
  await reader.read();
  child.kill("SIGTERM");
  while (!(await reader.read()).done);
  await child.stderr.cancel();
  assert.equal((await child.status).code, 128 + 15);
  project.assertClean();
});

Deno.test("compare runs an unchanged script under built-in managers and plugins, each with the same input", async () => {
  using project = new Project({
    "job.ts": `${IMPORT} await using sc = new SparkContext({ shuffle: "sort" });
      const words = (await new Response(Deno.stdin.readable).text()).split(" ");
      const counts = await sc.parallelize([...words, ...words], 2).map((word) => [word.length, 0.1]).partitionBy(3).collect();
      if (counts.length !== 6) throw new Error("no input");
      console.log(0.3 + Math.random() * 1e-13);
      if ((await sc.status()).stages.some((stage) => stage.shuffleWriter === "bypass")) console.log("differs");`,
  });
  const managers = ["--shuffle", "hash,bypass", "--shuffle", join(ROOT, "examples/shared_memory_shuffle.ts")];
  const args = kindling("compare", ...managers, ..."--master local --runs 1 --warmups 0 --json job.ts".split(" "));
  const { stdout, stderr } = await project.run(args, { input: "a bb ccc" });
  assert.deepEqual(JSON.parse(stdout).map((row) => [row.shuffle, row.shuffleFiles, row.sameResult, row.millis > 0]), [
    ["hash", 6, true, true],
    ["bypass", 4, false, true],
    ["shared_memory_shuffle.ts", 0, true, true],
  ]);
  assert.match(stderr, /own choice of shuffle manager was overridden/);
});

Deno.test("compare says why a script can't be compared", async () => {
  using project = new Project({ "fails.js": `throw new Error("boom")`, "idle.js": "" });
  const [failed, idle] = await Promise.all(
    ["fails.js", "idle.js"].map((script) => outcomeOf(project.spawn(kindling("compare", script)))),
  );
  assert.match(failed.stderr, /fails.js exited with code 1 under hash:[^]*boom/);
  assert.match(idle.stderr, /idle.js ran no Kindling job/);
  assert.deepEqual([failed.end, idle.end], [1, 1]);
});
