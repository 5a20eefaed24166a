import assert from "node:assert/strict";
import { type EngineEvent, SparkContext, type SparkContextOptions, type TaskInfo } from "../../mod.ts";
import { eventually } from "../api_support.ts";
import { Folder } from "../folder_support.ts";

/** A context that has a folder of its own, and remembers its events. */
export class Watched implements AsyncDisposable {
  readonly folder: Folder = new Folder();
  readonly sc: SparkContext;
  /** The events since the last {@link Watched.forget}. */
  events: EngineEvent[] = [];

  constructor(options: SparkContextOptions) {
    this.sc = new SparkContext({ master: "local[2]", progress: false, localDir: this.folder.root, ...options });
    this.sc.addListener((event) => this.events.push(event));
  }

  forget(): void {
    this.events = [];
  }

  /** The events of one type. */
  all<Type extends EngineEvent["type"]>(type: Type): Extract<EngineEvent, { type: Type }>[] {
    return this.events.filter((event) => event.type === type) as Extract<EngineEvent, { type: Type }>[];
  }

  /** The shuffle-map attempts that succeeded. */
  mapTasks(): TaskInfo[] {
    const stages = this.all("jobStart").flatMap(({ stages }) => stages).filter(({ kind }) => kind === "shuffle-map");
    return this.all("taskEnd").filter(({ status }) => status === "succeeded").map(({ task }) => task)
      .filter(({ stageId }) => stages.some(({ id }) => id === stageId));
  }

  /** The files of the newest shuffle whose names match. */
  shuffleFiles(pattern = /./): string[] {
    const id =
      this.all("jobStart").flatMap(({ stages }) => stages).findLast((s) => s.kind === "shuffle-map")!.shuffleId;
    return this.folder.files(new RegExp(`shuffle-${id}/.*${pattern.source}`));
  }

  /** Waits until two executors are alive and have no task. */
  idle(): Promise<void> {
    return eventually("two executors are idle", async () => {
      const { executors } = await this.sc.status();
      return executors.filter(({ alive, runningTasks }) => alive && runningTasks === 0).length === 2;
    });
  }

  /** Stops the context, which must leave no file behind. */
  async [Symbol.asyncDispose](): Promise<void> {
    using folder = this.folder;
    await this.sc.stop();
    assert.deepEqual(folder.files(/./), []);
  }
}

/** Ways to harm a file. `where` is from 0 up to 1. */
export const DAMAGES: Record<string, (path: string, where: number) => void> = {
  deleted: (path) => Deno.removeSync(path),
  emptied: (path) => Deno.truncateSync(path, 0),
  truncated: (path, where) => Deno.truncateSync(path, Math.floor(where * Deno.statSync(path).size)),
  "bit-flipped": (path, where) => {
    using file = Deno.openSync(path, { read: true, write: true });
    const bit = Math.floor(where * 8 * file.statSync().size), byte = new Uint8Array(1);
    file.seekSync(bit >> 3, Deno.SeekMode.Start);
    if (file.readSync(byte) === null) return;
    file.seekSync(-1, Deno.SeekMode.Current);
    file.writeSync(Uint8Array.of(byte[0] ^ 1 << (bit & 7)));
  },
};
