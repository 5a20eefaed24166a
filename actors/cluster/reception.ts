/**
 * The driver's TLS port, and the invitation that leads to it.
 * @module
 */
import { networkInterfaces } from "node:os";
import { KindlingError } from "../../core/errors.ts";
import type { DriverConfig } from "../config.ts";
import { listenForHosts } from "../host_server.ts";
import type { Cluster } from "../launcher.ts";
import { newSecret } from "../network.ts";
import { messageOf } from "../thrown.ts";
import { invitationText } from "./invitation.ts";
import { newIdentity, tlsNetwork } from "./tls.ts";

const WILDCARDS = ["0.0.0.0", "::"];

/** A driver's open port. */
export interface Reception {
  /** The text of its join file. */
  readonly invitation: string;
  close(): Promise<void>;
}

/** Makes the application's certificate and secret, and listens for hosts that have them. */
export async function openReception(config: DriverConfig, cluster: Omit<Cluster, "launchFailed">): Promise<Reception> {
  const { settings, heapLimits, heartbeatTimeoutMillis, localDir } = config;
  const { bindAddress, host = bindAddress, port = 0 } = config.cluster!;
  const hosts = host === undefined || WILDCARDS.includes(host) ? ownAddresses() : [host];
  const hostname = bindAddress ?? host ?? WILDCARDS[hosts[0].includes(":") ? 1 : 0];
  const identity = await newIdentity(), secret = newSecret();
  const welcome = { settings, heapLimits, heartbeatTimeoutMillis };
  const server = await listenForHosts(tlsNetwork(identity, { hostname, port }), secret, welcome, cluster)
    .catch((cause) => {
      const advice = "Check cluster.host and cluster.port, or set cluster.bindAddress";
      throw new KindlingError(`The driver could not listen on ${hostname}: ${messageOf(cause)}. ${advice}.`, { cause });
    });
  const invitation = invitationText({ hosts, port: server.address.port, localDir, secret, ...identity });
  return { invitation, close: () => server.close() };
}

/** This machine's addresses: IPv4 if it has any. Loopback is the last resort, as a host serves on the one it dials from. */
function ownAddresses(): string[] {
  const all = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? [])
    .filter(({ address }) => !/^(127\.|::1$|fe80:)/i.test(address));
  const ofFamily = (wanted: string): string[] => all.filter(({ family }) => family === wanted).map((it) => it.address);
  return [ofFamily("IPv4"), ofFamily("IPv6"), ["127.0.0.1"]].find((addresses) => addresses.length > 0)!;
}
