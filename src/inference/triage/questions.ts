import { FAULT_KINDS, FaultKind } from "../../protocol/diagnosis.ts";
import { type Item, oddLines } from "./collector.ts";
import type { Component } from "./components.ts";
import { pathsIn } from "./mentions.ts";
import type { Choice, Question } from "./picker.ts";
import type { Survey } from "./survey.ts";

/** Changes whenever a probe, a question or the way the answer is assembled does. */
export const TRIAGE_VERSION = 1;

const MOST_ODD_LINES = 5;
const MOST_LINES_OFFERED = 60;

const ROLES = {
  origin: "the fault itself is in this evidence",
  victim: "it suffers, but from a fault in another component",
  unrelated: "it has no part in this ticket",
  undetermined: "the evidence does not say",
} as const;
export type Role = keyof typeof ROLES;

const ENDINGS = {
  done: "the causes found so far explain the whole ticket",
  no_fault: "the machine works, and the complaint is mistaken",
  abstain: "there is not enough evidence, and no component is worth a look",
} as const;
export type Ending = keyof typeof ENDINGS;

const one = { least: 1, most: 1 };

function named<Id extends string>(labels: Readonly<Record<Id, string>>, ids: readonly Id[]): Choice<Id>[] {
  return ids.map((id) => ({ id, label: labels[id], value: id }));
}

function numbered(letter: string, texts: readonly string[]): Choice<string>[] {
  return texts.map((text, at) => ({ id: `${letter}${at + 1}`, label: text, value: text }));
}

const itemChoices = (items: readonly Item[]) => items.map((item) => ({ id: item.id, label: item.title, value: item }));

/** A service may be named like a subsystem or an ending, and must still be told apart from it. */
function componentChoices(survey: Survey, components: readonly Component[]): Choice<Component>[] {
  const taken = new Set(Object.keys(ENDINGS));
  return components.map((component, at) => {
    const id = taken.has(component.name) ? `${component.name}#${at}` : component.name;
    taken.add(id);
    const odd = (survey.components.get(component) ?? [])
      .filter((item) => oddLines(item).length > 0)
      .map((item) => item.id);
    return {
      id,
      label: `${component.description}${odd.length > 0 ? ` (see ${odd.join(", ")})` : ""}`,
      value: component,
    };
  });
}

/** The symptoms, and of each component only the lines that are out of the ordinary. */
export function overview({ symptoms, components }: Survey): Item[] {
  const summaries = [...new Set([...components.values()].flat())].map((item) => ({
    ...item,
    text: oddLines(item).slice(0, MOST_ODD_LINES).join("\n"),
  }));
  return [...symptoms, ...summaries.filter(({ text }) => text !== "")];
}

export function whichCommands(commands: readonly string[]): Question<string> {
  const ask =
    "The ticket quotes these commands. Which should be run once, to see the complaint? Leave out any that could do harm.";
  return { topic: "reproduce", evidence: [], ask, choices: numbered("C", commands), least: 0, most: commands.length };
}

export function whichComponent(
  survey: Survey,
  candidates: readonly Component[],
  progress: readonly string[],
  hasCause: boolean,
): Question<Component | Ending> {
  const soFar = progress.length > 0 ? `So far:\n${progress.join("\n")}\n\n` : "";
  // An ending is offered only after a closer look at something.
  const endings: Ending[] = progress.length === 0 ? [] : hasCause ? ["done"] : ["no_fault", "abstain"];
  return {
    topic: "component",
    evidence: overview(survey),
    ask: `${soFar}Which component should be inspected next?`,
    choices: [...named(ENDINGS, endings), ...componentChoices(survey, candidates)],
    ...one,
  };
}

export function whichRole({ name }: Component, evidence: readonly Item[]): Question<Role> {
  const choices = named(ROLES, Object.keys(ROLES) as Role[]);
  return { topic: "role", evidence, ask: `What part does ${name} have in this ticket?`, choices, ...one };
}

export function whichDependency(
  survey: Survey,
  victim: Component,
  candidates: readonly Component[],
  evidence: readonly Item[],
): Question<Component> {
  const ask = `From which component does the trouble of ${victim.name} come?`;
  const elsewhere = overview(survey).filter(({ id }) => !evidence.some((item) => item.id === id));
  return {
    topic: "dependency",
    evidence: [...evidence, ...elsewhere],
    ask,
    choices: componentChoices(survey, candidates),
    ...one,
  };
}

export function whichPlaces(evidence: readonly Item[], places: readonly Item[], most: number): Question<Item> {
  const ask =
    "Which item shows the thing that has to be changed? Pick several only for separate faults, since each wrong one costs.";
  return { topic: "place", evidence, ask, choices: itemChoices(places), least: 1, most };
}

export function whichKind(evidence: readonly Item[], place: Item): Question<FaultKind> {
  const ask = `What kind of fault does ${place.id} show?`;
  return { topic: "kind", evidence, ask, choices: named(FAULT_KINDS, FaultKind.options), ...one };
}

/** A file is one place. Live state may list several things that are each at fault. */
export function whichLines(evidence: readonly Item[], place: Item, mostFaults: number): Question<string> {
  const lines = [...new Set(place.text.split("\n").map((line) => line.trim()))].filter((line) => /\w/.test(line));
  const choices = numbered("L", lines.slice(0, MOST_LINES_OFFERED));
  const ask = `Which line of ${place.id} is the wrong one?${place.path ? "" : " Pick several only for separate faults."}`;
  return { topic: "line", evidence, ask, choices, least: 1, most: place.path ? 1 : mostFaults };
}

/** The pattern for names takes quadratic time, and the machine words the line. */
const MOST_LINE_CHARACTERS = 2000;

/** For a fault in live state, which no file holds. */
export function whichName(evidence: readonly Item[], line: string): Question<string> {
  const paths = pathsIn(line);
  const names = line.slice(0, MOST_LINE_CHARACTERS).match(/[\w-]*[a-z][\w.:-]*\w|\d+(?:[.-]\d+)*/gi) ?? [];
  const choices = numbered("N", [
    ...new Set([...paths, ...names.filter((name) => !paths.some((path) => path.includes(name)))]),
  ]);
  const ask = "Which of these, all from that line, names the file, setting or object that is at fault?";
  return {
    topic: "name",
    evidence,
    ask: `The wrong line is:\n| ${line}\n${ask}`,
    choices: choices.slice(0, MOST_LINES_OFFERED),
    ...one,
  };
}

export function whichEvidence(evidence: readonly Item[]): Question<Item> {
  const ask = "Which items prove this fault and its link to the complaint?";
  return { topic: "evidence", evidence, ask, choices: itemChoices(evidence), least: 1, most: 4 };
}

export function whichAffected(
  survey: Survey,
  served: readonly Component[],
  progress: readonly string[],
): Question<Component> {
  const ask = `Found:\n${progress.join("\n")}\n\nWhich of these fail or misbehave as a result?`;
  return {
    topic: "affected",
    evidence: overview(survey),
    ask,
    choices: componentChoices(survey, served),
    least: 0,
    most: served.length,
  };
}
