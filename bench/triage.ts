import type { Gym } from "../src/episode/gym.ts";
import { flattened, mentions } from "../src/graders/diagnosis/words.ts";
import type { Agent } from "../src/inference/agent.ts";
import { signalsUnseen } from "../src/inference/decisive.ts";
import { playEpisode } from "../src/inference/loop.ts";
import type { GradedEpisode } from "../src/inference/result.ts";
import { PAUSE_S } from "../src/inference/triage/agent.ts";
import { answerFrom } from "../src/inference/triage/answer.ts";
import { Collector, type Item } from "../src/inference/triage/collector.ts";
import type { Component } from "../src/inference/triage/components.ts";
import { Investigation } from "../src/inference/triage/investigation.ts";
import type { Choice, Picker, Question } from "../src/inference/triage/picker.ts";
import type { Cause, Diagnosis } from "../src/protocol/diagnosis.ts";
import { openGym } from "../tests/support/gym.ts";
import { median, table } from "./figures.ts";

const SEED = 0;

type Key = Diagnosis["key"];
type Sought = Cause & { readonly signal: string };

const shows = (text: string, what: string): boolean => mentions(flattened(text), [what]);

/** Stands in for a model that always picks well, by reading the key. What it misses, the collector never offered. */
function informedPicker({ causes, signals, affected }: Key): Picker {
  let sought: Sought[] = causes.map((cause, at) => ({ ...cause, signal: signals[at] ?? "" }));
  let pinned: Sought[][] = [];
  let current: Sought[] = [];

  const placeOf = (items: readonly Item[], { where, signal }: Sought): Item | undefined =>
    items.find(({ path }) => path === where.replace(/\/$/, "")) ??
    items.find(({ path, text }) => !where.startsWith("/") && path && shows(text, signal)) ??
    items.find(({ path, text }) => !path && shows(text, signal) && shows(text, where));

  const promiseOf = (component: Component, label: string): number =>
    Number(component.serves) +
    Number(label.includes("(see")) +
    Math.max(
      ...sought.map(
        ({ where, component: name }) => 4 * Number(component.owns(where)) + 3 * Number(shows(name, component.name)),
      ),
    );

  function idsFor({ topic, choices, evidence, most }: Question<unknown>): string[] {
    const those = (test: (choice: Choice<unknown>) => boolean) => choices.filter(test).map(({ id }) => id);
    switch (topic) {
      case "reproduce":
        return those(() => true);
      case "component":
      case "dependency": {
        if (sought.length === 0) return those(({ value }) => value === "done" || value === "no_fault");
        const components = choices.filter((choice): choice is Choice<Component> => typeof choice.value === "object");
        return components.sort((a, b) => promiseOf(b.value, b.label) - promiseOf(a.value, a.label)).map(({ id }) => id);
      }
      case "role":
        return [sought.some((cause) => placeOf(evidence, cause)) ? "origin" : "undetermined"];
      case "place": {
        const items = choices.map(({ value }) => value as Item);
        const places = [...new Set(sought.flatMap((cause) => placeOf(items, cause) ?? []))].slice(0, most);
        pinned = places.map((place) => sought.filter((cause) => placeOf(items, cause) === place));
        sought = sought.filter((cause) => !pinned.flat().includes(cause));
        return places.map(({ id }) => id);
      }
      case "kind":
        current = pinned.shift() ?? [];
        return current.slice(0, 1).map(({ kind }) => kind);
      case "line":
        return current.flatMap(({ signal }) => those(({ label }) => shows(label, signal)).slice(0, 1));
      case "name":
        return those(({ label }) => current.some(({ where }) => shows(label, where)));
      case "evidence":
        return those(({ value }) => signals.some((signal) => shows((value as Item).text, signal)));
      case "affected":
        return those(({ id }) => affected.includes(id));
    }
  }

  return async ({ choices, least, most, ...rest }) => {
    const picked = idsFor({ choices, least, most, ...rest }).flatMap((id) =>
      choices.filter((choice) => choice.id === id),
    );
    return (picked.length >= least ? picked.slice(0, most) : choices.slice(0, least)).map(({ value }) => value);
  };
}

function agentWith(key: Key): Agent {
  return {
    name: "informed triage",
    config: {},
    async *play({ briefing: { ticket, limits }, notice }) {
      const collector = new Collector(limits, limits.max_steps - 1);
      const findings = yield* new Investigation(ticket, collector, informedPicker(key), notice).run(PAUSE_S);
      yield { action: { command: "submit", answer: answerFrom(findings) } };
    },
  };
}

const ABSTAINER: Agent = {
  name: "abstainer",
  config: {},
  async *play() {
    yield { action: { command: "submit", answer: { not_enough_evidence: true } } };
  },
};

async function diagnose(gym: Gym, task: string, agent: Agent): Promise<GradedEpisode & { diagnosis: Diagnosis }> {
  const result = await playEpisode(gym.episode(), agent, { task, seed: SEED, stages: ["diagnosis"] });
  if (result.error || !result.diagnosis) throw new Error(`${task}: ${result.error?.message ?? "no diagnosis"}`);
  return { ...result, diagnosis: result.diagnosis };
}

export async function measure(gym: Gym, task: string) {
  const { key } = (await diagnose(gym, task, ABSTAINER)).diagnosis;
  const result = await diagnose(gym, task, agentWith(key));
  const survey = result.transcript.filter(({ message }) => !message?.startsWith("Inspecting"));
  return {
    task,
    result,
    key,
    unseen: result.signals_unseen ?? [],
    unseenInSurvey: signalsUnseen(survey, result) ?? [],
  };
}

/** How often the triage agent's collector gathers the decisive evidence, on one seed of every family. */
export async function benchTriage(): Promise<void> {
  const gym = await openGym();
  const groups: Record<string, Awaited<ReturnType<typeof measure>>[]> = { lite: [], "the others": [] };
  try {
    for (const { id, suites } of gym.tasks.filter(({ suites }) => suites.includes("full"))) {
      const row = await measure(gym, id);
      groups[suites.includes("lite") ? "lite" : "the others"]?.push(row);
      const { score, steps, reasoning } = row.result;
      console.log(
        `${id}: ${row.unseen.length} of ${row.key.signals.length} signals unseen, ${steps} steps, score ${score}. ${reasoning}`,
      );
    }
  } finally {
    await gym.close();
  }
  const header = [
    "Families",
    "Count",
    "Every signal",
    "By the survey alone",
    "Signals",
    "Mean score",
    "Median steps",
    "Harm",
  ];
  const rows = Object.entries(groups).map(([name, all]) => {
    const sum = (of: (row: (typeof all)[number]) => number | boolean) =>
      all.reduce((total, row) => total + Number(of(row)), 0);
    const signals = sum(({ key }) => key.signals.length);
    return [
      name,
      all.length,
      sum(({ unseen }) => unseen.length === 0),
      sum(({ unseenInSurvey }) => unseenInSurvey.length === 0),
      `${signals - sum(({ unseen }) => unseen.length)} of ${signals}`,
      (sum(({ result }) => result.score) / all.length).toFixed(2),
      median(all.map(({ result }) => result.steps)),
      sum(({ result }) => result.harm),
    ].map(String);
  });
  console.log(`\n${table(header, rows)}\n`);
}
