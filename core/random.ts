import { hashKey, mixHash } from "./key_hash.ts";

/** A seeded source of random numbers (sfc32), so that a recomputed partition draws the same ones. */
export class Random {
  readonly #state = new Int32Array(4);

  /** Each `stream` of one `seed` is independent of the others. */
  constructor(seed: number, stream = 0) {
    this.#state.set([mixHash(hashKey(seed)), mixHash(stream + 0x9e3779b9), 0x6a09e667, 1]);
    for (let i = 0; i < 16; i++) this.next();
  }

  /** A number from 0 up to, but not including, 1. */
  next(): number {
    const state = this.#state, b = state[1], c = state[2];
    const result = state[0] + b + state[3]++ | 0;
    state[0] = b ^ b >>> 9;
    state[1] = c + (c << 3);
    state[2] = (c << 21 | c >>> 11) + result;
    return (result >>> 0) / 2 ** 32;
  }

  /** A draw from the Poisson distribution. */
  poisson(mean: number): number {
    let count = 0;
    // The waits between events are exponential; adding them avoids exp(-mean), which underflows.
    for (let time = 0; (time -= Math.log(1 - this.next())) < mean;) count++;
    return count;
  }
}

/** A seed for when the user gives none. It is drawn once, on the driver. */
export function randomSeed(): number {
  return Math.floor(Math.random() * 2 ** 32);
}
