/**
 * Turns a snapshot back into functions and data, on an executor.
 * @module
 */
import { Buffer } from "node:buffer";
import { runInThisContext } from "node:vm";
import { KindlingError } from "../../core/errors.ts";
import { adoptClasses, knownClassId, obstacleOf } from "../classes.ts";
import { decodeGraph } from "../graph.ts";
import { GraphReader } from "../graph_reader.ts";
import { GraphWriter } from "../graph_writer.ts";
import { fixedValue, type Host, memberOf, remake } from "./links.ts";
import { type Compiled, type Header, isFixed, isObject, type Program, PROGRAM_FILE, splitSections } from "./program.ts";

export type { Host };

/** A snapshot's roots, for one task attempt. */
export interface Revived {
  /** In the order in which they were captured. */
  values: unknown[];
  /** Throws if a root that is run only for its effects has changed captured data. */
  assertUnchanged(): void;
  /** Ends the attempt's use of the values, so that a later attempt can have the same functions. */
  release(): void;
}

/** One compilation of a program. */
interface Instance {
  program: Program;
  compiled: Compiled;
  /** The values of the fixed links. */
  links: unknown[];
  classes: [id: string, prototype: object][];
  /** The keys that each function and prototype has from its source or from the snapshot. */
  ownKeys?: Map<object, Set<PropertyKey>>;
}

type Properties = [PropertyKey, PropertyDescriptor][];

const MAX_POOLED = 512;
const MAX_IDLE_STRING = 1000;
const STATICS = Symbol.for("kindling.statics");

/** Released instances by program id, the least recently used first. Reusing them keeps V8's optimised code. */
const pool = new Map<string, Instance[]>();
let pooled = 0;
let compilations = 0;

function takeFromPool(id: string): Instance | undefined {
  const idle = pool.get(id), instance = idle?.pop();
  if (instance) pooled--;
  if (idle?.length === 0) pool.delete(id);
  return instance;
}

function returnToPool(id: string, instance: Instance): void {
  const idle = pool.get(id) ?? [];
  pool.delete(id);
  pool.set(id, [...idle, instance]);
  if (++pooled > MAX_POOLED) takeFromPool(pool.keys().next().value!);
}

/** The function in a literal that has only that. */
function firstMember(holder: object): unknown {
  const { value, get, set } = Object.getOwnPropertyDescriptor(holder, Reflect.ownKeys(holder)[0])!;
  return value ?? get ?? set;
}

/** Each snapshot has its own copy of a class, and an instance of one copy must be an instance of all. */
function hasInstance(this: { prototype: object }, value: unknown): boolean {
  if (Function.prototype[Symbol.hasInstance].call(this, value)) return true;
  const id = knownClassId(this.prototype);
  if (id === undefined || !isObject(value)) return false;
  for (let link = Object.getPrototypeOf(value); link; link = Object.getPrototypeOf(link)) {
    if (knownClassId(link) === id) return true;
  }
  return false;
}

async function instantiate(id: string, program: Program, host: Host): Promise<Instance> {
  const links: unknown[] = [];
  for (const link of program.links) links.push(link.kind === "member" ? link : (await fixedValue(link, host)).value);
  // V8 shares type feedback between identical sources.
  const factory = runInThisContext(`${program.code} // ${compilations++}`, { filename: PROGRAM_FILE + id });
  const compiled: Compiled = factory(links, memberOf, firstMember);
  for (const [index, link] of program.links.entries()) {
    if (link.kind === "function") links[index] = compiled.functions[link.index];
    else if (link.kind === "member") links[index] = memberOf(links[link.of] as object, link);
  }
  const classes = program.classes.map(([classId, link]): [string, object] => {
    const type = links[link] as new () => object;
    if (program.links[link].kind === "function" && type[Symbol.hasInstance] === Function[Symbol.hasInstance]) {
      Object.defineProperty(type, Symbol.hasInstance, { value: hasInstance, configurable: true });
    }
    return [classId, type.prototype];
  });
  return { program, compiled, links, classes };
}

function defineAll(target: object, properties: Properties): void {
  for (const [key, descriptor] of properties) {
    if (key === STATICS) Reflect.set(target, key, descriptor.value);
    else Object.defineProperty(target, key, descriptor);
  }
}

/** Puts a snapshot's values in their places. */
function apply(instance: Instance, links: unknown[], values: unknown[]): void {
  instance.compiled.set(values);
  for (const [index, step] of instance.program.steps.entries()) {
    if (!("on" in step)) continue;
    const target = links[step.on] as WeakMap<object, unknown> & WeakSet<object>, value = values[index];
    if (step.kind === "properties") defineAll(target, value as Properties);
    else if (step.kind === "parent") Object.setPrototypeOf(target, value as object | null);
    else for (const entry of value as unknown[][]) Reflect.apply(target.set ?? target.add, target, entry);
  }
  instance.ownKeys ??= new Map(
    [...instance.compiled.functions, ...instance.classes.map(([, prototype]) => prototype)]
      .map((owner) => [owner, new Set(Reflect.ownKeys(owner))]),
  );
}

/** Lets go of a task's data, and of whatever the task hung on the functions. */
function clear({ program, compiled, links, ownKeys }: Instance, values: unknown[]): void {
  const kept = new Set(program.kept);
  // Leaving a small primitive lets V8 go on treating it as a constant.
  const isSmall = (value: unknown): boolean =>
    typeof value === "string" ? value.length <= MAX_IDLE_STRING : !isObject(value);
  compiled.set(compiled.get().map((value, step) => isSmall(value) || kept.has(step) ? value : undefined));
  for (const [index, step] of program.steps.entries()) {
    if (step.kind !== "properties" || kept.has(index) || !isFixed(program.links[step.on])) continue;
    for (const [key] of values[index] as Properties) Reflect.deleteProperty(links[step.on] as object, key);
  }
  for (const [owner, keys] of ownKeys!) {
    for (const key of Reflect.ownKeys(owner)) if (!keys.has(key)) Reflect.deleteProperty(owner, key);
  }
}

/** Gives a check that throws if a watched value is no longer as it is now. */
function watch({ program, compiled }: Instance, links: unknown[], values: unknown[]): () => void {
  if (program.watched.length === 0) return () => {};
  const opaque = new Map<unknown, number>(links.map((value, index) => [value, index]));
  const isData = (value: object | symbol): boolean =>
    typeof value === "object" && !(value instanceof RegExp) && !opaque.has(value) &&
    !obstacleOf(Object.getPrototypeOf(value));
  const encodeAll = (): Uint8Array[] => {
    const variables = compiled.get();
    return program.watched.map(([index]) => {
      const step = program.steps[index];
      const writer = new GraphWriter((it) =>
        isData(it) ? undefined : opaque.getOrInsert(it, links.length + opaque.size)
      );
      if (step.kind === "properties") writer.write(Object.getOwnPropertyDescriptors(links[step.on]));
      else writer.write(index in variables ? variables[index] : values[index]);
      return writer.finish();
    });
  };
  const before = encodeAll();
  return () => {
    const changed = encodeAll().findIndex((bytes, index) => Buffer.compare(bytes, before[index]) !== 0);
    if (changed >= 0) throw new KindlingError(program.watched[changed][1]);
  };
}

/**
 * Revives a snapshot with fresh data. The functions are those of a released snapshot with the same code, if there
 * is one, and are never those of another that is still in use.
 */
export async function revive(bytes: Uint8Array, host: Host): Promise<Revived> {
  const [header, programBytes, data] = splitSections(bytes);
  const { id, inputs, keepsMuch } = decodeGraph(header) as Header;
  const instance = takeFromPool(id) ?? await instantiate(id, decodeGraph(programBytes) as Program, host);
  const { program } = instance;
  adoptClasses(instance.classes);

  const links = [...instance.links];
  let input = 0;
  for (const [index, link] of program.links.entries()) {
    if (link.kind === "new") links[index] = remake(link.path, inputs[input++] as unknown[]);
    else if (link.kind === "shared") links[index] = await host.shared(inputs[input++]);
  }
  const reader = new GraphReader(data, links);
  const values = program.steps.map(() => reader.read());
  apply(instance, links, values);

  let isReleased = false;
  return {
    values: values.filter((_, step) => program.steps[step].kind === "root"),
    assertUnchanged: watch(instance, links, values),
    release(): void {
      if (isReleased) return;
      isReleased = true;
      clear(instance, values);
      if (!keepsMuch) returnToPool(id, instance);
    },
  };
}
