/**
 * Operators that wait: on the user's promises, or on another program.
 * @module
 */
import { KindlingError } from "../../core/errors.ts";
import { copyValue } from "../../serde/copy.ts";
import type { Op } from "../plan.ts";
import type { Callable, Chunk } from "./loop.ts";
import { labelOf, parentsOf, type Part, runsOf } from "./pipeline.ts";
import type { Task } from "./task.ts";

/** Finished results may wait behind a slow call, up to this many for each call allowed at once. */
const WINDOW_PER_CALL = 8;
const [FIRST_RETRY_MILLIS, LONGEST_RETRY_MILLIS] = [20, 2000];

async function callWithRetries(fn: Callable, record: unknown, retries: number): Promise<unknown> {
  for (let attempt = 0;; attempt++) {
    try {
      return copyValue(await fn(attempt < retries ? copyValue(record) : record));
    } catch (error) {
      if (attempt === retries) throw error;
      await new Promise((wake) => setTimeout(wake, Math.min(FIRST_RETRY_MILLIS * 2 ** attempt, LONGEST_RETRY_MILLIS)));
    }
  }
}

/** Calls an async function on several records at once, and gives the results in order. */
export async function* mapAsync(task: Task, part: Part, op: Op & { kind: "mapAsync" }): AsyncGenerator<Chunk> {
  const fn = await task.resolve(op.fn, part.partition);
  const window: { done: boolean; result?: unknown }[] = [];
  let running = 0, failure: { error: unknown } | undefined, wake = (): void => {};
  const anyEnds = (): Promise<void> => new Promise((resolve) => wake = resolve);

  function start(record: unknown): void {
    const call: typeof window[0] = { done: false };
    window.push(call);
    running++;
    const end = (): void => (running--, wake());
    callWithRetries(fn, copyValue(record), op.retries).then(
      (result) => (call.done = true, call.result = result, end()),
      (error) => (failure ??= { error }, end()),
    );
  }
  function finished(): unknown[] {
    if (failure) throw failure.error;
    const waiting = window.findIndex((call) => !call.done);
    return window.splice(0, waiting < 0 ? window.length : waiting).map((call) => call.result);
  }

  try {
    for await (const run of await runsOf(task, parentsOf(task, part)[0], labelOf(part.node))) {
      for (const record of run) {
        start(record);
        while (running >= op.concurrency || window.length >= op.concurrency * WINDOW_PER_CALL) {
          if (!failure && !window[0].done) await anyEnds();
          yield finished();
        }
      }
    }
    while (window.length > 0) {
      if (!failure && !window[0].done) await anyEnds();
      yield finished();
    }
  } finally {
    // Calls that outlived the task would run, and update accumulators, in the next one.
    while (running > 0) await anyEnds();
  }
}

const PIPE_WRITE_CHARS = 64 * 1024;

async function feed(task: Task, part: Part, stdin: WritableStream<Uint8Array>): Promise<void> {
  const { textOf } = await import("../../storage/formats/text.ts");
  const writer = stdin.getWriter(), encoder = new TextEncoder();
  // A program may stop reading early, as `head` does; its exit code says whether that was a failure.
  const write = (text: string): Promise<boolean> => writer.write(encoder.encode(text)).then(() => true, () => false);
  try {
    let text = "";
    for await (const run of await runsOf(task, parentsOf(task, part)[0], labelOf(part.node))) {
      for (const record of run) {
        text += `${textOf(record)}\n`;
        if (text.length < PIPE_WRITE_CHARS) continue;
        if (!await write(text)) return;
        text = "";
      }
    }
    await write(text);
  } finally {
    await writer.close().catch(() => {});
  }
}

async function* textIn(output: ReadableStream<Uint8Array<ArrayBuffer>>, subject: string): AsyncGenerator<string> {
  try {
    yield* output.pipeThrough(new TextDecoderStream("utf-8", { fatal: true, ignoreBOM: true }));
  } catch (cause) {
    throw new KindlingError(`${subject} printed something other than UTF-8 text.`, { cause });
  }
}

/** Gives a partition to a program as lines, and gives back the lines that it prints. */
export async function* pipe(task: Task, part: Part, op: Op & { kind: "pipe" }): AsyncGenerator<Chunk> {
  const child = new Deno.Command(op.command, { args: [...op.args], stdin: "piped", stdout: "piped" }).spawn();
  const fed = feed(task, part, child.stdin).catch((error) => task.poison(error));
  const subject = `The command ${JSON.stringify(op.command)} of ${labelOf(part.node)}`;
  let ended = false, rest = "";
  try {
    for await (const text of textIn(child.stdout, subject)) {
      const lines = text.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop()!;
      yield lines.map((line) => line.endsWith("\r") ? line.slice(0, -1) : line);
    }
    if (rest) yield [rest];
    const { success, code, signal } = await child.status;
    ended = true;
    const how = signal ? `was ended by ${signal}` : `exited with code ${code}`;
    if (!success) throw new KindlingError(`${subject} ${how}.`);
  } finally {
    if (!ended) await child[Symbol.asyncDispose]();
    await fed;
  }
}
