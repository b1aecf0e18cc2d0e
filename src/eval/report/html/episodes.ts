// The list of episodes, which browser.js pages through, and the transcripts that go with it.
import { messageOf } from "../../../protocol/errors.ts";
import { episodeFile, readTrajectory, type StoredRun, TRAJECTORY_FILE } from "../../folder.ts";
import { isGraded, type Result } from "../../format.ts";
import { plainLine } from "../../plain-text.ts";
import { groupBy } from "../../statistics.ts";
import { OUTCOMES, type Outcome, outcomeOf } from "../figures.ts";
import type { Report } from "../report.ts";
import { html, jsonMarkup, type Markup } from "./markup.ts";
import { transcriptOf } from "./transcript.ts";

export const MOST_TRANSCRIPT_CHARS = 30_000_000;
const MOST_WHY_CHARS = 80;

export interface EpisodeRow {
  readonly run: number;
  readonly id: string;
  readonly task: string;
  readonly outcome: Outcome;
  /** Seed, attempt, score, steps, tokens and seconds. */
  readonly figures: readonly string[];
  readonly levers: string;
  readonly why: string;
}

export interface PageData {
  readonly runs: readonly string[];
  readonly episodes: readonly EpisodeRow[];
}

interface Played {
  readonly run: number;
  readonly folder: string;
  readonly result: Result;
}

export function episodeBrowser(report: Report, stored: readonly StoredRun[], mostTranscripts: number): Markup {
  const played = stored.flatMap(({ folder, results }, run) => results.map((result) => ({ run, folder, result })));
  const transcripts = embed(byInterest(played).slice(0, mostTranscripts));
  const data: PageData = { runs: report.runs.map(({ name }) => plainLine(name)), episodes: played.map(rowOf) };
  const tasks = [...new Set(data.episodes.map(({ task }) => task))].sort();
  const [shown, all] = [transcripts.length, played.length].map((count) => count.toLocaleString("en-US"));
  const note =
    transcripts.length === played.length
      ? "Choose one to read its transcript."
      : `This page holds the transcripts of ${shown} of the ${all}, spread over runs, tasks and outcomes. The rest are in the runs' folders.`;
  const choice = (name: string, options: readonly string[], byPlace = false) =>
    html`<label>${name} <select name="${name.toLowerCase()}"><option value="">all</option>${options.map((text, at) => html`<option value="${byPlace ? at : text}">${text}</option>`)}</select></label>`;
  const figures = ["Seed", "Attempt", "Score", "Steps", "Tokens", "Seconds"].map(
    (name) => html`<th class="number">${name}</th>`,
  );

  return html`<section id="episodes"><h2>Episodes</h2><p class="note">${note}</p>
<noscript><p>The list of episodes needs JavaScript.</p></noscript>
<form>${choice("Run", data.runs, true)}${choice("Task", tasks)}${choice("Outcome", OUTCOMES)}
<label ${transcripts.length === played.length && "hidden"}><input type="checkbox" name="readable"> with a transcript</label>
<span class="pager"><output></output><button type="button" name="back">Back</button><button type="button" name="next">Next</button></span></form>
<div class="scroll"><table><thead><tr><th>Task</th><th>Run</th><th>Outcome</th>${figures}<th>Failed</th></tr></thead><tbody></tbody></table></div></section>
<dialog aria-labelledby="title"><header><div><h2 id="title"></h2><p class="note"></p></div><button type="button">Close</button></header><article></article></dialog>
${transcripts}<script type="application/json" id="data">${jsonMarkup(data)}</script>`;
}

function rowOf({ run, result }: Played): EpisodeRow {
  const { id, task, seed, attempt, score, steps, usage, seconds, levers } = result;
  const tokens = (usage.prompt_tokens + usage.completion_tokens).toLocaleString("en-US");
  const failed = isGraded(result) ? result.checks.flatMap(({ id, passed }) => (passed ? [] : id)) : [result.error.code];
  const why = plainLine(failed.join(", "));
  return {
    run,
    id,
    task: plainLine(task),
    outcome: outcomeOf(result),
    figures: [seed, attempt, score?.toFixed(2) ?? "-", steps, tokens, seconds.toFixed(1)].map(String),
    levers: Object.entries(levers)
      .map(([name, value]) => `${name} ${value}`)
      .join(", "),
    why: why.length > MOST_WHY_CHARS ? `${why.slice(0, MOST_WHY_CHARS)}…` : why,
  };
}

/** One of each run, task and outcome before a second of any, and in each such round the failures first. */
function byInterest(played: readonly Played[]): Played[] {
  const alike = groupBy(played, ({ run, result }) => `${run} ${result.task} ${outcomeOf(result)}`);
  return [...alike.values()]
    .flatMap((group) => group.map((each, round) => ({ each, rank: 2 * round + Number(each.result.solved === true) })))
    .sort((one, other) => one.rank - other.rank || one.each.result.id.localeCompare(other.each.result.id))
    .map(({ each }) => each);
}

/** As templates, which a browser does not lay out until one is opened. */
function embed(chosen: readonly Played[]): Markup[] {
  const templates: Markup[] = [];
  let room = MOST_TRANSCRIPT_CHARS;
  for (const { run, folder, result } of chosen) {
    const template = html`<template id="transcript/${run}/${result.id}">${transcriptIn(folder, result.id)}</template>`;
    room -= template.source.length;
    if (room < 0) break;
    templates.push(template);
  }
  return templates;
}

/** The figures come from the results, so a lost trajectory costs only its transcript. */
function transcriptIn(folder: string, id: string): Markup {
  try {
    return transcriptOf(readTrajectory(episodeFile(folder, id, TRAJECTORY_FILE)));
  } catch (error) {
    return html`<p class="aside">${messageOf(error)}</p>`;
  }
}
