/**
 * The rows of the breadth table: every operation at the base, then the main ones along each axis in turn.
 * @module
 */
import type { ShuffleName } from "../../mod.ts";
import { type Layout, type Shape, SHAPES } from "./data.ts";
import { OPERATIONS } from "./operations.ts";

/** One row. */
export interface Case extends Layout {
  name: string;
  operation: string;
  shuffle?: ShuffleName;
  /** Whether executors are processes, whatever the master of the other rows. */
  processes?: boolean;
}

const SHUFFLES = ["reduceByKey", "groupByKey", "sortByKey", "join"];
const OTHER_SHAPES = Object.keys(SHAPES).filter((shape) => shape !== "integer") as Shape[];
const MANAGERS: ShuffleName[] = ["hash", "hash-consolidated", "sort", "bypass"];

function vary(operations: string[], label: string, change: Partial<Case>): Case[] {
  return operations.map((operation) => ({ name: `${operation}, ${label}`, operation, ...change }));
}

/** Every row. */
export const CASES: Case[] = [
  ...Object.keys(OPERATIONS).map((operation) => ({ name: operation, operation })),
  ...OTHER_SHAPES.flatMap((key) => vary([...SHUFFLES, "distinct"], `${key} keys`, { key })),
  ...OTHER_SHAPES.flatMap((value) =>
    vary(["reduceByKey", "groupByKey", "cache", "collect"], `${value} values`, { value })
  ),
  ...vary(SHUFFLES, "skewed keys", { skewed: true }),
  ...[2, 200, 1000].flatMap((n) => vary(["reduceByKey", "sortByKey"], `${n} partitions`, { partitions: n })),
  ...MANAGERS.flatMap((shuffle) => vary(["reduceByKey", "groupByKey"], `${shuffle} manager`, { shuffle })),
  ...vary([...SHUFFLES, "collect", "broadcastJoin", "parallelize", "persist MEMORY_ONLY_2"], "processes", {
    processes: true,
  }),
];
