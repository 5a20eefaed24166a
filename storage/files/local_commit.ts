/**
 * A local save is staged in a hidden folder beside its target, and becomes the target by a rename.
 * @module
 */
import { createHash } from "node:crypto";
import { basename, dirname, join, sep } from "node:path";
import { KindlingError } from "../../core/errors.ts";
import { onExit } from "../../core/exit_hooks.ts";
import { removeIfPresent } from "../local_file.ts";
import {
  type Attempt,
  type Committer,
  type StagedFile,
  type Staging,
  SUCCESS,
  targetExists,
  warnOfLeftovers,
} from "./commit.ts";
import { SHARED_STORAGE_HINT, statLocal } from "./local.ts";

/** This process's staging areas, each with the way to withdraw its exit hook. */
const openAreas = new Map<string, () => void>();

/** How the names of a target's staging areas start. A digest fits however long the target's name is. */
function areaPrefix(target: string): string {
  return `.kindling-${createHash("sha256").update(basename(target)).digest("hex").slice(0, 16)}-`;
}

function begin(path: string, overwrite: boolean): Staging {
  const exists = statLocal(path) !== undefined;
  if (exists && !overwrite) throw targetExists(path);
  const target = exists ? Deno.realPathSync(path) : path;
  const parent = dirname(target);
  if (exists && join(Deno.cwd(), sep).startsWith(join(target, sep))) {
    throw new KindlingError(
      `Will not overwrite ${path}, which holds the working directory. Save to a folder inside it`,
    );
  }
  if (exists && Deno.statSync(target).isDirectory && Deno.statSync(target).dev !== Deno.statSync(parent).dev) {
    throw new KindlingError(`Cannot replace ${path}, which is a mount point. Save to a folder inside it`);
  }
  const area = join(parent, areaPrefix(target) + crypto.randomUUID());
  Deno.mkdirSync(area, { recursive: true });
  openAreas.set(area, onExit(() => discardArea(area)));
  return { target, area, overwrite };
}

function attempt({ target, area }: Staging): Attempt {
  const directory = join(area, crypto.randomUUID());
  // Never recursive, here or later: a straggler must not bring back an area that the driver has removed.
  try {
    Deno.mkdirSync(directory);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
    throw new KindlingError(
      `The save to ${target} is over, or this executor can't see that folder. ${SHARED_STORAGE_HINT}`,
    );
  }
  return {
    directory,
    stage: (files) =>
      Promise.try(() => files.map(({ name, path }) => ({ name, size: Deno.statSync(path).size, ticket: path, path }))),
    discard: () => Promise.try(removeIfPresent, directory),
  };
}

function commit({ target, area, overwrite }: Staging, files: StagedFile[], success: string): void {
  const output = join(area, "output");
  if (!statLocal(area)) throw new KindlingError(`Another save to ${target} finished first`);
  Deno.mkdirSync(output);
  for (const { name, ticket } of files) {
    Deno.mkdirSync(dirname(join(output, name)), { recursive: true });
    Deno.renameSync(ticket, join(output, name));
  }
  Deno.writeTextFileSync(join(output, SUCCESS), success);

  // Beside the area, where no abort removes it. If this driver is killed, the next save that succeeds does.
  const old = statLocal(target) && `${area}-replaced`;
  if (old && !overwrite) throw targetExists(target);
  if (old) Deno.renameSync(target, old);
  try {
    Deno.renameSync(output, target);
  } catch (error) {
    if (old) Deno.renameSync(old, target);
    throw error;
  }

  // The old output, this save's area, and those that killed drivers left for the same target.
  const prefix = areaPrefix(target);
  try {
    for (const { name } of [...Deno.readDirSync(dirname(target))]) {
      if (name.startsWith(prefix)) discardArea(join(dirname(target), name));
    }
  } catch (error) {
    warnOfLeftovers(target, error);
  }
}

function discardArea(area: string): void {
  openAreas.get(area)?.();
  openAreas.delete(area);
  // Stragglers create files by path, so after the rename they can add none.
  const closed = `${area}x`;
  try {
    Deno.renameSync(area, closed);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
  removeIfPresent(closed);
}

/** Publishes local folders. */
export const localCommitter: Committer = {
  begin: (target, overwrite) => Promise.try(begin, target, overwrite),
  attempt: (staging) => Promise.try(attempt, staging),
  commit: (staging, files, success) => Promise.try(commit, staging, files, success),
  abort: ({ area }) => Promise.try(discardArea, area),
};
