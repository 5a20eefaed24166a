/**
 * All that a host needs to join a driver. It holds the application's secret, so it travels only as a private file, a
 * Kubernetes Secret or a process's standard input.
 * @module
 */
import { KindlingError } from "../../core/errors.ts";
import manifest from "../../deno.json" with { type: "json" };
import type { Identity } from "./tls.ts";

/** The contents of a join file. */
export interface Invitation extends Identity {
  /** The driver's version of Kindling. */
  readonly kindling: string;
  /** Where the driver may be reached, in the order to try. */
  readonly hosts: readonly string[];
  readonly port: number;
  readonly secret: string;
  /** The context's `localDir`. */
  readonly localDir?: string;
}

/** An invitation as text. */
export function invitationText(fields: Omit<Invitation, "kindling">): string {
  return `${JSON.stringify({ kindling: manifest.version, ...fields }, null, 2)}\n`;
}

/** The invitation in a text, if it is one. A parser's error is dropped, as it may quote the secret. */
export function asInvitation(text: string): Invitation | undefined {
  try {
    const parsed: Invitation = JSON.parse(text);
    const texts = [parsed.kindling, parsed.secret, parsed.cert, parsed.key, parsed.hosts[0]];
    return texts.every((field) => typeof field === "string") && Number.isInteger(parsed.port) ? parsed : undefined;
  } catch {
    return undefined;
  }
}

/** Reads an invitation that this host can take up. `source` says where the text came from. */
export function parseInvitation(text: string, source: string): Invitation {
  const invitation = asInvitation(text);
  if (!invitation) throw new KindlingError(`${source} is not a join file. Copy the one that the driver wrote, whole.`);
  if (invitation.kindling !== manifest.version) {
    throw new KindlingError(
      `The driver runs Kindling ${invitation.kindling}, but this host has ${manifest.version}. Use the same on both.`,
    );
  }
  return invitation;
}
