/**
 * Markdown output for the benchmarks.
 * @module
 */

/** A number with thousands separated, and with one decimal below 10. */
export function figure(value: number): string {
  return value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 });
}

/** A ratio, as in "2.50x". */
export function times(ratio: number): string {
  return `${ratio.toFixed(2)}x`;
}

/** Prints a heading and a table. Numbers are shown as {@link figure}s. */
export function printTable(title: string, header: string[], rows: (string | number)[][]): void {
  const lines = [
    header,
    header.map((_, column) => column === 0 ? "---" : "---:"),
    ...rows.map((cells) => cells.map((cell) => typeof cell === "number" ? figure(cell) : cell)),
  ];
  console.log(`### ${title}\n\n${lines.map((cells) => `| ${cells.join(" | ")} |\n`).join("")}`);
}
