/**
 * The records of the breadth table. They are made in the timed job, so every row includes that cost.
 * @module
 */
import type { RDD, SparkContext } from "../../mod.ts";

class Point {
  constructor(readonly x: number, readonly y: number) {}
}

/** Ways to make a value from an integer. Different integers give different values. */
export const SHAPES = {
  "integer": (i: number) => i,
  "float": (i: number) => i / 7,
  "short string": (i: number) => `k${i}`,
  "long string": (i: number) =>
    `https://shop.example/catalogue/garden/tools/${i}/reviews?sort=newest&language=en&page=1`,
  "non-ASCII": (i: number) => `東京-${i}-Ærø🔥`,
  "tuple": (i: number) => [i >> 4, `t${i & 15}`],
  "object": (i: number) => ({ id: i, name: `n${i & 1023}`, active: i % 2 === 0 }),
  "nested": (i: number) => ({ id: i, tags: [i & 3, i & 7, i & 15].slice(i % 3), place: { city: `c${i & 63}` } }),
  "mixed": (i: number) => i % 4 === 0 ? i : i % 4 === 1 ? `k${i}` : i % 4 === 2 ? [i, null] : { id: i },
  "class": (i: number) => new Point(i >> 8, i & 255),
} satisfies Record<string, (i: number) => unknown>;

/** The name of a shape. */
export type Shape = keyof typeof SHAPES;

/** How a row's records differ from the base: uniform integer keys and integer values, in 8 partitions. */
export interface Layout {
  key?: Shape;
  value?: Shape;
  /** Keys follow Zipf's law, so a few have most of the records. */
  skewed?: boolean;
  partitions?: number;
}

/** What an operation works on. */
export interface Input {
  sc: SparkContext;
  count: number;
  partitions: number;
  /** Nothing is there yet. */
  path: string;
  /** `count` integers. */
  numbers: RDD<number>;
  /** `count` pairs, with ten for each key on average. */
  pairs: RDD<[unknown, unknown]>;
  /** A pair for each key. */
  table: RDD<[unknown, unknown]>;
}

/** The RDDs of one run. */
export function makeInput(sc: SparkContext, count: number, path: string, layout: Layout): Input {
  const { skewed, partitions = 8 } = layout, keys = Math.ceil(count / 10);
  const key = SHAPES[layout.key ?? "integer"], value = SHAPES[layout.value ?? "integer"];
  const scatter = (i: number): number => Math.imul(i, 0x9e3779b1) >>> 1;
  const pick = skewed
    ? (i: number): number => Math.floor(keys ** (scatter(i) / 2 ** 31)) - 1
    : (i: number): number => scatter(i) % keys;
  const numbers = sc.range(0, count, 1, partitions);
  return {
    sc,
    count,
    partitions,
    path,
    numbers,
    pairs: numbers.map((i): [unknown, unknown] => [key(pick(i)), value(i)]),
    table: sc.range(0, keys, 1, partitions).map((i): [unknown, unknown] => [key(i), value(i)]),
  };
}
