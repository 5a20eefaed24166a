import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { clearTimeout, setTimeout } from "node:timers";
import { KindlingError } from "../../core/errors.ts";
import { signalChild } from "../signal_child.ts";
import { type ClusterManager, denoArguments, executorArguments, type ManagerSetup } from "./manager.ts";

/** How long a host may take to leave before its job is cancelled. */
const LEAVE_MILLIS = 5000;
const KEPT_ERROR_CHARACTERS = 2000;
const FROM_SLURM = /^(srun|slurmstepd\S*): /;
const WAITING = /^srun: .*(queued and waiting|temporarily disabled|still disabled|not available)/;

interface Step {
  readonly srun: Deno.ChildProcess;
  readonly exited: Promise<void>;
}

/**
 * `slurm`: each host is the one task of its own `srun`, so that it can be replaced alone. Inside an allocation that
 * is a job step, and otherwise a job.
 */
export class Slurm implements ClusterManager {
  readonly advice = "`squeue --me --steps` and `squeue --me` show what Slurm is doing.";
  readonly #steps = new Map<string, Step>();

  constructor(private readonly setup: ManagerSetup) {}

  launch(hostId: string, slots: number): void {
    const srun = spawn(this.#arguments(hostId, slots));
    // Slurm passes this on to the task. Other users can read a command line, and accounting may keep the environment.
    const written = new Blob([this.setup.invitation]).stream().pipeTo(srun.stdin).catch(() => {});
    const exited = Promise.all([srun.status, this.#relay(hostId, srun.stderr), written]).then(([status, errors]) => {
      this.#steps.delete(hostId);
      const how = status.signal ? `was ended by ${status.signal}` : `exited with code ${status.code}`;
      this.setup.ended(hostId, `srun ${how}${errors && `: ${errors}`}`);
    });
    srun.unref();
    this.#steps.set(hostId, { srun, exited });
  }

  /** On SIGTERM `srun` cancels its job or step, whether that runs or is queued. */
  remove(hostId: string): void {
    signalChild(this.#steps.get(hostId)?.srun, "SIGTERM");
  }

  async stop(joined: ReadonlySet<string>): Promise<void> {
    // The others leave by themselves, so that they remove their files and Slurm records them as completed.
    for (const hostId of this.#steps.keys()) if (!joined.has(hostId)) this.remove(hostId);
    for (const { srun } of this.#steps.values()) srun.ref();
    const timer = setTimeout(() => this.#steps.forEach((_, hostId) => this.remove(hostId)), LEAVE_MILLIS);
    await Promise.all(this.#steps.values().map(({ exited }) => exited));
    clearTimeout(timer);
  }

  #arguments(hostId: string, slots: number): string[] {
    const { appName, options: { cli, memoryOf, srunArgs = [], command } } = this.setup;
    // A step would otherwise claim all of its job's CPUs and memory on the node, and keep the next one waiting.
    const share = Deno.env.has("SLURM_JOB_ID")
      ? ["--exact", "--mem=0"]
      : srunArgs.some((arg) => /^--mem(-per-[cg]pu)?(=|$)/.test(arg))
      ? []
      : [`--mem=${Math.ceil(memoryOf(slots) / 2 ** 20)}M`];
    return [
      `--job-name=${appName}`,
      "--nodes=1",
      "--ntasks=1",
      "--ntasks-per-node=1",
      `--cpus-per-task=${slots}`,
      "--input=all",
      ...share,
      ...srunArgs,
      ...command ?? [Deno.execPath(), ...denoArguments(cli)],
      ...executorArguments("-", hostId, slots),
    ];
  }

  /** Passes on what the task writes to stderr, and gives the end of that and of Slurm's own lines. */
  async #relay(hostId: string, stderr: ReadableStream<Uint8Array<ArrayBuffer>>): Promise<string> {
    let last = "";
    for await (const line of createInterface({ input: Readable.from(stderr) })) {
      if (WAITING.test(line)) this.setup.delayed(hostId, line.replace(/job \d+/i, "its job"));
      else last = `${last}\n${line}`.slice(-KEPT_ERROR_CHARACTERS);
      if (!FROM_SLURM.test(line)) console.error(line);
    }
    return last.trim();
  }
}

function spawn(args: string[]): Deno.ChildProcess {
  try {
    return new Deno.Command("srun", { args, stdin: "piped", stdout: "inherit", stderr: "piped" }).spawn();
  } catch (cause) {
    if (!(cause instanceof Deno.errors.NotFound)) throw cause;
    throw new KindlingError("srun is not on the PATH. Run the driver on a login node, or under sbatch.", { cause });
  }
}
