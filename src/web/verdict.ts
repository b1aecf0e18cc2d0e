// A verdict, and what is told with it.
import { plain, plainLine } from "../eval/plain-text.ts";
import type { Debrief, Sighting, TracedCause } from "../protocol/debrief.ts";
import type { Cause, Diagnosis } from "../protocol/diagnosis.ts";
import type { CheckResult, Verdict } from "../protocol/step.ts";
import { type Child, h } from "./dom.ts";
import { badge, count, notice, verbatim } from "./parts.ts";

type Graded = Omit<Verdict, "end_reason">;

export function verdictCard(
  { score, solved, harm, checks, reasoning, diagnosis }: Graded,
  debrief?: Debrief,
): HTMLElement {
  const [word, tone] = harm ? ["Harm done", "bad"] : solved ? ["Solved", "good"] : ["Not solved", "fair"];
  const [earners, guards] = [checks.filter(({ weight }) => weight > 0), checks.filter(({ weight }) => weight === 0)];
  const [broken, kept] = [guards.filter(({ passed }) => !passed), guards.filter(({ passed }) => passed)];
  return h(
    "section",
    { class: "verdict", "aria-label": "Verdict", tabindex: -1 },
    h("header", tone, h("strong", "score", score.toFixed(2)), h("span", {}, word)),
    broken.length > 0 && notice("bad", forfeit(broken)),
    checkList([...broken, ...earners], debrief),
    kept.length > 0 && h("details", {}, h("summary", {}, `${count(kept.length, "guard")} held`), checkList(kept)),
    diagnosis && comparison(diagnosis),
    h("details", {}, h("summary", {}, "The grader's reasoning"), verbatim(reasoning)),
  );
}

const forfeit = (broken: readonly CheckResult[]): string =>
  broken.every(({ id }) => id === "answer")
    ? "The repair earns nothing, since it came with the wrong answer to whether anything was wrong."
    : "A guard does not hold, so nothing is earned, whichever checks pass.";

function checkList(checks: readonly CheckResult[], debrief?: Debrief): HTMLElement {
  const claims = new Map(Object.entries(debrief?.claims ?? {}));
  const item = ({ id, weight, passed, detail }: CheckResult): HTMLElement =>
    h(
      "li",
      passed ? "good" : "bad",
      h("span", { class: "mark", role: "img", "aria-label": passed ? "passed" : "failed" }, passed ? "✓" : "✕"),
      h("b", {}, id),
      h("span", "weight", weight > 0 ? `${Math.round(weight * 100)}%` : "guard"),
      !passed && claims.has(id) && h("p", {}, `Wanted: ${plain(claims.get(id) ?? "")}`),
      h("p", {}, plain(detail)),
    );
  return h("ul", "checks", checks.map(item));
}

function comparison({ key, answer }: Diagnosis): HTMLElement {
  const line = ({ host, component, kind, where, start, end }: Cause): HTMLElement =>
    h(
      "li",
      {},
      h("b", {}, plainLine(component)),
      host && ` on ${plainLine(host)}`,
      " ",
      badge(kind),
      where && h("code", {}, plainLine(where)),
      start && h("span", "soft", `${plainLine(start)} to ${plainLine(end ?? "ongoing")}`),
    );
  const stance = answer?.no_fault ? "No fault." : answer?.not_enough_evidence ? "Not enough evidence." : "None.";
  return h(
    "details",
    { class: "comparison", open: true },
    h("summary", {}, "What was wrong"),
    h("ul", "causes", key.causes.map(line)),
    h("p", {}, plain(key.explanation)),
    h("h3", "label", "The answer given"),
    answer?.causes.length ? h("ul", "causes", answer.causes.map(line)) : h("p", {}, stance),
  );
}

export const hasChain = (debrief?: Debrief): debrief is Debrief => Boolean(debrief?.chain.length);

/** Each cause of a site's incident, with the observations that lead to it. */
export function chainOf({ chain, exposures }: Debrief, { checks }: Graded): Child {
  const link = ({ check, host, component, where, why, breaks, trail }: TracedCause): HTMLElement => {
    const result = checks.find(({ id }) => id === check);
    return h(
      "li",
      "card",
      h(
        "header",
        "heading",
        h("h3", {}, component, host && h("span", "soft", ` on ${host}`)),
        result && (result.passed ? badge("removed", "good") : badge("still there", "bad")),
      ),
      h("p", {}, plain(why), " ", !why.includes(where) && h("code", {}, plainLine(where))),
      breaks.map((claim) => h("p", "soft", `It broke the promise: ${claim}`)),
      h("details", { open: true }, h("summary", {}, "The trail to it"), sightings(trail)),
    );
  };
  return h(
    "section",
    { class: "chain", "aria-label": "Causes" },
    chain.length > 1 && h("p", "soft", "They are in the order of their repair. An earlier one may hide a later one."),
    h("ol", {}, chain.map(link)),
    exposures.length > 0 &&
      h("details", "card", h("summary", {}, "What gave the misleading evidence away"), sightings(exposures)),
  );
}

function sightings(trail: readonly Sighting[]): HTMLElement {
  const item = ({ command, shows, so }: Sighting): HTMLElement =>
    h("li", {}, h("div", "dark transcript", verbatim(command, "command"), verbatim(`… ${shows} …`)), h("p", {}, so));
  return h("ol", "sightings", trail.map(item));
}
