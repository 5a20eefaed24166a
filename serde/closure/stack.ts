/**
 * Places in the user's own files: of an operator's call, of a function's code, and of an executor's stack frames.
 * @module
 */
import { runInThisContext } from "node:vm";
import { internalsOf, type Position, sourceOf, urlOf, witnesses } from "./inspector.ts";
import { PROGRAM_FILE } from "./program.ts";

/** The URL of the folder that holds the engine's source. */
export const ENGINE_ROOT: string = new URL("../../", import.meta.url).href;

const ENGINE_PATH =
  /^(mod\.ts|cli\.ts|deps\.ts|(actors|cli|context|core|rdd|serde|shuffle|status|storage)\/.*(?<!_test)\.ts)$/;

/** Whether a URL is that of one of the engine's own modules. Its tests, examples and benchmarks are not. */
export function isEngineUrl(url: string): boolean {
  return url.startsWith(ENGINE_ROOT) && ENGINE_PATH.test(url.slice(ENGINE_ROOT.length));
}

function shortPlace(url: string, line: number | string | null): string {
  return `${decodeURIComponent(url.slice(url.lastIndexOf("/") + 1))}:${line}`;
}

const witnessed = new Set<string>();

function userFrame(limit: number): string | undefined {
  let caller = "";
  const { stackTraceLimit, prepareStackTrace } = Error;
  Error.stackTraceLimit = limit;
  // Deno maps a frame to its TypeScript source only when asked, so only one frame is paid for.
  Error.prepareStackTrace = (_, frames) => {
    for (const frame of frames) {
      const url = frame.getScriptNameOrSourceURL();
      if (!url || isEngineUrl(url) || /^(ext|node):/.test(url)) continue;
      return shortPlace(caller = url, frame.getLineNumber());
    }
  };
  try {
    const trace: { stack?: string } = {};
    Error.captureStackTrace(trace, callSite);
    const site = trace.stack;
    if (site && !witnessed.has(caller)) {
      witnessed.add(caller);
      // With no frames of its own to keep, it holds on to none of the caller's objects.
      Error.stackTraceLimit = 0;
      witnesses.push(new Error());
    }
    return site;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
    Error.prepareStackTrace = prepareStackTrace;
  }
}

/** The nearest caller outside the engine, as `file.ts:12`. */
export function callSite(): string {
  return userFrame(7) ?? userFrame(40) ?? "<anonymous>";
}

/** Where a function came from. The position is looked up only if a message needs it. */
export interface Origin {
  source: string;
  position: Position | undefined;
  fn: WeakRef<object>;
  /** The operator's `file:line`, for when nothing better is known. */
  site: string;
}

/** Where a function's source starts in its script. V8 points at its parameters, or at a class's constructor. */
export function startOf({ scriptId, lineNumber, columnNumber }: Position, source: string): number {
  const script = sourceOf(scriptId);
  let lineStart = 0;
  for (let line = 0; line < lineNumber; line++) lineStart = script.indexOf("\n", lineStart) + 1;
  return script.lastIndexOf(source, lineStart + columnNumber);
}

/** The `url:line:column`, in the file as the user wrote it, of an offset in a function's source. */
function locate(origin: Origin, offset: number): string | undefined {
  const fn = origin.fn.deref();
  const position = origin.position ??= fn && internalsOf(fn).position;
  const filename = position && urlOf(position.scriptId);
  const start = filename ? startOf(position, origin.source) : -1;
  if (start < 0) return undefined;
  const lines = sourceOf(position!.scriptId).slice(0, start + offset).split("\n");
  // Deno applies its source map to any frame with that file's name, which is the only way to get at the map.
  const probe = runInThisContext(`() =>\n${" ".repeat(lines.at(-1)!.length)}new Error().stack`, {
    filename,
    lineOffset: lines.length - 2,
  });
  return String(probe()).match(/^\s+at (?:.* \()?(.+:\d+:\d+)/m)?.[1];
}

/** The `file.ts:12` of an offset in a function's source. */
export function placeOf(origin: Origin, offset: number): string {
  const [, url, line] = locate(origin, offset)?.match(/^(.+):(\d+):\d+$/) ?? [];
  return url && !isEngineUrl(url) ? shortPlace(url, line) : origin.site;
}

/** From `at` on, a program's code is a copy of a function's source from `offset` on. */
export interface Segment {
  at: number;
  origin: Origin;
  offset: number;
}

/** How to find the way back from a program's code. */
export interface CodeMap {
  code: string;
  segments: Segment[];
}

/** The maps of the programs that were shipped, by their ids. */
export const codeMaps: Map<string, CodeMap> = new Map();

const PROGRAM_FRAME = new RegExp(`${PROGRAM_FILE}([\\w-]+):(\\d+):(\\d+)`, "g");

/** Makes the frames of shipped functions in an executor's stack point at the user's files. */
export function mapStack(stack: string): string {
  return stack.replace(PROGRAM_FRAME, (frame, id, line, column) => {
    const map = codeMaps.get(id);
    if (!map) return frame;
    const at = map.code.split("\n", line - 1).reduce((sum, text) => sum + text.length + 1, column - 1);
    const segment = map.segments.findLast((it) => it.at <= at);
    if (!segment) return frame;
    try {
      return locate(segment.origin, segment.offset + at - segment.at) ?? segment.origin.site;
    } catch {
      // Without --allow-sys there is no inspector, and the task's own error matters more than that one.
      return segment.origin.site;
    }
  });
}
