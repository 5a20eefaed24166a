/**
 * Random shapes of records and keys.
 * @module
 */
import type { Dice } from "./dice.ts";

/** A class whose instances are records. */
export class Point {
  constructor(readonly x: unknown, readonly y: unknown) {}
}

/** The same fields as a {@link Point}, and yet never equal to one. */
class Pixel extends Point {}

/** Makes a new value of one shape at each call. */
export type Shape = () => unknown;

// deno-fmt-ignore
const NUMBERS = [
  0, -0, NaN, -NaN, 1, -1, 0.5, -0.5, Infinity, -Infinity, 2 ** 31 - 1, 2 ** 31, -(2 ** 31), -(2 ** 31) - 1, 2 ** 32 - 1,
  2 ** 32, 2 ** 53, 1 + Number.EPSILON, 1 + 2 * Number.EPSILON, Number.MIN_VALUE, -Number.MIN_VALUE, Number.MAX_VALUE,
];
const ALPHABETS = [
  ["a", "b"],
  [..."abcdefghijklmnopqrstuvwxyz 019"],
  ["\0", "a", "\x7f", "\x80", "é", "\xff"],
  ["a", "\u0100", "語", "😀", "\ufeff", "\ufffd", "\uffff"],
  ["a", "\ud800", "\udfff", "\ud83d", "\ude00"],
];
const NAMES = ["a", "b", "c", "", "0", "7", "length", "__proto__", "constructor", 'q"\\\n', "語"];

function strings(dice: Dice): Shape {
  const alphabet = dice.pick(ALPHABETS), most = dice.pick([1, 3, 8, 14, 40]);
  const text = (): string => dice.some(most, () => dice.pick(alphabet)).join("");
  // A shared start defeats whatever sorts or hashes by a prefix.
  const prefix = dice.pick(alphabet).repeat(dice.pick([0, 0, 0, 3, 7, 16, 300]));
  return () => prefix + text();
}

function typedArrays(dice: Dice): Shape {
  return dice.pick<Shape>([
    () => Uint8Array.from(dice.some(5, () => dice.pick([0, 1, 127, 255]))),
    () => Int16Array.from([9, ...dice.some(3, () => dice.below(5) - 2)]).subarray(1),
    () => Float64Array.from(dice.some(3, () => dice.pick(NUMBERS))),
    () => dice.pick([Float32Array, Int32Array, Uint8ClampedArray]).of(dice.below(3)),
    () => BigInt64Array.from(dice.some(2, () => BigInt(dice.below(5) - 2) << 60n)),
  ]);
}

function leaf(dice: Dice): Shape {
  const spread = dice.pick([3, 50, 5000, 2 ** 31]), signed = (): number => dice.below(2 * spread) - spread;
  return dice.pick<Shape>([
    () => dice.below(spread),
    () => dice.below(spread),
    signed,
    () => signed() / 7,
    () => dice.pick(NUMBERS),
    () => dice.chance(0.97) ? dice.below(spread) : dice.pick(NUMBERS),
    () => BigInt(signed()) << dice.pick([0n, 0n, 40n, 70n]),
    strings(dice),
    strings(dice),
    strings(dice),
    () => dice.chance(),
    () => dice.pick([null, undefined, false, 0, "", 1, "1", 1n, true, "null"]),
    () => new Date(dice.chance(0.95) ? signed() * 1000 : NaN),
    typedArrays(dice),
    () => new RegExp(dice.pick(["a+", "/", "語"]), dice.pick(["", "g", "iu"])),
  ]);
}

/** A random shape, nested at most `depth` deep. Every value that it makes can be a key. */
export function randomShape(dice: Dice, depth = 3): Shape {
  if (depth === 0 || dice.chance(0.5)) return leaf(dice);
  const [a, b, c] = [0, 1, 2].map(() => randomShape(dice, depth - 1));
  const [first, second] = [dice.pick(NAMES), dice.pick(NAMES)], rarely = dice.pick([0.5, 0.1, 0.005]);
  return dice.pick<Shape>([
    () => [a(), b()],
    () => [a(), b()],
    () => [a(), b(), c()],
    () => dice.some(dice.chance(0.95) ? 3 : 20, a),
    () => ({ id: a(), name: b() }),
    () => ({ [first]: a(), [second]: b() }),
    () => dice.chance() ? { p: a(), q: b() } : { q: b(), p: a() },
    () => Object.fromEntries(dice.some(3, () => [dice.pick(NAMES), a()])),
    () => new Point(a(), b()),
    () => new (dice.pick([Point, Pixel]))(a(), 0),
    () => new Map(dice.some(2, () => [a(), b()])),
    () => new Set(dice.some(3, a)),
    () => dice.chance(rarely) ? dice.pick([null, undefined]) : a(),
    () => dice.chance(rarely) ? b() : a(),
    () => dice.pick([a, b, c])(),
  ]);
}
