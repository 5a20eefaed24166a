/**
 * Names for the classes of records, so that an instance gets its class back in another thread, process or run.
 * @module
 */
import { KindlingError } from "../core/errors.ts";
import { SHIP } from "./closure/hooks.ts";

const ids = new WeakMap<object, string>();
const prototypes = new Map<string, WeakRef<object>>();
const collectors: Set<object>[] = [];
let adoptionCount = 0;

const COMMENTS_AND_STRINGS = /\/\/.*|\/\*[^]*?\*\/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/g;

/** The constructor whose `prototype` this is, if there is one. */
export function constructorOf(prototype: object): (new () => object) | undefined {
  const value = Object.getOwnPropertyDescriptor(prototype, "constructor")?.value;
  return typeof value === "function" && value.prototype === prototype ? value : undefined;
}

/** Whether the runtime supplies this class, so that its instances hold state that a copy would miss. */
export function isHostClass(type: new () => object): boolean {
  const supplies = (home: object): boolean => Reflect.get(home, type.name) === type;
  // What a script or the REPL puts on the global object is enumerable; the runtime's classes are not.
  return (supplies(globalThis) && !Object.prototype.propertyIsEnumerable.call(globalThis, type.name)) ||
    supplies(Deno) || supplies(Deno.errors) || /\[native code\]\s*\}$/.test(Function.prototype.toString.call(type));
}

function privateMemberOf(type: new () => object): string | undefined {
  const source = Function.prototype.toString.call(type).replace(COMMENTS_AND_STRINGS, "");
  const statics = new Set(Array.from(source.matchAll(/\bstatic\s+(?:\w+\s+|\*\s*)*(#[\w$]+)/g), (match) => match[1]));
  return Array.from(source.matchAll(/[\w$)\]?]\s*\.(#[\w$]+)/g), (match) => match[1]).find((name) =>
    !statics.has(name)
  );
}

/** Built-in classes that a user's class may extend, since their state can be read and copied. */
const COPYABLE_BASES = new Set<unknown>(
  [Object, Array, Map, Set, Date, RegExp, Error, Object.getPrototypeOf(Uint8Array)].map((type) => type.prototype),
);

/** Why a copy of an object with this prototype would not behave like it, or undefined if it would. */
export function obstacleOf(prototype: object | null): string | undefined {
  if (prototype && SHIP in prototype) return "it belongs to the driver. Use plain data, such as what an action gives";
  for (let link = prototype; link && !COPYABLE_BASES.has(link); link = Object.getPrototypeOf(link)) {
    const type = constructorOf(link);
    if (!type) continue;
    if (isHostClass(type)) {
      const isCopyable = link instanceof Error || Object.getPrototypeOf(type) === Object.getPrototypeOf(Uint8Array);
      if (isCopyable && type.name !== "DOMException") continue;
      return `the state of a ${type.name} is kept by the runtime. Use plain data that describes it instead`;
    }
    const member = privateMemberOf(type);
    if (member) {
      return `${type.name} has the private member ${member}, which can't be copied. ` +
        `Declare it as \`private ${member.slice(1)}\` instead, or create the object inside the task`;
    }
  }
  return undefined;
}

/** The class's id, given out on first use, whether or not its instances can be records. */
export function registerClass(prototype: object): string {
  let id = ids.get(prototype);
  if (id !== undefined) return id;
  const name = String(constructorOf(prototype)?.name || "anonymous");
  id = name;
  for (let n = 2; prototypes.get(id)?.deref(); n++) id = `${name}#${n}`;
  ids.set(prototype, id);
  prototypes.set(id, new WeakRef(prototype));
  return id;
}

/** On an executor: records of class `id` get this prototype from now on, and only shipped classes have ids. */
export function adoptClasses(classes: Iterable<readonly [id: string, prototype: object]>): void {
  adoptionCount++;
  for (const [id, prototype] of classes) {
    ids.set(prototype, id);
    prototypes.set(id, new WeakRef(prototype));
  }
}

/** How often classes were adopted: 0 on the driver. While it stays the same, so does each id's prototype. */
export function adoptions(): number {
  return adoptionCount;
}

/** The id that a class already has. On an executor, several copies of one class share an id. */
export function knownClassId(prototype: object): string | undefined {
  return ids.get(prototype);
}

const keepable = new WeakMap<object, boolean>();

/** The id under which instances with this prototype are stored, or undefined if they can't be kept faithfully. */
export function classIdOf(prototype: object): string | undefined {
  let isKeepable = keepable.get(prototype);
  if (isKeepable === undefined) {
    const type = constructorOf(prototype);
    isKeepable = type !== undefined && !isHostClass(type) && obstacleOf(prototype) === undefined;
    keepable.set(prototype, isKeepable);
  }
  if (!isKeepable) return undefined;
  for (const collector of collectors) collector.add(constructorOf(prototype)!);
  return adoptionCount > 0 ? ids.get(prototype) : registerClass(prototype);
}

/** The prototype for instances of the class with this id. */
export function prototypeOf(id: string): object {
  const prototype = prototypes.get(id)?.deref();
  if (prototype) return prototype;
  const name = id.replace(/#\d+$/, "");
  throw new KindlingError(
    `These records are instances of the class ${name}, which this job does not know. Declare the class and ` +
      `mention it in a function of the RDD that reads them, such as .filter((record) => record instanceof ${name})`,
  );
}

/** Runs `fn` and gives the constructors of the classes whose ids were asked for meanwhile. */
export function collectClasses(fn: () => void): object[] {
  const found = new Set<object>();
  collectors.push(found);
  try {
    fn();
  } finally {
    collectors.pop();
  }
  return [...found];
}

function describeRefusal(value: unknown): string {
  if (typeof value === "function") {
    return `a function (${value.name || "anonymous"}). Keep data in records, and call the function in an operator`;
  }
  if (typeof value === "symbol") return `a symbol (${String(value)}). Use a string instead`;
  if (value instanceof Promise) return "a Promise. For an async function, use mapAsync instead of map";
  const prototype = Object.getPrototypeOf(value);
  const type = prototype && constructorOf(prototype);
  const name = type?.name || Object.prototype.toString.call(value).slice(8, -1);
  if (value instanceof Iterator) return `an iterator (${name}). Spread it into an array, or use flatMap`;
  if (!type) return `an object (${name}) whose prototype belongs to no class. Use a class or a plain object`;
  const obstacle = obstacleOf(prototype) ??
    "its class was declared inside a task's function, or loaded there. Declare or import it outside the function. " +
      "If it is a package's class that the package does not export, use plain data";
  return `an instance of ${name}: ${obstacle}`;
}

/** Throws the error for a value that can't be part of a record, naming it and the way out. */
export function refuse(value: unknown): never {
  throw new KindlingError(`A record can't hold ${describeRefusal(value)}.`);
}
