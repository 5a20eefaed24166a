/**
 * Finds the centres of three clouds of points. The points are cached, and each round's function captures the centres.
 *
 *     deno run -A examples/k_means.ts
 * @module
 */
import { SparkContext } from "../mod.ts";

type Point = { x: number; y: number };

const CLOUDS: Point[] = [{ x: 1, y: 2 }, { x: 11, y: 4 }, { x: 5, y: 11 }];

function distance(a: Point, b: Point): number {
  return Math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2);
}

function nearest(centres: Point[], point: Point): number {
  let best = 0;
  for (let i = 1; i < centres.length; i++) if (distance(centres[i], point) < distance(centres[best], point)) best = i;
  return best;
}

await using sc = new SparkContext();

const points = sc.range(0, 90_000).map((n): Point => {
  const { x, y } = CLOUDS[n % CLOUDS.length], radius = n % 97 / 25;
  return { x: x + radius * Math.cos(n), y: y + radius * Math.sin(n) };
}).cache();

let centres: Point[] = [{ x: 2, y: 3 }, { x: 4, y: 3 }, { x: 3, y: 5 }];
for (let moved = Infinity; moved > 0.001;) {
  const means = await points.map((point) => [nearest(centres, point), { ...point, count: 1 }])
    .reduceByKey((a, b) => ({ x: a.x + b.x, y: a.y + b.y, count: a.count + b.count }))
    .mapValues(({ x, y, count }) => ({ x: x / count, y: y / count }))
    .collectAsMap();
  const next = centres.map((centre, i) => means.get(i) ?? centre);
  moved = Math.max(...next.map((centre, i) => distance(centre, centres[i])));
  centres = next;
}

for (const { x, y } of centres) console.log(`${x.toFixed(2)} ${y.toFixed(2)}`);
