import { Host, type HostSetup } from "./host.ts";
import type { Cluster, Launcher } from "./launcher.ts";

/** `local[N]`: the driver's process is the only host, and its executors are threads. */
export class ThreadLauncher implements Launcher {
  readonly disposableHosts = false;
  readonly #host: Host;
  #cluster!: Cluster;

  constructor(readonly executors: number, private readonly setup: HostSetup) {
    this.#host = new Host(setup, (message) => this.#cluster.received(setup.hostId, message));
  }

  start(cluster: Cluster): void {
    this.#cluster = cluster;
    const info = { hostId: this.setup.hostId, pid: Deno.pid, slots: this.executors };
    cluster.hostJoined(info, { send: (message) => this.#host.receive(message), close: () => {} });
  }

  launchHost(): boolean {
    return false;
  }

  removeHost(): void {}

  stop(): Promise<void> {
    return this.#host.stop();
  }
}
