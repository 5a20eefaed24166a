import { KindlingError } from "../core/errors.ts";
import { collectClasses } from "../serde/classes.ts";
import { SHIP } from "../serde/closure/hooks.ts";
import { encodeGraph } from "../serde/graph.ts";
import { TYPED_ARRAYS } from "../serde/shape.ts";
import { sharedParts } from "./graph/captured.ts";
import type { Engine } from "./graph/engine.ts";
import type { SharedToken } from "./plan.ts";
import { decodeBroadcast, destroyedMessage } from "./task/shared_variables.ts";

/** A read-only value that reaches each executor once, however many tasks use it. */
export interface Broadcast<T> {
  /** Its id in the context. */
  readonly id: number;
  /** The value as it was when it was broadcast. Don't change it. */
  readonly value: T;
  /** Frees the executors' copies. A task that needs one again gets it again. */
  unpersist(): Promise<void>;
  /** Frees every copy. The broadcast can't be used afterwards. */
  destroy(): Promise<void>;
}

/** A broadcast on the driver. */
export class DriverBroadcast<T> implements Broadcast<T> {
  readonly id: number;
  readonly #engine: Engine;
  readonly #view: string | undefined;
  #bytes: Uint8Array | undefined;
  #decoded: { value: T } | undefined;

  constructor(engine: Engine, value: T) {
    this.#engine = engine;
    this.#view = Object.entries(TYPED_ARRAYS).find(([, type]) => value?.constructor === type)?.[0];
    const classes = collectClasses(() => this.#bytes = this.#view ? bytesOf(value as Uint8Array) : encodeGraph(value));
    sharedParts.set(this, { engine, classes });
    this.id = engine.holdPayload(this, this.#bytes!);
  }

  get value(): T {
    const bytes = this.#liveBytes();
    return (this.#decoded ??= { value: decodeBroadcast(this.#view ? bytes.slice() : bytes, this.#view) as T }).value;
  }

  unpersist(): Promise<void> {
    return this.#engine.release({ payloadIds: [this.id] });
  }

  destroy(): Promise<void> {
    this.#bytes = this.#decoded = undefined;
    this.#engine.driver.dropPayloads([this.id]);
    return this.unpersist();
  }

  [SHIP](): SharedToken {
    this.#liveBytes();
    this.#engine.checkRunning();
    return { kind: "broadcast", id: this.id, view: this.#view };
  }

  #liveBytes(): Uint8Array {
    if (this.#bytes) return this.#bytes;
    throw new KindlingError(destroyedMessage(this.id));
  }
}

function bytesOf({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength).slice();
}
