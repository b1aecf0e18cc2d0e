import type { FaultKind } from "../../protocol/diagnosis.ts";
import { UnusableReply } from "../ask.ts";
import type { Collector, Item, Look, Steps } from "./collector.ts";
import type { Component } from "./components.ts";
import { inspect } from "./inspect.ts";
import { commandsIn } from "./mentions.ts";
import type { Picker, Question } from "./picker.ts";
import * as questions from "./questions.ts";
import { type Survey, surveyMachine } from "./survey.ts";

export interface Fault {
  readonly component: Component;
  readonly kind: FaultKind;
  readonly place: Item;
  readonly line: string;
  /** The place's path, or else the name of what is at fault. */
  readonly where: string;
}

/** The picks so far. Whenever the investigation stops, an answer can be made of them. */
export interface Findings {
  readonly faults: Fault[];
  readonly cited: Set<Item>;
  readonly roles: Map<Component, questions.Role>;
  affected: readonly Component[];
  /** The model found the complaint mistaken. */
  isHealthy: boolean;
  /** The survey's summary, and the evidence on each component that was not cleared. */
  readonly seen: Item[];
}

export const MOST_INSPECTIONS = 8;
const MOST_FAULTS_A_PICK = 3;

export function reproductionOf(command: string): Look {
  return { title: `Running ${command}`, call: ["run_quoted_command", command], seconds: 10 };
}

/** The program's side of a diagnosis: it gathers, asks, and follows the picks. */
export class Investigation {
  readonly #findings: Findings = {
    faults: [],
    cited: new Set(),
    roles: new Map(),
    affected: [],
    isHealthy: false,
    seen: [],
  };

  constructor(
    private readonly ticket: string,
    private readonly collector: Collector,
    private readonly picker: Picker,
    private readonly notice: (text: string) => void,
  ) {}

  async *run(pauseS: number): Steps<Findings> {
    try {
      const commands = await this.#safeCommands();
      const survey = yield* surveyMachine(this.collector, this.ticket, commands.map(reproductionOf), pauseS);
      this.#findings.seen.push(...questions.overview(survey));
      yield* this.#search(survey);
      if (this.#findings.faults.length > 0) {
        const served = [...survey.components.keys()].filter(({ serves }) => serves);
        this.#findings.affected = await this.#pick(questions.whichAffected(survey, served, this.#progress()));
      }
    } catch (error) {
      // The failure is the model's own, so it is scored on what it has picked.
      if (!(error instanceof UnusableReply)) throw error;
      this.notice(`The model would not keep to the choices, so the search ends here. ${error.message}`);
    }
    return this.#findings;
  }

  /** The survey is worth taking even if the model cannot say. */
  async #safeCommands(): Promise<string[]> {
    try {
      return await this.#pick(questions.whichCommands(commandsIn(this.ticket)));
    } catch (error) {
      if (!(error instanceof UnusableReply)) throw error;
      this.notice(`The model would not keep to the choices, so none of the ticket's commands is run. ${error.message}`);
      return [];
    }
  }

  async *#search(survey: Survey): Steps<void> {
    const { roles, faults, seen } = this.#findings;
    const candidates = () => [...survey.components.keys()].filter((component) => !roles.has(component));
    const canGoOn = () => roles.size === 0 || (roles.size < MOST_INSPECTIONS && this.collector.stepsLeft > 0);
    let dependency: Component | undefined;
    while (canGoOn()) {
      const [next] = dependency
        ? [dependency]
        : await this.#pick(questions.whichComponent(survey, candidates(), this.#progress(), faults.length > 0));
      if (typeof next !== "object") {
        this.#findings.isHealthy = next === "no_fault";
        return;
      }
      const dossier = yield* inspect(this.collector, survey, next, this.ticket);
      const evidence = [...new Set([...survey.symptoms, ...dossier])];
      const [role = "undetermined"] = dossier.length > 0 ? await this.#pick(questions.whichRole(next, evidence)) : [];
      roles.set(next, role);
      if (role !== "unrelated") seen.push(...dossier);
      if (role === "origin") await this.#pinDown(next, dossier, evidence);
      [dependency] =
        role === "victim" && canGoOn()
          ? await this.#pick(questions.whichDependency(survey, next, candidates(), evidence))
          : [];
    }
  }

  async #pinDown(component: Component, dossier: readonly Item[], evidence: readonly Item[]): Promise<void> {
    const { faults, cited } = this.#findings;
    for (const place of await this.#pick(questions.whichPlaces(evidence, dossier, MOST_FAULTS_A_PICK))) {
      const [kind] = await this.#pick(questions.whichKind(evidence, place));
      for (const line of await this.#pick(questions.whichLines(evidence, place, MOST_FAULTS_A_PICK))) {
        const [where = place.title] = place.path ? [place.path] : await this.#pick(questions.whichName(evidence, line));
        // Two components can show the same file, and it is one fault.
        if (kind && !faults.some((fault) => fault.where === where))
          faults.push({ component, kind, place, line, where });
      }
      cited.add(place);
    }
    for (const item of await this.#pick(questions.whichEvidence(evidence))) cited.add(item);
  }

  /** The model is not asked where there is nothing to decide. */
  async #pick<Value>(question: Question<Value>): Promise<Value[]> {
    const { topic, choices, least } = question;
    if (choices.length <= least) return choices.map(({ value }) => value);
    const values = await this.picker(question);
    const picked = choices.filter(({ value }) => values.includes(value));
    this.notice(`Picked for ${topic}: ${picked.map(({ id, label }) => `${id} (${label})`).join("; ") || "none"}`);
    return values;
  }

  #progress(): string[] {
    const { roles, faults } = this.#findings;
    return [...roles].map(([component, role]) => {
      const own = faults
        .filter((fault) => fault.component === component)
        .map(({ kind, where }) => `, ${kind} in ${where}`);
      return `- ${component.name}: ${role}${own.join("")}`;
    });
  }
}
