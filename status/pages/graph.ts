/**
 * A job's DAG as SVG: a card for each stage with its RDDs, and an arrow for each shuffle.
 * @module
 */
import type { RddInfo } from "../../core/events.ts";
import { loadDagre } from "../../deps.ts";
import { formatBytes, formatCount, plural } from "../format.ts";
import type { StageStatus } from "../types.ts";
import { type Content, type Html, html, link, section, shorten, type View } from "./parts.ts";

const { Graph, layout } = await loadDagre();

/** Past this many a drawing helps nobody, and laying it out would hold up the driver. */
const MAX_STAGES = 60;
const MAX_RDDS = 8;
const CARD = { width: 236, head: 52, row: 22, foot: 8 };
const LABEL = { width: 62, height: 18 };
/** A drawing up to this wide shrinks to fit the page, and a wider one scrolls. */
const FITTED_WIDTH = 1700;

interface Point {
  x: number;
  y: number;
}

interface Layout {
  width: number;
  height: number;
  centres: Map<number, Point>;
  edges: (Point & { from: number; points: Point[] })[];
}

/** A live page asks for the same layout every second. */
let latest: { key: string; layout: Layout } | undefined;

/** The section that draws a job's stages. */
export function graphSection(view: View, all: readonly StageStatus[]): Html {
  const skipped = (stage: StageStatus): number => Number(stage.status === "skipped");
  const stages = all.toSorted((a, b) => skipped(a) - skipped(b) || b.id - a.id).slice(0, MAX_STAGES)
    .sort((a, b) => a.id - b.id);
  const { width, height, centres, edges } = arrange(stages);
  const byId = new Map(stages.map((stage) => [stage.id, stage]));
  const drawing = [
    edges.map((edge) => arrow(edge, byId.get(edge.from)!)),
    stages.map((stage) => link(view, `stage-${stage.id}`, card(stage, centres.get(stage.id)!))),
  ];
  const note = stages.length < all.length
    ? `${stages.length} of ${plural(all.length, "stage")} are drawn`
    : "Arrows are shuffles, green rows are cached, and dashed stages were skipped";
  const svg = html`<svg width="${width}" viewBox="0 0 ${width} ${height}">${drawing}</svg>`;
  return section("Graph", html`<div class="card graph ${width <= FITTED_WIDTH && "fitted"}">${svg}</div>`, note);
}

function arrange(stages: readonly StageStatus[]): Layout {
  const key = JSON.stringify(stages.map((stage) => [stage.id, stage.parentIds, cardHeight(stage)]));
  if (latest?.key === key) return latest.layout;
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: 16, ranksep: 48, marginx: 16, marginy: 16 });
  for (const stage of stages) graph.setNode(`${stage.id}`, { width: CARD.width, height: cardHeight(stage) });
  for (const { id, parentIds } of stages) {
    for (const parent of parentIds.filter((parent) => graph.hasNode(`${parent}`))) {
      graph.setEdge(`${parent}`, `${id}`, { from: parent, ...LABEL, labelpos: "c" });
    }
  }
  if (stages.length > 0) layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const centres = new Map(stages.map(({ id }) => [id, graph.node(`${id}`)]));
  const edges = graph.edges().map((edge) => graph.edge(edge));
  latest = { key, layout: { width, height, centres, edges } };
  return latest.layout;
}

function cardHeight(stage: StageStatus): number {
  return CARD.head + (Math.min(stage.rdds.length, MAX_RDDS) + (stage.shuffleWriter ? 1 : 0)) * CARD.row + CARD.foot;
}

function arrow({ points, x, y }: Layout["edges"][number], from: StageStatus): Html {
  // Every segment leaves and arrives level, so the head always points right.
  const curve = points.map((to, index) => {
    if (index === 0) return `M${to.x},${to.y}`;
    const previous = points[index - 1], middle = (previous.x + to.x) / 2;
    return `C${middle},${previous.y} ${middle},${to.y} ${to.x},${to.y}`;
  });
  const tip = points.at(-1)!;
  const label = from.shuffleWriteBytes > 0 ? formatBytes(from.shuffleWriteBytes) : "shuffle";
  return html`
    <g class="edge">
      <path d="${curve.join("")}" />
      <path class="head" d="M${tip.x},${tip.y}l-8,-4v8z" />
      <rect x="${x - LABEL.width / 2}" y="${y - LABEL.height / 2}" width="${LABEL.width}" height="${LABEL.height}" />
      <text x="${x}" y="${y + 3.5}">${label}</text>
    </g>
  `;
}

function card(stage: StageStatus, centre: Point): Html {
  const height = cardHeight(stage), inner = CARD.width - 24;
  const share = stage.completedTasks / Math.max(1, stage.numTasks);
  const state = stage.status === "running"
    ? `${formatCount(stage.completedTasks)} / ${formatCount(stage.numTasks)}`
    : stage.status;
  const writes = shorten(
    `${stage.shuffleWriter} shuffle${stage.shuffleFiles > 0 ? `, ${plural(stage.shuffleFiles, "file")}` : ""}`,
    36,
  );
  const writer = stage.shuffleWriter && html`<text class="writer" x="12" y="${height - 14}">${writes}</text>`;
  return html`
    <g class="stage ${stage.status}" transform="translate(${centre.x - CARD.width / 2},${centre.y - height / 2})">
      <title>${stage.name}</title>
      <rect class="frame" width="${CARD.width}" height="${height}" rx="8" />
      <text class="title" x="12" y="20">Stage ${stage.id}</text>
      <text class="state" x="${CARD.width - 12}" y="20">${state}</text>
      <text class="name" x="12" y="36">${shorten(stage.name, 34)}</text>
      <rect class="track" x="12" y="44" width="${inner}" height="3" />
      <rect class="done" x="12" y="44" width="${(inner * share).toFixed(1)}" height="3" />
      ${rddRows(stage.rdds)} ${writer}
    </g>
  `;
}

/** A long chain keeps its cached RDDs, its first and its last few. */
function rddRows(rdds: readonly RddInfo[]): Content {
  const rank = (index: number): number => rdds[index].level ? Infinity : index === 0 ? rdds.length : index;
  const count = rdds.length > MAX_RDDS ? MAX_RDDS - 1 : rdds.length;
  const kept = [...rdds.keys()].sort((a, b) => rank(b) - rank(a) || b - a).slice(0, count).sort((a, b) => a - b);
  const rows = kept.map((index) => rdds[index]).map(({ id, name, site, level }, row) => {
    const top = CARD.head + row * CARD.row;
    const place = site.length > 19 ? `…${site.slice(-18)}` : site;
    return html`
      <g class="${level ? "rdd cached" : "rdd"}">
        <title>RDD ${id}: ${name} at ${site}${level && `, cached as ${level}`}</title>
        <rect x="6" y="${top}" width="${CARD.width - 12}" height="${CARD.row - 2}" rx="4" />
        <text x="12" y="${top + 14}">${shorten(name, 32 - place.length)}</text>
        <text class="site" x="${CARD.width - 12}" y="${top + 14}">${place}</text>
      </g>
    `;
  });
  const more = `and ${formatCount(rdds.length - count)} more`;
  return [
    rows,
    count < rdds.length && html`<text class="name" x="12" y="${CARD.head + count * CARD.row + 14}">${more}</text>`,
  ];
}
