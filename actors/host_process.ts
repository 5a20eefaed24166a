/**
 * The main thread of an executor process.
 * @module
 */
import { existsSync } from "node:fs";
import { clearInterval, setInterval } from "node:timers";
import { setTimeout as sleep } from "node:timers/promises";
import { onExit } from "../core/exit_hooks.ts";
import { Connection, type Socket } from "./connection.ts";
import { TICKET_VARIABLE } from "./deno_command.ts";
import { Host, type HostSetup } from "./host.ts";
import type { Welcome } from "./host_server.ts";
import type { HostInfo } from "./launcher.ts";
import { type Network, proveSecret, Server, tcpNetwork } from "./network.ts";
import { PeerClient, type PeerRequest, servePeer } from "./peers.ts";
import type { Batch } from "./pieces.ts";
import type { Address, FromHost, ToHost } from "./protocol.ts";
import { removeIfAbandoned, Scratch } from "./scratch.ts";
import { captureThrown } from "./thrown.ts";

const HEARTBEATS_PER_TIMEOUT = 8;

/** What a host needs to join a driver. */
export interface Ticket {
  readonly secret: string;
  readonly hostId: string;
  /** How many executors to run. */
  readonly slots: number;
  /** The parent of the host's folder; the system's temporary folder if undefined. */
  readonly localDir: string | undefined;
}

/** What the driver tells a child process. */
export interface ChildTicket extends Ticket {
  readonly driver: Address;
  readonly workingDirectory: string;
  readonly driverDirectory: string;
}

/** The code that a host runs. */
export interface HostCode extends Pick<HostSetup, "createHost" | "threadEntry"> {
  /** Prepares this process for what the driver asks, and fits that to this machine. */
  adapt?(welcome: Welcome): Welcome;
}

/** Runs a `local-cluster` host in this process, and exits when its driver lets go or dies. */
export async function runChildHost(code: HostCode): Promise<never> {
  // Ctrl-C reaches the whole process group, but what it means is for the driver to decide.
  Deno.addSignalListener("SIGINT", () => {});
  const ticket: ChildTicket = JSON.parse(Deno.env.get(TICKET_VARIABLE)!);
  Deno.env.delete(TICKET_VARIABLE);
  Deno.chdir(ticket.workingDirectory);
  const network = tcpNetwork(ticket.driver.hostname);
  const serving = network.connect(ticket.driver).then((socket) => serveDriver(ticket, socket, network, code));
  const [end] = await Promise.allSettled([serving]);
  // A driver that was killed could not remove its own folder. Its lock may outlast its socket by a moment.
  await sleep(50);
  removeIfAbandoned(ticket.driverDirectory);
  if (end.status === "rejected" && existsSync(ticket.driverDirectory)) throw end.reason;
  Deno.exit();
}

/** Runs executors for the driver at the other end of `socket` until the connection ends, and removes their files. */
export async function serveDriver(ticket: Ticket, socket: Socket, network: Network, code: HostCode): Promise<void> {
  const { hostId, secret, slots } = ticket;
  using cleanUp = new DisposableStack();
  const connection = new Connection<Welcome | ToHost, HostInfo | FromHost>(socket);
  cleanUp.defer(() => void connection.close());
  await proveSecret(connection, secret);
  const welcome = await connection.receive() as Welcome;
  const { settings, heapLimits, heartbeatTimeoutMillis } = code.adapt?.(welcome) ?? welcome;

  const scratch = new Scratch(ticket.localDir);
  cleanUp.defer(onExit(() => scratch.remove()));
  cleanUp.defer(() => scratch.remove());
  scratch.sweep();
  // Longer than the driver waits, so that a hung host is found lost before reads from it are blamed on a stage.
  const timeoutMillis = 2 * heartbeatTimeoutMillis;
  const peers = new PeerClient({ network, secret, timeoutMillis, locate: (id) => host.locate(id) });
  cleanUp.defer(() => peers.close());
  const send = (message: HostInfo | FromHost): void => void connection.send(message);
  const host: Host = new Host({ ...code, hostId, directory: scratch.path, settings, heapLimits, peers }, (message) => {
    sendReport(send, message);
  });
  cleanUp.defer(() => void host.stop());
  const server = await Server.start<PeerRequest, Batch>(network, secret, (peer) => {
    return servePeer(peer, (sources) => host.serve(sources));
  });
  cleanUp.defer(() => void server.close());

  send({ hostId, pid: Deno.pid, slots, address: server.address });
  const heartbeats = setInterval(() => send({ type: "heartbeat" }), heartbeatTimeoutMillis / HEARTBEATS_PER_TIMEOUT);
  cleanUp.defer(() => clearInterval(heartbeats));
  while (true) {
    const message = await connection.receive().catch(() => undefined);
    if (!message) break;
    host.receive(message as ToHost);
  }
}

/** A result that can cross threads but not processes, such as shared memory, fails its task and not the host. */
function sendReport(send: (message: FromHost) => void, message: FromHost): void {
  try {
    send(message);
  } catch (error) {
    if (message.type !== "taskEnded") throw error;
    send({ ...message, buffers: undefined, outcome: { status: "failed", thrown: captureThrown(error) } });
  }
}
