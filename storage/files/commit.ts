/**
 * The commit protocol of every save and checkpoint. Each task attempt stages its files where no reader looks. The
 * driver then publishes one attempt's files for each partition, and discards everything else that was staged.
 * @module
 */
import { KindlingError } from "../../core/errors.ts";
import { localCommitter } from "./local_commit.ts";
import { schemeOf } from "./paths.ts";

/** The file that marks a folder as complete. */
export const SUCCESS = "_SUCCESS";

/** A save in progress. */
export interface Staging {
  /** The folder that it will become. */
  target: string;
  /** Where its attempts stage their files. The save is over once this is gone. */
  area: string;
  overwrite: boolean;
}

/** A file that an attempt has staged. */
export interface StagedFile {
  /** Its path below the target, with `/` between names. */
  name: string;
  size: number;
  /** What the committer needs to publish it. */
  ticket: string;
  /** Where any executor can read it until the commit, if anywhere. */
  path?: string;
}

/** One task attempt's side of a save. */
export interface Attempt {
  /** A local folder of its own to write files in. */
  directory: string;
  /** Hands over finished files of that folder. */
  stage(files: { name: string; path: string }[]): Promise<StagedFile[]>;
  /** Removes all that the attempt wrote. */
  discard(): Promise<void>;
}

/** How one kind of storage publishes a folder. */
export interface Committer {
  /** On the driver: checks the target, and opens a staging area. */
  begin(target: string, overwrite: boolean): Promise<Staging>;
  /** On an executor. `scratch.directory` is a local folder that is removed after the task. */
  attempt(staging: Staging, scratch: { directory: string }): Promise<Attempt>;
  /** On the driver: makes the target hold just these files, and a `_SUCCESS` file with the given text. */
  commit(staging: Staging, files: StagedFile[], success: string): Promise<void>;
  /** On the driver: discards the staging area. It does no harm after a commit. */
  abort(staging: Staging): Promise<void>;
}

/** The committer for an absolute path. */
export async function committerOf(target: string): Promise<Committer> {
  switch (schemeOf(target)) {
    case "local":
      return localCommitter;
    case "s3":
      return await (await import("./s3_commit.ts")).s3Committer();
    case "http":
      throw new KindlingError(`Cannot save to ${target}: save to a local folder or to s3://`);
  }
}

/** The refusal to replace what is there. */
export function targetExists(target: string): KindlingError {
  return new KindlingError(`${target} already exists. Pass { overwrite: true } to replace it`);
}

/** The output is complete by now, so a failure to tidy up must not fail the save. */
export function warnOfLeftovers(target: string, error: unknown): void {
  console.warn(`Saved ${target}, but could not remove its temporary files: ${(error as Error).message}`);
}
