import { Random } from "../../core/random.ts";

/** Seeded choices for property tests. */
export class Dice extends Random {
  /** An integer from 0 up to, but not including, `bound`. */
  below(bound: number): number {
    return Math.floor(this.next() * bound);
  }

  /** True with probability `p`. */
  chance(p = 0.5): boolean {
    return this.next() < p;
  }

  /** One of `items`. */
  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  /** Up to `most` results of `make`. */
  some<T>(most: number, make: (at: number) => T): T[] {
    return Array.from({ length: this.below(most + 1) }, (_, at) => make(at));
  }
}

/** The seeds of a property test. `TEST_CASES=5000` tries more, and `TEST_SEED=17` replays one or starts there. */
export function seeds(usual: number): number[] {
  const first = Deno.env.get("TEST_SEED"), length = Number(Deno.env.get("TEST_CASES") ?? (first ? 1 : usual));
  return Array.from({ length }, (_, at) => Number(first ?? 0) + at);
}

/** Runs `check` for each seed. A failure says how to replay it. */
export async function forSeeds(all: number[], check: (dice: Dice, seed: number) => unknown): Promise<void> {
  for (const seed of all) {
    try {
      await check(new Dice(seed), seed);
    } catch (cause) {
      throw new Error(`Replay with TEST_SEED=${seed}`, { cause });
    }
  }
}
