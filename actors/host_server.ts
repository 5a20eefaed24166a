import type { Connection } from "./connection.ts";
import type { Cluster, HostInfo } from "./launcher.ts";
import { type Network, Server } from "./network.ts";
import type { FromHost, HeapLimits, ToHost } from "./protocol.ts";
import { messageOf } from "./thrown.ts";

/** The driver's first message to a host. The host answers with its {@link HostInfo}. */
export interface Welcome {
  readonly settings: unknown;
  readonly heapLimits: HeapLimits;
  readonly heartbeatTimeoutMillis: number;
}

/** Listens for hosts in other processes, whoever started them, and joins each to the cluster until it falls silent. */
export function listenForHosts(
  network: Network,
  secret: string,
  welcome: Welcome,
  cluster: Omit<Cluster, "launchFailed">,
): Promise<Server<HostInfo | FromHost, Welcome | ToHost>> {
  return Server.start(network, secret, async (connection: Connection<HostInfo | FromHost, Welcome | ToHost>) => {
    connection.closeIfSilent(welcome.heartbeatTimeoutMillis);
    connection.send(welcome);
    const info = await connection.receive() as HostInfo;
    cluster.hostJoined(info, { send: (message) => void connection.send(message), close: () => connection.close() });
    // If the driver closed it, the host was given up already, or its id belongs to another.
    if (connection.closed) return;
    try {
      while (true) cluster.received(info.hostId, await connection.receive() as FromHost);
    } catch (error) {
      cluster.hostLost(info.hostId, `its process ended or hung (${messageOf(error)})`);
    }
  });
}
