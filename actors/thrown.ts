/**
 * Carries whatever a task throws to another thread or process. Structured clone would drop an error's class and
 * its own properties, and refuse an error that holds a function.
 * @module
 */
import { serialize } from "node:v8";
import { DamagedDataError, JobCancelledError, JobFailedError, KindlingError } from "../core/errors.ts";
import type { ErrorInfo } from "../core/events.ts";

/** A thrown value as plain data. */
export type Thrown = ErrorInfo & ({ readonly value: unknown } | ThrownError);

interface ThrownError {
  readonly name: string;
  /** The nearest of its classes that every thread has. */
  readonly className: string;
  /** Its own properties, `cause` among them. */
  readonly properties: readonly { readonly key: string; readonly enumerable: boolean; readonly thrown: Thrown }[];
  /** An `AggregateError`'s errors. */
  readonly errors?: readonly Thrown[];
}

const MAX_CAUSES = 64;
const CLASSES = new Map<string, { readonly prototype: object }>([
  ...Object.entries({ Error, AggregateError, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError }),
  ...Object.entries({ DOMException, KindlingError, DamagedDataError, JobCancelledError, JobFailedError }),
  ...Object.entries(Deno.errors),
]);

/** The message of an error, or a description of any other value. */
export function messageOf(value: unknown): string {
  if (value instanceof Error) return String(value.message);
  return typeof value === "string" ? value : Deno.inspect(value);
}

/** Turns any value into data that every transport can carry. It never throws. */
export function captureThrown(value: unknown, within: readonly unknown[] = []): Thrown {
  try {
    if (!(value instanceof Error)) return captureValue(value);
    if (within.length >= MAX_CAUSES || within.includes(value)) return captureValue(String(value));
    return captureError(value, [...within, value]);
  } catch {
    return captureValue("A value was thrown that could not be read");
  }
}

function captureValue(value: unknown): Thrown {
  const message = messageOf(value);
  try {
    serialize(value);
    return { message, value };
  } catch {
    return { message, value: message };
  }
}

function captureError(error: Error, within: readonly unknown[]): Thrown {
  const errors = error instanceof AggregateError ? error.errors : undefined;
  const properties = Object.entries(Object.getOwnPropertyDescriptors(error))
    .filter(([key, property]) => "value" in property && !["message", "stack"].includes(key))
    .filter(([key]) => !(errors && key === "errors"))
    .map(([key, { value, enumerable }]) => ({ key, enumerable: !!enumerable, thrown: captureThrown(value, within) }));
  return {
    name: String(error.name),
    message: messageOf(error),
    stack: typeof error.stack === "string" ? error.stack : undefined,
    className: classNameOf(error),
    properties,
    errors: errors?.map((each) => captureThrown(each, within)),
  };
}

function classNameOf(error: Error): string {
  for (let prototype = Object.getPrototypeOf(error);; prototype = Object.getPrototypeOf(prototype)) {
    for (const [name, known] of CLASSES) if (known.prototype === prototype) return name;
  }
}

/** Rebuilds a thrown value, with each stack passed through `mapStack`. */
export function reviveThrown(thrown: Thrown, mapStack: (stack: string) => string = (stack) => stack): unknown {
  if ("value" in thrown) return thrown.value;
  const error: Error = thrown.className === "DOMException"
    ? new DOMException(thrown.message, thrown.name)
    : Object.setPrototypeOf(new Error(thrown.message), CLASSES.get(thrown.className)!.prototype);
  const define = (key: string, value: unknown, enumerable = false): void => {
    Object.defineProperty(error, key, { value, enumerable, writable: true, configurable: true });
  };
  if (error.name !== thrown.name) define("name", thrown.name);
  define("stack", thrown.stack && mapStack(thrown.stack));
  if (thrown.errors) define("errors", thrown.errors.map((each) => reviveThrown(each, mapStack)));
  for (const property of thrown.properties) {
    define(property.key, reviveThrown(property.thrown, mapStack), property.enumerable);
  }
  return error;
}
