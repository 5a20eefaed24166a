/**
 * Draws comparisons as SVG: a row of panels for each workload, on one scale, with a bar for each manager.
 * @module
 */
import type { ShuffleComparison } from "../../mod.ts";

/** One workload at one partition count. */
export interface Panel {
  workload: string;
  partitions: number;
  rows: ShuffleComparison[];
}

const [LEFT, TOP, PANEL_WIDTH, LONGEST_BAR, LINE] = [150, 72, 295, 135, 22];
const [INK, FAINT, BAR, BEST] = ["#1f2328", "#656d76", "#b6bfc9", "#d9480f"];

function text(x: number, y: number, content: string, attributes = ""): string {
  const escaped = content.replace(/[&<]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<text x="${x}" y="${y}" ${attributes}>${escaped}</text>`;
}

function drawPanel({ partitions, rows }: Panel, x: number, y: number, slowest: number): string[] {
  const best = Math.min(...rows.map((row) => row.millis));
  const bars = rows.flatMap(({ millis, shuffleFiles, sameResult }, i) => {
    const width = Math.max(1, Math.round(LONGEST_BAR * millis / slowest)), line = y + (i + 1) * LINE;
    const note = sameResult ? `${shuffleFiles.toLocaleString("en")} files` : "wrong result";
    return [
      `<rect x="${x}" y="${line - 12}" width="${width}" height="15" rx="2" fill="${millis === best ? BEST : BAR}"/>`,
      `<text x="${x + width + 6}" y="${line}">${Math.round(millis).toLocaleString("en")} ms` +
      `<tspan dx="6" font-size="11" fill="${FAINT}">${note}</tspan></text>`,
    ];
  });
  return [text(x, y, `${partitions.toLocaleString("en")} partitions`, `fill="${FAINT}"`), ...bars];
}

/** The chart of a grid of panels. */
export function drawChart(grid: Panel[][], subtitle: string): string {
  const rowHeight = (grid[0][0].rows.length + 3) * LINE;
  const width = Math.max(760, LEFT + grid[0].length * PANEL_WIDTH + 20), height = TOP + grid.length * rowHeight;
  const shapes = grid.flatMap((panels, i) => {
    const y = TOP + i * rowHeight + LINE;
    const slowest = Math.max(...panels.flatMap((panel) => panel.rows.map((row) => row.millis)));
    return [
      `<path d="M20 ${y - LINE}H${width - 20}" stroke="#d8dee4"/>`,
      text(20, y, panels[0].workload, `font-weight="bold"`),
      ...panels[0].rows.map((row, j) => text(LEFT - 10, y + (j + 2) * LINE - 4, row.shuffle, `text-anchor="end"`)),
      ...panels.flatMap((panel, j) => drawPanel(panel, LEFT + j * PANEL_WIDTH, y + LINE - 4, slowest)),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}"`,
    `  font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13" fill="${INK}">`,
    `<rect width="${width}" height="${height}" fill="white"/>`,
    text(20, 32, "Job time under each shuffle manager", `font-size="18" font-weight="bold"`),
    text(20, 54, `${subtitle}. Shorter is better, and the fastest is orange.`, `fill="${FAINT}"`),
    ...shapes,
    "</svg>\n",
  ].join("\n");
}
