/**
 * The first few records in some order. A summary is plain data, so that it can be shuffled and returned.
 * @module
 */
import { compareKeys } from "../../core/key_order.ts";
import { retain } from "../../serde/copy.ts";

/** The best records so far, each with its key. Once there are `k`, the first `k` are in order. */
export type Best = [key: unknown, record: unknown][];

/** Up to this `k` the best are kept in order, which is quicker than sorting them now and then. */
const MOST_INSERTED = 32;

/** Keeps the `k` records whose keys come first (`direction` 1) or last (-1). Of equal keys, the earliest wins. */
export class Ranking {
  constructor(private readonly k: number, private readonly direction: number) {}

  /** Adds a copy of `record` if it may be among the best. */
  add(best: Best, key: unknown, record: unknown): Best {
    if (best.length >= this.k && this.direction * compareKeys(key, best[this.k - 1][0]) >= 0) return best;
    const kept = retain(record);
    best.push([key === record ? kept : retain(key), kept]);
    if (this.k <= MOST_INSERTED) return this.#insertLast(best);
    return best.length === this.k || best.length >= 2 * this.k ? this.trim(best) : best;
  }

  /** The best of both, in order. It may change `a`. */
  merge(a: Best, b: Best): Best {
    if (this.k > MOST_INSERTED) return this.trim(a.concat(b));
    for (const entry of b) {
      a.push(entry);
      this.#insertLast(a);
    }
    return a;
  }

  /** Sorts, and drops all but `k`. */
  trim(best: Best): Best {
    best.sort((a, b) => this.direction * compareKeys(a[0], b[0]));
    best.length = Math.min(best.length, this.k);
    return best;
  }

  #insertLast(best: Best): Best {
    let at = best.length - 1;
    const entry = best[at];
    for (; at > 0 && this.direction * compareKeys(entry[0], best[at - 1][0]) < 0; at--) best[at] = best[at - 1];
    best[at] = entry;
    if (best.length > this.k) best.pop();
    return best;
  }
}
