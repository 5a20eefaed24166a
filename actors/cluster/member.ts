/**
 * A host's side of a cluster: it finds the driver, serves it, and comes back after being cut off.
 * @module
 */
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { KindlingError } from "../../core/errors.ts";
import { type HostCode, serveDriver } from "../host_process.ts";
import { SecretRefused } from "../network.ts";
import { messageOf } from "../thrown.ts";
import type { Invitation } from "./invitation.ts";
import { connectTls, tlsNetwork } from "./tls.ts";

const RETRY_MILLIS = 1000;
/** How long a host that was cut off keeps trying to reach its driver. */
const REJOIN_MILLIS = 600_000;

/** How a host takes part. */
export interface Membership {
  readonly slots: number;
  /** The address that it serves other hosts on. By default, the one from which it reaches the driver. */
  readonly host: string | undefined;
  /** The id under which a driver that launched it expects it. Such a host is replaced, so it joins only once. */
  readonly id: string | undefined;
  readonly localDir: string | undefined;
}

type Contact = Awaited<ReturnType<typeof connectTls>> & { readonly hostname: string };

/** Runs executors for a driver, and resolves when that has no more use for them. */
export async function takePart(invitation: Invitation, membership: Membership, code: HostCode): Promise<void> {
  const { slots, host, id, localDir } = membership, { secret, port } = invitation;
  let contact: Contact | undefined = await findDriver(invitation);
  for (let isFirst = true; contact; isFirst = false) {
    // All that it held is gone by the time it comes back, so it comes back as a new host.
    const hostId = id ?? `${hostname()}-${crypto.randomUUID().slice(0, 8)}`;
    const network = tlsNetwork(invitation, { hostname: host ?? contact.localAddress, port: 0 });
    const adapt: HostCode["adapt"] = (welcome) => {
      if (!id) console.error(`kindling: Joined ${contact!.hostname}:${port} as ${hostId}, with ${slots} executors.`);
      return code.adapt?.(welcome) ?? welcome;
    };
    try {
      await serveDriver({ secret, hostId, slots, localDir }, contact.socket, network, { ...code, adapt });
    } catch (cause) {
      if (!(cause instanceof SecretRefused)) throw cause;
      // Later on the secret is known to be right, so the connection broke during the handshake.
      if (isFirst) throw new KindlingError("The driver refused this join file's secret, or has just ended.", { cause });
    }
    contact = id ? undefined : await findAgain(invitation, contact.hostname);
  }
}

async function findDriver(invitation: Invitation): Promise<Contact> {
  const { hosts, port } = invitation, problems: string[] = [];
  for (const hostname of hosts) {
    try {
      return { hostname, ...await connectTls(invitation, { hostname, port }) };
    } catch (error) {
      problems.push(isStranger(error) ? `${hostname}:${port} has another certificate` : messageOf(error));
    }
  }
  throw new KindlingError(
    `Could not reach the driver: ${problems.join("; ")}. It may have ended, or need cluster.host to be set.`,
  );
}

/** Gives undefined once the driver is known to have ended. */
async function findAgain(invitation: Invitation, hostname: string): Promise<Contact | undefined> {
  for (const deadline = Date.now() + REJOIN_MILLIS;; await sleep(RETRY_MILLIS)) {
    try {
      return { hostname, ...await connectTls(invitation, { hostname, port: invitation.port }) };
    } catch (cause) {
      if ((cause as { code?: string }).code === "ECONNREFUSED" || isStranger(cause)) return undefined;
      if (Date.now() > deadline) throw new KindlingError(`The driver is out of reach: ${messageOf(cause)}`, { cause });
    }
  }
}

function isStranger(error: unknown): boolean {
  return /CERT|SIGNATURE/.test((error as { code?: string }).code ?? "");
}
