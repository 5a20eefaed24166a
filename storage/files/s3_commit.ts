/**
 * S3 has no rename. An attempt sends each file to its final key as a multipart upload, which stays invisible until the
 * driver completes it. The staging area holds a marker that the save is open, and a note of each attempt's uploads.
 * @module
 */
import { KindlingError } from "../../core/errors.ts";
import {
  type Attempt,
  type Committer,
  type StagedFile,
  type Staging,
  SUCCESS,
  targetExists,
  warnOfLeftovers,
} from "./commit.ts";
import { mapConcurrently } from "./concurrency.ts";
import { readAll } from "./file_system.ts";
import { localFiles } from "./local.ts";
import { parentOf } from "./paths.ts";
import { connectS3, type S3, unlessMissing } from "./s3.ts";
import { resultOf } from "./steps.ts";

const AREA_PREFIX = "_kindling-";
const OPEN = "open";
const PART_BYTES = 8 * 2 ** 20;
const MAX_PARTS = 10_000;
const REQUESTS_AT_ONCE = 16;

interface Upload {
  path: string;
  uploadId: string;
}

class S3Committer implements Committer {
  constructor(private readonly s3: S3) {}

  async begin(target: string, overwrite: boolean): Promise<Staging> {
    if (parentOf(target) === target) {
      throw new KindlingError(`Save to a folder inside ${target}, not to the whole bucket`);
    }
    const staging = { target, area: `${target}/${AREA_PREFIX}${crypto.randomUUID()}`, overwrite };
    await this.#survey(staging);
    await this.s3.call("PUT", `${staging.area}/${OPEN}`, { body: "" });
    return staging;
  }

  attempt(staging: Staging, scratch: { directory: string }): Promise<Attempt> {
    const directory = Deno.makeTempDirSync({ dir: scratch.directory });
    const note = `${staging.area}/${crypto.randomUUID()}`;
    const uploads: Upload[] = [];
    return Promise.resolve({
      directory,
      stage: async (files) => {
        await mapConcurrently([...files.keys()], REQUESTS_AT_ONCE, async (i) => {
          const path = `${staging.target}/${files[i].name}`;
          const { answer } = await this.s3.call("POST", path, { query: { uploads: "" } });
          uploads[i] = { path, uploadId: answer.UploadId! };
        });
        // The note goes first and the driver removes the marker first, so one of the two always cleans up.
        await this.s3.call("PUT", note, { body: JSON.stringify(uploads) });
        await this.#checkOpen(staging);
        return await mapConcurrently([...files.keys()], 2, (i) => this.#upload(files[i], uploads[i]));
      },
      discard: async () => {
        await this.#abortUploads(uploads.flat());
        await this.#remove([note]);
      },
    });
  }

  async commit(staging: Staging, files: StagedFile[], success: string): Promise<void> {
    const { target } = staging;
    await this.#checkOpen(staging);
    const { output, staged } = await this.#survey(staging);
    const successPath = `${target}/${SUCCESS}`;
    await this.#remove([successPath]);
    const completed = await mapConcurrently(files, REQUESTS_AT_ONCE, async ({ name, ticket }) => {
      const { uploadId, parts } = JSON.parse(ticket);
      const body = `<CompleteMultipartUpload>${parts}</CompleteMultipartUpload>`;
      await this.s3.call("POST", `${target}/${name}`, { query: { uploadId }, body });
      return uploadId as string;
    });
    const kept = new Set(files.map(({ name }) => `${target}/${name}`));
    await this.#remove(output.filter((path) => !kept.has(path)));
    await this.s3.call("PUT", successPath, { body: success });
    // This save's area, and those that killed drivers left.
    for (const area of new Set(staged.map(parentOf))) {
      await this.#discardArea(area, new Set(completed)).catch((error) => warnOfLeftovers(target, error));
    }
  }

  abort({ area }: Staging): Promise<void> {
    return this.#discardArea(area, new Set());
  }

  /** What is at the target: output, which only `overwrite` allows, and the files of staging areas. */
  async #survey({ target, overwrite }: Staging): Promise<{ output: string[]; staged: string[] }> {
    const paths = (await this.s3.listAll(target)).map(({ path }) => path);
    if (await this.s3.call("HEAD", target).catch(unlessMissing)) paths.push(target);
    const { output = [], staged = [] } = Object.groupBy(paths, (path) => {
      return path.startsWith(`${target}/${AREA_PREFIX}`) ? "staged" : "output";
    });
    if (output.length > 0 && !overwrite) throw targetExists(target);
    return { output, staged };
  }

  async #checkOpen({ target, area }: Staging): Promise<void> {
    if (await this.s3.call("HEAD", `${area}/${OPEN}`).catch(unlessMissing)) return;
    throw new KindlingError(`The save to ${target} is over, or another save to it finished first`);
  }

  async #upload(file: { name: string; path: string }, { path, uploadId }: Upload): Promise<StagedFile> {
    const { size } = await Deno.stat(file.path);
    const partBytes = Math.max(PART_BYTES, Math.ceil(size / MAX_PARTS));
    const indexes = Array.from({ length: Math.ceil(size / partBytes) || 1 }, (_, i) => i);
    const parts = await mapConcurrently(indexes, 3, async (i) => {
      const body = await resultOf(readAll(localFiles.open(file, i * partBytes, (i + 1) * partBytes)));
      const { headers } = await this.s3.call("PUT", path, { query: { partNumber: String(i + 1), uploadId }, body });
      return `<Part><PartNumber>${i + 1}</PartNumber><ETag>${headers.get("etag")}</ETag></Part>`;
    });
    await Deno.remove(file.path);
    return { name: file.name, size, ticket: JSON.stringify({ uploadId, parts: parts.join("") }) };
  }

  async #discardArea(area: string, completed: Set<string>): Promise<void> {
    await this.#remove([`${area}/${OPEN}`]);
    await mapConcurrently(await this.s3.listAll(area), REQUESTS_AT_ONCE, async (note) => {
      const bytes = await resultOf(readAll(this.s3.open(note, 0, Infinity))).catch(unlessMissing);
      const uploads: Upload[] = bytes?.length ? JSON.parse(new TextDecoder().decode(bytes)) : [];
      await this.#abortUploads(uploads.filter(({ uploadId }) => !completed.has(uploadId)));
      await this.#remove([note.path]);
    });
  }

  async #abortUploads(uploads: Upload[]): Promise<void> {
    await mapConcurrently(uploads, REQUESTS_AT_ONCE, ({ path, uploadId }) => {
      return this.s3.call("DELETE", path, { query: { uploadId } }).catch(unlessMissing);
    });
  }

  async #remove(paths: string[]): Promise<void> {
    await mapConcurrently(paths, REQUESTS_AT_ONCE, (path) => this.s3.call("DELETE", path).catch(unlessMissing));
  }
}

/** Publishes folders in S3. */
export async function s3Committer(): Promise<Committer> {
  return new S3Committer(await connectS3());
}
