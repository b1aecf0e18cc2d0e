import { clip } from "../../../inference/render.ts";
import type { Cause, Diagnosis } from "../../../protocol/diagnosis.ts";
import type { CheckResult } from "../../../protocol/step.ts";
import type { Step, Trajectory } from "../../atif.ts";
import { type Graded, isGraded } from "../../format.ts";
import { reviewOf } from "../review.ts";
import { type Content, html, type Markup } from "./markup.ts";

export const MOST_TEXT_CHARS = 4000;
export const MOST_TURNS = 200;

const ENDINGS = {
  submitted: "Submitted",
  step_limit: "Graded at the step limit",
  gave_up: "Graded as the model gave up",
};

const brief = (text: string): string => clip(text.replace(/\r?\n$/, ""), MOST_TEXT_CHARS);

export function transcriptOf({ steps, extra: { result } }: Trajectory): Markup {
  const turns = steps.map((step, at) => () => (at === 0 && steps[1]?.source === "user" ? prompt(step) : turn(step)));
  const excess = turns.length - MOST_TURNS;
  if (excess > 0) turns.splice(MOST_TURNS / 2, excess, () => html`<p class="aside">${excess} turns are left out.</p>`);
  return html`${turns.map((draw) => draw())}${isGraded(result) && [verdict(result), review(result)]}`;
}

const prompt = ({ message }: Step): Markup =>
  html`<details><summary>System prompt</summary><p class="prose">${brief(message)}</p></details>`;

function turn({ source, message, reasoning_content: reasoning, tool_calls, observation }: Step): Markup {
  if (source === "user") return html`<h3>Ticket</h3><p class="prose ticket">${brief(message)}</p>`;
  if (source === "system") return html`<p class="prose aside">${brief(message)}</p>`;
  const said = [
    reasoning && html`<details><summary>Reasoning</summary><p class="prose">${brief(reasoning)}</p></details>`,
    message !== "" && html`<p class="prose said">${brief(message)}</p>`,
  ];
  const { content = "", extra: output } = observation?.results[0] ?? {};
  if (!tool_calls) return html`${said}<p class="prose aside">${brief(content)}</p>`;

  const { command, answer } = tool_calls[0].arguments;
  const remarks = [
    output ? `step ${output.step}` : "never answered",
    output?.exit_code && `exit ${output.exit_code}`,
    output?.timed_out && "timed out",
    output?.truncated && "output cut",
  ].filter(Boolean);
  const block = (kind: string, text?: string): Content => text && html`<pre class="${kind}">${brief(text)}</pre>`;
  return html`${said}<div class="step"><small class="${remarks.length > 1 && "failed"}">${remarks.join(" · ")}</small>${[
    block("command", command),
    block("answer", JSON.stringify(answer, null, 2)),
    block("stdout", output?.stdout),
    block("stderr", output?.stderr),
  ]}</div>`;
}

function verdict({ checks, diagnosis, stage_scores = {}, end_reason }: Graded): Markup {
  const stages = Object.entries(stage_scores).map(([stage, score]) => `${stage} ${score.toFixed(2)}`);
  const notes = [ENDINGS[end_reason], ...stages];
  return html`<h3>Verdict</h3><p class="note">${notes.join(" · ")}</p>
<table class="verdict">${checks.map(checkRow)}</table>${diagnosis && diagnosisOf(diagnosis)}`;
}

function review(result: Graded): Content {
  const lines = reviewOf(result);
  return lines.length > 0 && html`<h3>Review</h3>${lines.map((line) => html`<p class="prose">${brief(line)}</p>`)}`;
}

function checkRow({ id, weight, passed, detail }: CheckResult): Markup {
  const mark = html`<span class="tag ${passed ? "solved" : "harm"}">${passed ? "pass" : "fail"}</span>`;
  return html`<tr><td>${mark}</td><th scope="row">${id}</th><td>${weight || "guard"}</td><td class="prose">${brief(detail)}</td></tr>`;
}

function diagnosisOf({ outcome, answer, key }: Diagnosis): Markup {
  const causeOf = ({ component, kind, where, start = "?", end }: Cause): string =>
    `${component}, ${kind}: ${where}${end ? ` (${start} to ${end})` : ""}`;
  const row = (title: string, text: (side: Pick<typeof key, "causes" | "affected" | "explanation">) => string) =>
    html`<tr><th scope="row">${title}</th>${[answer, key].map((side) => html`<td class="prose">${side && brief(text(side))}</td>`)}</tr>`;
  return html`<h3>Diagnosis: ${outcome.replace("_", " ")}</h3>
<table class="verdict"><tr><td></td><th>Answer</th><th>Key</th></tr>${[
    row("Causes", ({ causes }) => causes.map(causeOf).join("\n")),
    row("Affected", ({ affected }) => affected.join(", ")),
    row("Explanation", ({ explanation }) => explanation),
  ]}</table>${answer?.report && html`<h3>report.md</h3><p class="prose">${brief(answer.report)}</p>`}`;
}
