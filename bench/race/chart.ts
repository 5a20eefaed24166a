/**
 * Draws the race as SVG: a panel for each set, with a bar for each job's speed-up.
 * @module
 */
import { times } from "../lib/table.ts";

/** One set's results. */
export interface Panel {
  title: string;
  bars: { name: string; ratio: number }[];
}

const [PANEL_WIDTH, LABEL_WIDTH, LONGEST_BAR, TOP, LINE] = [430, 105, 250, 92, 24];
const [INK, FAINT, LOSS, WIN] = ["#1f2328", "#656d76", "#b6bfc9", "#d9480f"];

const text = (x: number, y: number, markup: string, attributes = ""): string =>
  `<text x="${x}" y="${y}" ${attributes}>${markup}</text>`;

function drawPanel({ title, bars }: Panel, left: number, unit: number): string[] {
  const x = left + LABEL_WIDTH, bottom = TOP + bars.length * LINE + 10;
  return [
    text(left, TOP, title, `font-weight="bold"`),
    ...bars.toSorted((a, b) => b.ratio - a.ratio).flatMap(({ name, ratio }, i) => {
      const y = TOP + (i + 1) * LINE + 2, width = Math.round(ratio * unit);
      return [
        text(x - 8, y, name, `text-anchor="end"`),
        `<rect x="${x}" y="${y - 13}" width="${width}" height="17" rx="2" fill="${ratio >= 1 ? WIN : LOSS}"/>`,
        text(x + Math.max(width, unit) + 6, y, times(ratio)),
      ];
    }),
    `<path d="M${x + unit} ${TOP + 8}V${bottom}" stroke="${INK}" stroke-dasharray="3 3"/>`,
    text(x + unit, bottom + 15, "Spark", `text-anchor="middle" fill="${FAINT}"`),
  ];
}

/** The chart, with all panels on one scale. */
export function drawChart(panels: Panel[], subtitle: string): string {
  const unit = Math.floor(LONGEST_BAR / Math.max(1, ...panels.flatMap(({ bars }) => bars.map(({ ratio }) => ratio))));
  const width = 20 + panels.length * PANEL_WIDTH;
  const height = TOP + Math.max(...panels.map(({ bars }) => bars.length)) * LINE + 45;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}"`,
    `  font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13" fill="${INK}">`,
    `<rect width="100%" height="100%" fill="white"/>`,
    text(20, 32, "Kindling's speed as a multiple of Spark's", `font-size="18" font-weight="bold"`),
    text(20, 54, subtitle, `fill="${FAINT}"`),
    ...panels.flatMap((panel, i) => drawPanel(panel, 20 + i * PANEL_WIDTH, unit)),
    "</svg>\n",
  ].join("\n");
}
