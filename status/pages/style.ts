/** The pages' stylesheet. It is a module so that it loads from a URL like the rest of the code. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f7f6f4, #141519);
  --card: light-dark(#fff, #1d1f25);
  --line: light-dark(#e4e1dc, #32353e);
  --text: light-dark(#1f2328, #e7e8eb);
  --muted: light-dark(#666b73, #9ba1ac);
  --flame: light-dark(#ea580c, #fb923c);
  --blue: light-dark(#1d63d8, #74a9ff);
  --green: light-dark(#177a45, #55c98a);
  --red: light-dark(#c62a2f, #ff8585);
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
.hue0 { --tone: #4c86e8; }
.hue1 { --tone: #1fa89b; }
.hue2 { --tone: #e0a526; }
.hue3 { --tone: #9a6fe0; }
.hue4 { --tone: #76b041; }
.hue5 { --tone: #d777b5; }
.hue6 { --tone: #5cc3e6; }
.hue7 { --tone: #b08455; }
:is(.badge, progress, .stage).running { --tone: var(--blue); }
:is(.badge, progress, .stage):is(.succeeded, .alive) { --tone: var(--green); }
.failed, .removed { --tone: var(--red); }
.pending, .skipped, .cancelled { --tone: var(--muted); }

* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 14px/1.45 system-ui, sans-serif; }
a { color: var(--blue); text-decoration: none; }
a:hover { text-decoration: underline; }
.muted, small { color: var(--muted); }
.warning { color: var(--red); }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 10px; overflow-x: auto; }
.empty { margin: 0; padding: 28px; border: 1px dashed var(--line); border-radius: 10px; color: var(--muted); }

.page { display: none; }
.page:target, body:not(:has(:target)) > .page:first-child { display: block; }

header, main { padding-inline: max(24px, 50% - 660px); }
header { display: flex; flex-wrap: wrap; align-items: center; gap: 0 8px; background: var(--card); }
header { border-bottom: 1px solid var(--line); }
header .flame { fill: var(--flame); }
header .app { max-width: 30ch; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; color: var(--muted); }
nav { display: flex; flex: 1; margin-left: 20px; }
nav a { padding: 13px 14px 11px; border-bottom: 2px solid transparent; color: var(--muted); }
nav a:hover { color: var(--text); text-decoration: none; }
nav a[aria-current="true"] { border-color: var(--flame); color: var(--text); }
main { padding-block: 4px 32px; }
h1 { margin: 16px 0 4px; font-size: 20px; overflow-wrap: anywhere; }
h1 .name { margin-left: 6px; font-weight: 400; }
h2 { margin: 20px 0 8px; font-size: 15px; }
h2 small { margin-left: 8px; font-size: 12px; font-weight: 400; }
.facts { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 20px; margin: 0; }

.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(160px, 1fr)); gap: 12px; margin: 16px 0 0; }
h2 + .tiles { margin: 0; }
.tiles .card { padding: 10px 14px; }
.tiles dt, .tiles .muted { font-size: 12px; font-weight: 400; color: var(--muted); }
.tiles dd { margin: 0; font-size: 19px; font-weight: 600; }

table { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 7px 10px; text-align: left; }
:is(th, td):first-child { padding-left: 14px; }
:is(th, td):last-child { padding-right: 14px; }
th { font-size: 12px; font-weight: 500; color: var(--muted); white-space: nowrap; }
td { border-top: 1px solid var(--line); }
.number { text-align: right; white-space: nowrap; }
td.number:empty::before { content: "–"; color: var(--line); }
summary { cursor: pointer; color: var(--red); }

.badge { padding: 2px 9px; border-radius: 99px; font-size: 12px; color: var(--tone); }
.badge { background: color-mix(in srgb, var(--tone) 13%, transparent); }
.progress { display: inline-flex; align-items: center; gap: 8px; white-space: nowrap; }
progress { appearance: none; width: 90px; height: 6px; border: 0; border-radius: 3px; overflow: hidden; }
progress, progress::-webkit-progress-bar { background: var(--line); }
progress::-webkit-progress-value { background: var(--tone); }
progress::-moz-progress-bar { background: var(--tone); }
.facts progress { width: 220px; }

.failure { margin-top: 14px; padding: 12px 16px; border-left: 3px solid var(--red); border-radius: 4px; }
.failure { background: color-mix(in srgb, var(--red) 8%, var(--card)); }
.failure p, .failure pre { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
.failure p { color: var(--red); font-weight: 600; }
.failure pre { margin-top: 8px; font: 12px/1.6 var(--mono); }

.graph svg { display: block; margin: auto; font-size: 11px; fill: var(--text); }
.fitted svg { max-width: 100%; }
.graph a:hover { text-decoration: none; }
.graph a:hover .frame { stroke: var(--blue); }
.stage .frame { fill: var(--page); stroke: var(--line); }
.stage:is(.running, .failed) .frame { stroke: var(--tone); }
.stage.skipped .frame { fill: transparent; stroke: var(--muted); stroke-dasharray: 4 4; }
.stage.skipped { fill: var(--muted); }
.stage .title { font-size: 13px; font-weight: 600; }
.stage .state { fill: var(--tone); text-anchor: end; }
.stage .name { fill: var(--muted); }
.stage:not(.skipped) .writer { fill: var(--flame); }
.stage .track { fill: var(--line); }
.stage .done { fill: var(--tone); }
.rdd { font-family: var(--mono); font-size: 10.5px; }
.rdd rect { fill: transparent; }
.rdd .site { fill: var(--muted); text-anchor: end; }
.rdd.cached rect { fill: color-mix(in srgb, var(--green) 18%, transparent); }
.rdd.cached text { fill: var(--green); }
.edge path { fill: none; stroke: var(--flame); stroke-width: 1.5; }
.edge .head { fill: var(--flame); stroke: none; }
.edge rect { fill: color-mix(in srgb, var(--flame) 12%, var(--card)); rx: 9px; }
.edge text { font-size: 10px; text-anchor: middle; }

.timeline { display: grid; grid-template-columns: max-content 1fr; align-items: center; gap: 2px 14px; }
.timeline { padding: 12px 14px 8px; font-size: 12px; color: var(--muted); }
.timeline svg { width: 100%; }
.lane { background: var(--page); border-radius: 4px; }
.lane rect { fill: var(--tone); stroke: var(--page); stroke-width: 0.75; rx: 2px; }
.lane .running { fill-opacity: 0.5; }
.axis { fill: var(--muted); font-size: 11px; }
.axis text + text { text-anchor: middle; }
.key { margin-right: 12px; white-space: nowrap; }
.key a { color: inherit; }
.key::before { content: ""; display: inline-block; width: 9px; height: 9px; margin-right: 5px; background: var(--tone); }

.box { display: block; background: var(--page); border-radius: 3px; stroke: var(--muted); }
.box rect { fill: color-mix(in srgb, var(--blue) 30%, var(--card)); stroke: none; }
.box .median { stroke: var(--blue); stroke-width: 2; }
`;
