import { clearInterval, setInterval } from "node:timers";
import type { DriverConfig } from "../config.ts";
import type { Cluster, HostInfo, HostLink, Launcher } from "../launcher.ts";
import { messageOf } from "../thrown.ts";
import type { ClusterManager } from "./manager.ts";
import type { ClusterKind } from "./options.ts";
import type { Reception } from "./reception.ts";

/** Waiting is counted in ticks, so that a script which blocks this thread doesn't use up a host's time. */
const TICK_MILLIS = 250;
const ADVISE_AFTER_MILLIS = 5000;

/** A host that was launched and has yet to join. */
interface Expected {
  readonly slots: number;
  waited: number;
  delay?: string;
}

/** `standalone`, `k8s` and `slurm`: hosts join over TLS, and a {@link ClusterManager} may start them. */
export class ClusterLauncher implements Launcher {
  readonly executors: number;
  readonly disposableHosts: boolean;
  readonly #appId = `kindling-${crypto.randomUUID().slice(-12)}`;
  readonly #expected = new Map<string, Expected>();
  /** The slots of each host that has joined. */
  readonly #joined = new Map<string, number>();
  readonly #said = new Set<string>();
  #cluster!: Cluster;
  #opening: Promise<void> | undefined;
  #reception: Reception | undefined;
  #manager: ClusterManager | undefined;
  #ticker: ReturnType<typeof setInterval> | undefined;
  /** How many executors a job needs in order to run: at first all of them, later any. */
  #needed: number;
  #waited = 0;
  #nextHost = 0;
  #stopped = false;

  constructor(private readonly kind: ClusterKind, private readonly config: DriverConfig) {
    this.#needed = this.executors = config.master.executors;
    this.disposableHosts = kind !== "standalone";
  }

  start(cluster: Cluster): void {
    this.#cluster = cluster;
    this.#opening = this.#open().catch((error) => {
      cluster.launchFailed(messageOf(error), { slots: this.executors, final: true });
    });
  }

  launchHost(): boolean {
    const manager = this.#manager;
    if (!manager?.launch) return false;
    const hostId = `${this.#appId}-${this.#nextHost++}`;
    const slots = Math.min(this.config.cluster!.cores, this.#unassigned());
    this.#expected.set(hostId, { slots, waited: 0 });
    Promise.try(() => manager.launch!(hostId, slots)).catch((error) => this.#ended(hostId, messageOf(error)));
    return true;
  }

  removeHost(hostId: string): void {
    this.#joined.delete(hostId);
    this.#expected.delete(hostId);
    this.#manager?.remove?.(hostId);
  }

  async stop(): Promise<void> {
    if (this.#stopped) return;
    this.#stopped = true;
    clearInterval(this.#ticker);
    if (!this.#manager) await this.#opening;
    await Promise.all([this.#reception?.close(), this.#manager?.stop(new Set(this.#joined.keys()))]);
  }

  async #open(): Promise<void> {
    // Not a literal, or Deno would read these modules before every script starts.
    const { MANAGERS, openReception }: typeof import("./managers.ts") = await import(
      import.meta.resolve("./managers.ts")
    );
    this.#reception = await openReception(this.config, {
      ...this.#cluster,
      hostJoined: (info, link) => this.#admit(info, link),
    });
    if (this.#stopped) return;
    this.#manager = await MANAGERS[this.kind]({
      appName: this.config.appName,
      appId: this.#appId,
      options: this.config.cluster!,
      invitation: this.#reception.invitation,
      ended: (hostId, reason) => this.#ended(hostId, reason),
      delayed: (hostId, reason) => {
        const host = this.#expected.get(hostId);
        if (host) this.#say(`An executor is waiting: ${host.delay = reason}`);
      },
    });
    if (this.#stopped) return;
    this.#ticker = setInterval(() => this.#tick(), TICK_MILLIS).unref();
    while (this.#unassigned() > 0 && this.launchHost());
  }

  #admit(info: HostInfo, link: HostLink): void {
    // A launched host that was given up has been replaced already.
    if (this.disposableHosts && !this.#expected.delete(info.hostId)) return link.close();
    if (this.#joined.has(info.hostId)) return link.close();
    this.#joined.set(info.hostId, info.slots);
    this.#cluster.hostJoined(info, link);
  }

  #ended(hostId: string, reason: string, final = false): void {
    if (this.#stopped) return;
    const host = this.#expected.get(hostId);
    if (!host) return this.#cluster.hostLost(hostId, reason);
    this.removeHost(hostId);
    this.#say(`An executor could not start: ${reason}`);
    this.#cluster.launchFailed(reason, { slots: host.slots, final });
  }

  #tick(): void {
    const { startTimeout = Infinity } = this.config.cluster!;
    const late = `within ${startTimeout} ms (cluster.startTimeout)`;
    for (const [hostId, host] of this.#expected) {
      if ((host.waited += TICK_MILLIS) < startTimeout) continue;
      this.#ended(hostId, `it did not join ${late}${host.delay ? `: ${host.delay}` : ""}`, true);
    }
    const present = sum(this.#joined.values()), { advice } = this.#manager!;
    if (present >= this.#needed || (this.disposableHosts && this.#expected.size === 0)) {
      [this.#needed, this.#waited] = [1, 0];
    } else if ((this.#waited += TICK_MILLIS) >= startTimeout && !this.disposableHosts) {
      if (this.#waited >= startTimeout + TICK_MILLIS) return;
      this.#needed = 1;
      this.#cluster.launchFailed(`none joined ${late}. ${advice}`, { slots: this.executors - present, final: true });
    } else if (this.#waited === ADVISE_AFTER_MILLIS) {
      console.error(`kindling: Waiting for executors; ${present} of ${this.executors} are here. ${advice}`);
    }
  }

  /** The executors that no host has been asked to run. */
  #unassigned(): number {
    return this.executors - sum(this.#joined.values()) - sum(this.#expected.values().map(({ slots }) => slots));
  }

  /** Many hosts tend to have the same trouble, which is told once. */
  #say(message: string): void {
    const trouble = message.replaceAll(new RegExp(`${this.#appId}-\\d+`, "g"), "");
    if (!this.#said.has(trouble)) console.error(`kindling: ${message}`);
    this.#said.add(trouble);
  }
}

function sum(numbers: Iterable<number>): number {
  return [...numbers].reduce((total, number) => total + number, 0);
}
