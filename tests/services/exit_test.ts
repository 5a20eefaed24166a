// However a script ends, it does end, and it leaves no process and no temporary file.

import assert from "node:assert/strict";
import { IMPORT, Project } from "../script_support.ts";

const SET_UP = `${IMPORT}
  const sc = new SparkContext({ executorMemory: "256k", ui: { port: 0 } });
  const groups = sc.range(0, 20_000, 1, 4).map((n) => [n, "text " + n]).groupByKey(4);`;

/** Starts a save whose last task never ends, and waits until there are shuffle files and finished parts. */
const SAVING = `
  const partSaved = new Promise((resolve) => {
    let tasks = 0;
    sc.addListener((event) => event.type === "taskEnd" && ++tasks === 7 && resolve());
  });
  const saved = groups.map((group) => {
    while (TaskContext.get().partitionId === 3);
    return group;
  }).saveAsTextFile("out");
  await partSaved;`;

const ENDINGS: [name: string, body: string, end: unknown][] = [
  ["no job at all", "", 0],
  ["stop()", "await groups.count(); await sc.stop();", 0],
  ["no stop()", "await groups.cache().count();", 0],
  ["stop() in mid-job", `${SAVING} saved.catch(() => {}); await sc.stop();`, 0],
  ["a loop left part-way", "await groups[Symbol.asyncIterator]().next();", 0],
  ["a timer that a task left", "await groups.foreachPartition(() => void setInterval(() => {}, 1000));", 0],
  ["a job's error that nobody catches", `await groups.foreach(() => { throw new Error("boom"); });`, 1],
  ["an uncaught error in mid-job", `${SAVING} setTimeout(() => { throw new Error("boom"); });`, 1],
  ["Deno.exit in mid-job", `${SAVING} Deno.exit(3);`, 3],
  // A terminal signals the whole process group.
  ["Ctrl-C at the start", `Deno.kill(-Deno.pid, "SIGINT"); await groups.count();`, "SIGINT"],
  ["Ctrl-C in mid-job", `${SAVING} Deno.kill(-Deno.pid, "SIGINT");`, "SIGINT"],
  ["SIGTERM in mid-job", `${SAVING} Deno.kill(-Deno.pid, "SIGTERM");`, "SIGTERM"],
];

for (const master of ["local[2]", "local-cluster[2]"]) {
  for (const [name, body, end] of ENDINGS) {
    Deno.test(`${master}: a script ends and leaves nothing after ${name}`, async () => {
      using project = new Project({ "job.js": SET_UP + body });
      project.env.KINDLING_MASTER = master;
      const outcome = await project.run(["run", "-A", "job.js"]);
      assert.equal(outcome.end, end, outcome.stderr);
      if (end === 1) assert.match(outcome.stderr, /boom/);
      else assert.doesNotMatch(outcome.stderr, /error/i);
      assert.deepEqual([...Deno.readDirSync(project.root)].map(({ name }) => name).sort(), ["job.js", "tmp"]);
    });
  }

  Deno.test(`${master}: a hang-up leaves nothing, and does not end a script under nohup`, async () => {
    const hangUp = `Deno.kill(-Deno.pid, "SIGHUP");`;
    using project = new Project({
      "job.js": SET_UP + SAVING + hangUp,
      "detached.js": `${SET_UP} await groups.count(); ${hangUp} console.log(await groups.keys().max());`,
    });
    Object.assign(project.env, { KINDLING_MASTER: master, DENO: Deno.execPath() });
    // `script` gives its command a terminal, and `cat` waits for executor processes, which outlast their driver.
    const command = `trap : HUP; { setsid "$DENO" run -A job.js 3>&1 >&2; echo "ended $?"; } | cat`;
    assert.match(await project.output(["-qec", command, "/dev/null"], { program: "script" }), /ended 129/);
    assert.equal(await project.output([Deno.execPath(), "run", "-A", "detached.js"], { program: "nohup" }), "19999\n");
  });
}
