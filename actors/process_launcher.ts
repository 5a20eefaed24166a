import { join } from "node:path";
import { clearInterval, setInterval } from "node:timers";
import { KindlingError } from "../core/errors.ts";
import type { DriverConfig } from "./config.ts";
import { type DenoCommand, denoCommand, TICKET_VARIABLE } from "./deno_command.ts";
import type { ChildTicket } from "./host_process.ts";
import type { Cluster, Launcher } from "./launcher.ts";
import type { Address } from "./protocol.ts";
import { removeTree } from "./scratch.ts";
import { signalChild } from "./signal_child.ts";
import { messageOf } from "./thrown.ts";

const LOOPBACK = "127.0.0.1";
/** How long a child may take to join. The first start may have to download modules. */
const JOIN_MILLIS = 120_000;

interface Child {
  readonly process: Deno.ChildProcess;
  readonly exited: Promise<void>;
  /** Until it joins: the timer that gives up on it. */
  joining?: ReturnType<typeof setInterval>;
}

/** `local-cluster[N]`: each host is a child process with one executor, and they talk over loopback. */
export class ProcessLauncher implements Launcher {
  readonly executors: number;
  readonly disposableHosts = true;
  readonly #children = new Map<string, Child>();
  readonly #command: DenoCommand;
  readonly #workingDirectory = Deno.cwd();
  #cluster!: Cluster;
  #listening: Promise<void> | undefined;
  #server: { readonly address: Address; close(): Promise<void> } | undefined;
  #secret = "";
  #nextHost = 0;
  #stopped = false;

  constructor(private readonly config: DriverConfig, private readonly directory: string) {
    const missing = [
      Deno.permissions.requestSync({ name: "net", host: LOOPBACK }).state !== "granted" && "--allow-net",
      Deno.permissions.requestSync({ name: "run", command: Deno.execPath() }).state !== "granted" && "--allow-run",
    ].filter(Boolean);
    if (missing.length > 0) {
      throw new KindlingError(
        `local-cluster starts processes and talks to them. Run with ${missing.join(" ")}, or -A.`,
      );
    }
    this.executors = config.master.executors;
    this.#command = denoCommand(config.entries.process, [directory, `http://${LOOPBACK}`]);
  }

  start(cluster: Cluster): void {
    this.#cluster = cluster;
    this.#listening = this.#listen();
    for (let count = 0; count < this.executors; count++) this.launchHost();
  }

  launchHost(): boolean {
    this.#listening!.then(() => this.#spawn()).catch((error) => this.#cluster.launchFailed(messageOf(error)));
    return true;
  }

  removeHost(hostId: string): void {
    signalChild(this.#children.get(hostId)?.process, "SIGKILL");
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    const children = [...this.#children];
    for (const [hostId] of children) this.removeHost(hostId);
    await this.#listening?.catch(() => {});
    await Promise.all([this.#server?.close(), ...children.map(([, child]) => child.exited)]);
  }

  async #listen(): Promise<void> {
    const [{ listenForHosts }, { newSecret, tcpNetwork }] = await Promise.all([
      import("./host_server.ts"),
      import("./network.ts"),
    ]);
    if (this.#stopped) return;
    const { settings, heapLimits, heartbeatTimeoutMillis } = this.config;
    this.#secret = newSecret();
    this.#server = await listenForHosts(
      tcpNetwork(LOOPBACK),
      this.#secret,
      { settings, heapLimits, heartbeatTimeoutMillis },
      {
        ...this.#cluster,
        hostJoined: (info, link) => {
          const child = this.#children.get(info.hostId);
          if (!child) return link.close();
          clearInterval(child.joining);
          child.joining = undefined;
          this.#cluster.hostJoined(info, link);
        },
      },
    );
  }

  #spawn(): void {
    if (this.#stopped) return;
    const hostId = `host-${this.#nextHost++}`;
    const ticket: ChildTicket = {
      driver: this.#server!.address,
      secret: this.#secret,
      hostId,
      slots: 1,
      localDir: join(this.directory, hostId),
      workingDirectory: this.#workingDirectory,
      driverDirectory: this.directory,
    };
    const { source, ...command } = this.#command, env = { [TICKET_VARIABLE]: JSON.stringify(ticket) };
    const options = { ...command, env, stdin: "piped", stdout: "inherit", stderr: "inherit" } as const;
    const process = new Deno.Command(Deno.execPath(), options).spawn();
    process.unref();
    const written = new Blob([source]).stream().pipeTo(process.stdin).catch(() => {});
    const exited = Promise.all([process.status, written]).then(([{ code, signal }]) => {
      const { joining } = this.#children.get(hostId)!;
      this.#children.delete(hostId);
      clearInterval(joining);
      removeTree(ticket.localDir!);
      const reason = `its process ${signal ? `was ended by ${signal}` : `exited with code ${code}`}`;
      if (joining === undefined) this.#cluster.hostLost(hostId, reason);
      else this.#cluster.launchFailed(reason);
    });
    // Counted in steps, so that a script which blocks this thread doesn't use up the child's time.
    let steps = 0;
    const joining = setInterval(() => ++steps === 10 && this.removeHost(hostId), JOIN_MILLIS / 10).unref();
    this.#children.set(hostId, { process, exited, joining });
  }
}
