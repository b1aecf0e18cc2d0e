// Shapes are placed by SVG attributes, since the page's policy allows no inline style.
import type { Estimate } from "../../statistics.ts";
import { type Figures, OUTCOMES } from "../figures.ts";
import type { Report } from "../report.ts";
import { type Measure, score, taskRows, textOf } from "../tables.ts";
import { type Content, html, type Markup } from "./markup.ts";

const COLOURS = 8;
const SHADES = 10;
const TICKS = [0, 0.25, 0.5, 0.75, 1];

const percentOf = (share: number): string => `${(100 * share).toFixed(2)}%`;

export const colourOf = (run: number): string => `run-${run % COLOURS}`;
export const runName = (name: string, run: number): Markup => html`<i class="swatch ${colourOf(run)}"></i>${name}`;

function whisker({ mean, interval }: Estimate, place: (value: number) => string, radius: number): Markup {
  const reach =
    interval && html`<line class="reach" x1="${place(interval[0])}" x2="${place(interval[1])}" y1="50%" y2="50%"/>`;
  return html`${reach}<circle cx="${place(mean)}" cy="50%" r="${radius}"/>`;
}

/** Goes under a figure in a table. A difference has its zero in the middle. */
export function gauge({ estimate, isDifference }: Measure): Markup {
  const place = (value: number): string => percentOf(isDifference ? (value + 1) / 2 : value);
  const zero = isDifference && html`<line class="zero" x1="50%" x2="50%" y1="0" y2="100%"/>`;
  return html`<svg class="gauge" aria-hidden="true"><line class="grid" x1="0" x2="100%" y1="50%" y2="50%"/>${zero}${whisker(estimate, place, 3.5)}</svg>`;
}

/** A row for each run: its name, and what `draw` makes of it. */
function chart(
  title: string,
  note: string,
  runs: Figures[],
  draw: (run: Figures, at: number) => Content,
  foot: Markup,
): Markup {
  const rows = runs.map((run, at) => html`<div class="label">${runName(run.name, at)}</div>${draw(run, at)}`);
  return html`<section><h2>${title}</h2><p class="note">${note}</p><div class="chart">${rows}${foot}</div></section>`;
}

export function scoreChart({ runs }: Report): Markup {
  const grid = TICKS.map(
    (tick) => html`<line class="grid" x1="${percentOf(tick)}" x2="${percentOf(tick)}" y1="0" y2="100%"/>`,
  );
  const axis = TICKS.map((tick) => html`<text x="${percentOf(tick)}" y="18">${tick}</text>`);
  const draw = (run: Figures, at: number) =>
    html`<svg class="lane ${colourOf(at)}" role="img"><title>${textOf(score(run.score))}</title>${grid}${run.score && whisker(run.score, percentOf, 6)}</svg>`;
  const foot = html`<div></div><svg class="lane" aria-hidden="true">${axis}</svg>`;
  return chart("Mean score", "The line is the 95% interval, clustered by family.", runs, draw, foot);
}

export function outcomeChart({ runs }: Report): Markup {
  const draw = ({ outcomes, planned }: Figures) => {
    let before = 0;
    const parts = OUTCOMES.filter((kind) => outcomes[kind] > 0).map((kind) => {
      const [x, width] = [percentOf(before / planned), percentOf(outcomes[kind] / planned)];
      before += outcomes[kind];
      return html`<rect class="${kind}" x="${x}" width="${width}" y="20%" height="60%"><title>${kind}: ${outcomes[kind]}</title></rect>`;
    });
    return html`<svg class="lane" role="img">${parts}</svg>`;
  };
  const legend = OUTCOMES.map((kind) => html`<span><i class="swatch ${kind}"></i>${kind}</span>`);
  return chart("Outcomes", "As shares of all planned episodes.", runs, draw, html`<div class="legend">${legend}</div>`);
}

/** k is on a scale of doublings. */
export function passChart({ runs }: Report): Markup {
  const ks = [...new Set(runs.flatMap(({ pass_at_k }) => pass_at_k.map(({ k }) => k)))];
  const x = (k: number): string => percentOf(0.02 + (0.96 * Math.log2(k)) / Math.log2(Math.max(...ks)));
  const y = (share: number): string => percentOf(1 - share);
  const grid = TICKS.map(
    (tick) =>
      html`<line class="grid" x1="0" x2="100%" y1="${y(tick)}" y2="${y(tick)}"/><text x="-22" y="${y(tick)}" dy="4">${100 * tick}%</text>`,
  );
  const axis = ks.map((k) => html`<text x="${x(k)}" y="100%" dy="20">${k}</text>`);
  const curves = runs.map(({ name, pass_at_k: points }, run) => {
    const marks = points.map(({ k, mean }, at) => {
      const from = points[at - 1];
      const line =
        from && html`<line class="curve" x1="${x(from.k)}" y1="${y(from.mean)}" x2="${x(k)}" y2="${y(mean)}"/>`;
      return html`${line}<circle cx="${x(k)}" cy="${y(mean)}" r="4.5"><title>${name}, pass@${k}: ${percentOf(mean)}</title></circle>`;
    });
    return html`<g class="${colourOf(run)}">${marks}</g>`;
  });
  const legend = runs.map(({ name }, run) => html`<span>${runName(name, run)}</span>`);
  return html`<div><svg class="plot" role="img" aria-label="The solve rate against k">${grid}${axis}${curves}</svg><div class="legend">${legend}</div></div>`;
}

export function heatMap(report: Report): Markup {
  const heads = report.runs.map(({ name }, at) => html`<th>${runName(name, at)}</th>`);
  const rows = taskRows(report).map(({ task, byRun }) => {
    const cells = byRun.map((figures, run) => {
      if (!figures) return html`<td></td>`;
      const { mean_score, solved, graded, most_failed } = figures;
      const why = most_failed && html`<small>${most_failed.id} ×${most_failed.episodes}</small>`;
      return html`<td><button class="shade-${Math.round(mean_score * SHADES)}" data-run="${run}" data-task="${task}"><b>${mean_score.toFixed(2)}</b><span>${solved}/${graded}</span>${why}</button></td>`;
    });
    return html`<tr><th scope="row">${task}</th>${cells}</tr>`;
  });
  return html`<section><h2>Tasks</h2>
<p class="note">The mean score, the episodes solved, and the check that failed most. Hardest first. Choose a cell to list its episodes.</p>
<div class="scroll"><table class="heat"><thead><tr><th>Task</th>${heads}</tr></thead><tbody>${rows}</tbody></table></div></section>`;
}
