import type { Payload } from "../core/driver_api.ts";
import { DamagedDataError, KindlingError } from "../core/errors.ts";
import type { PayloadRelay } from "./protocol.ts";
import type { Answer } from "./requests.ts";

/** Smaller payloads aren't worth a second hop. */
const MIN_RELAYED_BYTES = 1 << 20;

/** The bytes that the driver holds for executors. */
export class Payloads {
  readonly #held = new Map<number, { readonly payload: Payload; readonly holders: string[] }>();

  put(id: number, payload: Payload): void {
    this.#held.set(id, { payload, holders: [] });
  }

  drop(id: number): void {
    this.#held.delete(id);
  }

  /** A payload's bytes. A host that will keep them is sent to an earlier one, so that hosts form a binary tree. */
  async serve(id: number, keeper: string | undefined): Promise<Answer> {
    const held = this.#held.get(id);
    if (!held) throw new KindlingError("A task asked for a broadcast or a collection that was destroyed");
    const { payload, holders } = held;
    if (keeper !== undefined && payload.length >= MIN_RELAYED_BYTES && !holders.includes(keeper)) {
      const place = holders.push(keeper) - 1;
      if (place > 0) {
        return { value: { hostId: holders[(place - 1) >> 1], length: payload.length } satisfies PayloadRelay };
      }
    }
    if (payload instanceof Uint8Array) return { buffers: [payload] };
    const bytes = new Uint8Array(payload.length);
    using file = await Deno.open(payload.path);
    await file.seek(payload.offset, Deno.SeekMode.Start);
    for (let filled = 0; filled < bytes.length;) {
      const count = await file.read(bytes.subarray(filled, filled + (8 << 20)));
      if (count === null) throw new DamagedDataError(`${payload.path} was cut short`);
      filled += count;
    }
    return { buffers: [bytes] };
  }
}
