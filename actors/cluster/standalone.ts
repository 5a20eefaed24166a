import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { KindlingError } from "../../core/errors.ts";
import { messageOf } from "../thrown.ts";
import { asInvitation } from "./invitation.ts";
import type { ClusterManager, ManagerSetup } from "./manager.ts";

/** Far more than a join file holds. */
const MAX_FILE_BYTES = 1 << 20;

/** `standalone`: the invitation is a file that only its owner can read, and users start the hosts. */
export function openStandalone({ options, invitation, appId }: ManagerSetup): ClusterManager {
  const path = resolve(options.joinFile ?? "kindling-join.json");
  try {
    if (!isReplaceable(path)) throw new Error("something else is there");
    Deno.mkdirSync(dirname(path), { recursive: true });
    // By a rename, so that no reader sees half of it, and it has no old file's permissions.
    const draft = `${path}.${appId}`;
    Deno.writeTextFileSync(draft, invitation, { createNew: true, mode: 0o600 });
    Deno.renameSync(draft, path);
  } catch (cause) {
    throw new KindlingError(`Could not write ${path}: ${messageOf(cause)}. Set cluster.joinFile.`, { cause });
  }
  return {
    advice: `Copy ${path} to each host, and run there: deno run -A cli.ts executor --join FILE`,
    stop(): void {
      // A later application may have written its own.
      if (existsSync(path) && Deno.readTextFileSync(path) === invitation) Deno.removeSync(path);
    },
  };
}

/** Whether there is nothing at a path but an empty file or the join file of an earlier driver. */
function isReplaceable(path: string): boolean {
  if (!existsSync(path)) return true;
  const { isFile, size } = Deno.statSync(path);
  return isFile && (size === 0 || (size < MAX_FILE_BYTES && asInvitation(Deno.readTextFileSync(path)) !== undefined));
}
