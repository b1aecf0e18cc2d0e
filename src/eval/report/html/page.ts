import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { StoredRun } from "../../folder.ts";
import type { Report } from "../report.ts";
import { type Cell, isMeasure, isNumeric, PASS_AT_K, spell, type Table, tablesOf, textOf } from "../tables.ts";
import { gauge, heatMap, outcomeChart, passChart, runName, scoreChart } from "./charts.ts";
import { episodeBrowser } from "./episodes.ts";
import { type Content, html, Markup } from "./markup.ts";

const asset = (name: string): Markup =>
  new Markup(readFileSync(new URL(name, import.meta.url), "utf8").replaceAll("\r", ""));
const digestOf = ({ source }: Markup): string => `'sha256-${createHash("sha256").update(source).digest("base64")}'`;

/** One file that loads nothing. Should outside text ever get past the escaping, the policy still lets none of it run. */
export function asHtml(report: Report, stored: readonly StoredRun[], mostTranscripts: number): string {
  const [style, script] = [asset("style.css"), asset("browser.js")];
  const policy = `default-src 'none'; style-src ${digestOf(style)}; script-src ${digestOf(script)}; base-uri 'none'; form-action 'none'`;
  const { runs, warnings } = report;
  const episodes = stored.reduce((count, { results }) => count + results.length, 0);
  const tables = tablesOf(report).map((table) => section(table, report));
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>rootgym report: ${runs.map(({ name }) => name).join(", ")}</title>
<style>${style}</style></head>
<body><main><header><h1>rootgym report</h1><p class="note">${counted(runs.length, "run")}, <a href="#episodes">${counted(episodes, "episode")}</a></p></header>
${warnings.length > 0 && html`<ul class="warnings">${warnings.map((warning) => html`<li>${warning}</li>`)}</ul>`}
<div class="pair">${scoreChart(report)}${outcomeChart(report)}</div>
${tables}${runs.some(({ graded }) => graded > 0) && heatMap(report)}
${episodeBrowser(report, stored, mostTranscripts)}${section(settingsTable(report, stored), report)}
</main><script type="module">${script}</script></body></html>
`.source;
}

const counted = (count: number, noun: string): string => `${textOf(count)} ${noun}${count === 1 ? "" : "s"}`;

function section(table: Table, report: Report): Markup {
  const { title, note, columns, rows } = table;
  const kinds = columns.map((_, at) =>
    rows.some((row) => isMeasure(row[at])) ? "measure" : isNumeric(table, at) && "number",
  );
  const heads = columns.map((name, at) => html`<th class="${kinds[at]}">${contentOf(name, report)}</th>`);
  const lines = rows.map(
    (row) => html`<tr>${row.map((cell, at) => html`<td class="${kinds[at]}">${contentOf(cell, report)}</td>`)}</tr>`,
  );
  const drawn = html`<div class="scroll"><table><thead><tr>${heads}</tr></thead><tbody>${lines}</tbody></table></div>`;
  const body = title === PASS_AT_K ? [passChart(report), drawn] : drawn;
  return html`<section><h2>${title}</h2>${note && html`<p class="note">${note}</p>`}${body}</section>`;
}

function contentOf(cell: Cell, { runs }: Report): Content {
  if (isMeasure(cell)) {
    const [mean, interval] = spell(cell);
    return html`<b>${mean}</b> <small>${interval}</small>${gauge(cell)}`;
  }
  const run = runs.findIndex(({ name }) => name === cell);
  return run < 0 ? textOf(cell) : html`<span class="name">${runName(textOf(cell), run)}</span>`;
}

function settingsTable({ runs }: Report, stored: readonly StoredRun[]): Table {
  const settings = stored.map(({ run: { config, sittings } }): Record<string, unknown> => {
    const { selection, agent_config, options, task_versions: _tasks, ...rest } = config;
    return { ...selection, ...rest, ...agent_config, ...options, ...sittings[0], sittings: sittings.length };
  });
  const spelled = (value: unknown): string =>
    typeof value === "string" ? value : value == null ? "-" : JSON.stringify(value);
  return {
    title: "Settings",
    columns: ["Setting", ...runs.map(({ name }) => name)],
    rows: [...new Set(settings.flatMap(Object.keys))].map((name) => [
      name,
      ...settings.map((each) => spelled(each[name])),
    ]),
  };
}
