/**
 * Each run of narrow operators, with what consumes it, becomes one generated loop. It has call sites of its own, so
 * V8 inlines the user's functions and never allocates most `[key, value]` pairs.
 * @module
 */
import { compile, Recent } from "../../core/compile.ts";
import { describe } from "../../core/describe.ts";
import { type Batch, Rows } from "../../serde/batch.ts";
import { copierFor } from "../../serde/copier.ts";
import { detach, detachAll } from "../../serde/detach.ts";
import type { StepKind } from "../plan.ts";

/** Records by position, or records that are made as they are asked for. */
export type Chunk = Rows | Iterable<unknown>;

/** A partition's records. A chunk is valid until the next is asked for. */
export type Stream = Iterable<Chunk> | AsyncIterable<Chunk>;

/** Any function that a loop calls. */
// deno-lint-ignore no-explicit-any
export type Callable = (...args: any[]) => any;

/** One operator of a loop. */
export interface Step {
  readonly kind: StepKind;
  readonly fn: Callable | undefined;
  /** The operator and the user's line, for errors. */
  readonly label: string;
}

/** The code that ends a loop. It sees the sink as `sink`, its functions as `g0`, `g1`…, and the record as `x`. */
export interface SinkCode {
  readonly name: string;
  /** Whether records must be pairs. The code then sees `key` and `value` too. */
  readonly pairs?: boolean;
  readonly before?: string;
  readonly each: string;
  /** Takes the place of `each` for a chunk if `when` holds. In a loop of its own, V8 drops the branches it never takes. */
  readonly usual?: { readonly when: string; readonly each: string };
  readonly after?: string;
}

/** What a loop gives its records to. */
export interface Sink {
  readonly code: SinkCode;
  readonly label: string;
  readonly fns?: readonly (Callable | undefined)[];
  /** What the code sees as `sink`. */
  readonly state: object;
  /** Whether no more records are wanted. */
  isDone?(): boolean;
  /** Takes a batch without its records being built, or gives false. */
  takeBatch?(batch: Batch): boolean;
}

/** What a loop needs of its task. */
export interface LoopHost {
  tick(): void;
  /** Fails the task, even if user code downstream catches `error`. */
  poison(error: unknown): void;
}

/** A check, a declaration of the step's output `y` from its input `x`, and whether that opens an inner loop. */
const STEPS: Record<StepKind, { pairs?: true; loops?: true; code(x: string, y: string, f: string): string }> = {
  map: { code: (x, y, f) => `const ${y} = ${f}(${x});` },
  filter: {
    code: (x, y, f) =>
      `const ${y}t = ${f}(${x}); if (!${y}t) continue; const ${y} = ${x};
      if (${y}t !== true && ${y}t instanceof Promise) notATest(labels[${f.slice(1)}]);`,
  },
  keyBy: { code: (x, y, f) => `const ${y} = [${f}(${x}), ${x}];` },
  keys: { pairs: true, code: (x, y) => `const ${y} = ${x}[0];` },
  values: { pairs: true, code: (x, y) => `const ${y} = ${x}[1];` },
  mapValues: { pairs: true, code: (x, y, f) => `const ${y} = [${x}[0], ${f}(${x}[1])];` },
  flatMap: { loops: true, code: (x, y, f) => `${innerLoop(y, `${f}(${x})`, f)}` },
  flatMapValues: {
    pairs: true,
    loops: true,
    code: (x, y, f) => `${innerLoop(`${y}v`, `${f}(${x}[1])`, f)} const ${y} = [${keyOfEach(x)}, ${y}v];`,
  },
};

/** Each loop has its own ways to retain a record and a combined value, made to suit the first object that they meet. */
const RETAIN = ["retain", "retainCombined"].map((name) =>
  `let ${name}Like;
  const ${name} = (value) => typeof value === "object" ? value && (${name}Like ??= copierFor(value))(value) :
    typeof value === "string" ? detach(value) : value;`
).join("\n");

const TICK = "if ((++ticks & 1023) === 0) host.tick();";

function keyOfEach(pair: string): string {
  return `typeof ${pair}[0] === "object" ? retain(${pair}[0]) : ${pair}[0]`;
}

function innerLoop(item: string, items: string, f: string): string {
  return `const ${item}s = ${items};
    if (${item}s == null || ${item}s[Symbol.iterator] === undefined) notIterable(${item}s, labels[${f.slice(1)}]);
    for (const ${item} of ${item}s) { ${TICK}`;
}

function pairCheck(x: string, label: number): string {
  return `if (!Array.isArray(${x}) || ${x}.length !== 2) notAPair(${x}, labels[${label}]);`;
}

function notAPair(record: unknown, label: string): never {
  const way = record instanceof Promise ? "For an async function, use mapAsync" : "Make pairs first, with map or keyBy";
  throw new TypeError(`${label} needs [key, value] records, but got ${describe(record)}. ${way}.`);
}

function notATest(label: string): never {
  throw new TypeError(`The function given to ${label} returned a Promise. Do the async work first, in mapAsync.`);
}

/** Throws for a function that gave something other than records. */
export function notIterable(result: unknown, label: string): never {
  const way = result instanceof Promise ? " For an async function, use mapAsync first." : "";
  throw new TypeError(
    `The function given to ${label} must return an array or other iterable, but returned ${describe(result)}.${way}`,
  );
}

/** The source of both loops over a chunk: by position, and by iterator. */
function loops(steps: readonly Step[], code: Pick<SinkCode, "pairs" | "each">): [byRow: string, byIterator: string] {
  const last = steps.length, opened = steps.filter(({ kind }) => STEPS[kind].loops).length;
  const body = [
    ...steps.map(({ kind }, n) =>
      (STEPS[kind].pairs ? pairCheck(`x${n}`, n) : "") + STEPS[kind].code(`x${n}`, `x${n + 1}`, `f${n}`)
    ),
    `const x = x${last};`,
    code.pairs ? `${pairCheck("x", last)} const key = x[0], value = x[1];` : "",
    code.each,
    "}".repeat(opened),
  ].join("\n");
  // A row is fresh, so what has passed through no function needs no copy.
  const fresh = steps.length === 0
    ? "const retain = (value) => typeof value === 'number' ? value : detachAll(value);"
    : "";
  return [
    `for (let i = 0, end = chunk.length; i < end; i++) { ${fresh} const x0 = chunk.get(i); ${body} }`,
    `for (const x0 of chunk) { ${TICK} ${body} }`,
  ];
}

function declarations(steps: readonly Step[], sinkFns: number): string {
  const names = [...steps.map((_, n) => `f${n}`), ...Array.from({ length: sinkFns }, (_, n) => `g${n}`)];
  return `let ticks = 0; ${names.map((name, n) => `const ${name} = fns[${n}];`).join(" ")}`;
}

const cached = new Recent<unknown>();
const identities = new WeakMap<Callable, number>();
let nextIdentity = 0;

/** Makes loops treat `fn` as they do `original`: the same code, made anew for another partition. */
export function sameCodeAs(fn: Callable, original: Callable): void {
  identities.set(fn, identityOf(original));
}

function identityOf(fn: Callable | undefined): number {
  if (fn === undefined) return -1;
  if (!identities.has(fn)) identities.set(fn, nextIdentity++);
  return identities.get(fn)!;
}

/** Compiles once for each place in the script and set of functions, so the rounds of a job share optimised code. */
function loopFor<T>(steps: readonly Step[], end: string, fns: Fns, labels: string[], source: () => string): T {
  const key = JSON.stringify([steps.map(({ kind }) => kind), end, fns.map(identityOf), labels]);
  const scope = { Rows, labels, notAPair, notATest, notIterable, copierFor, detach, detachAll };
  return cached.get(key, () => compile("loop", scope, RETAIN + source())) as T;
}

type Fns = readonly (Callable | undefined)[];
type Push = (chunk: Chunk, fns: Fns, sink: object, host: LoopHost) => void;
type Pull = (chunks: Iterable<Chunk>, fns: Fns, host: LoopHost) => Generator<unknown>;

/** A function that runs a chunk through `steps` into `sink`. */
export function pushLoop(steps: readonly Step[], sink: Sink, host: LoopHost): (chunk: Chunk) => void {
  const { code, state } = sink, fns = [...steps.map(({ fn }) => fn), ...sink.fns ?? []];
  const labels = [...steps.map(({ label }) => label), sink.label];
  const [byRow, byIterator] = loopFor<Push[]>(steps, code.name, fns, labels, () => {
    const start = `${declarations(steps, fns.length - steps.length)} ${code.before ?? ""}`;
    const usual = code.usual && loops(steps, { ...code, each: code.usual.each });
    const variants = loops(steps, code).map((loop, n) => {
      const body = usual ? `if (${code.usual!.when}) ${usual[n]} else ${loop}` : loop;
      return `(chunk, fns, sink, host) => {${start}\n${body} ${code.after ?? ""}}`;
    });
    return `return [${variants}];`;
  });
  return (chunk) => (chunk instanceof Rows ? byRow : byIterator)(chunk, fns, state, host);
}

/** A function that gives the records of chunks after `steps`, computing each only when it is asked for. */
export function pullLoop(
  steps: readonly Step[],
  label: string,
  host: LoopHost,
): (chunks: Iterable<Chunk>) => Generator<unknown> {
  const fns = steps.map(({ fn }) => fn);
  const pull = loopFor<Pull>(steps, "pull", fns, [...steps.map((step) => step.label), label], () => {
    const [byRow, byIterator] = loops(steps, { each: "yield x;" });
    return `return function* (chunks, fns, host) {
      ${declarations(steps, 0)}
      try {
        for (const chunk of chunks) { host.tick(); if (chunk instanceof Rows) ${byRow} else ${byIterator} }
      } catch (error) { host.poison(error); throw error; }
    };`;
  });
  return (chunks) => pull(chunks, fns, host);
}
