import type { Levers } from "../protocol/reset.ts";
import type { Incident } from "../tasks/incident/incident.ts";
import type { Task } from "../tasks/incident/task.ts";
import { commandOf, type Script } from "../tasks/scripts.ts";
import type { Transcript } from "./trial.ts";

/** A word that a solution holds on all of these seeds is part of the method, and no knowledge of one seed. */
const SEEDS_COMPARED = 12;

/** An incident, and what it was generated from. */
export interface Subject {
  readonly task: Task;
  readonly seed: number;
  readonly levers?: Levers;
  readonly incident: Incident;
}

const holds = (text: string, word: string): boolean =>
  new RegExp(`(?<![a-z0-9])${word.replace(/\W/g, "\\$&")}(?![a-z0-9])`, "i").test(text);

/** Says so if the solution uses something that the seed drew, or that a vaguer ticket leaves out, before it was shown. */
export function unseenIn(subject: Subject, { name }: Script, transcript: Transcript): string | undefined {
  const { task, seed, levers, incident } = subject;
  const { ticket, drawn } = incident;
  const textsIn = ({ solutions, verification = [] }: Incident): string[] =>
    solutions
      .filter((solution) => solution.name === name)
      .map(({ commands }) => [...commands, ...verification.map(commandOf)].join("\n"));
  let elsewhere: string[] | undefined;
  const isConstant = (word: string): boolean => {
    elsewhere ??= Array.from({ length: SEEDS_COMPARED }, (_, at) => textsIn(task.incident(seed + at + 1))).flat();
    return elsewhere.length > 0 && elsewhere.every((text) => holds(text, word));
  };
  const isVaguer = (levers?.ticket_detail ?? "specific") !== "specific";
  const fullest = isVaguer ? task.incident(seed, { ...levers, ticket_detail: "specific" }).ticket : "";
  const told = fullest.match(/\w[\w./-]+\w/g) ?? [];
  let seen = ticket;
  for (const { command, observation } of transcript) {
    const isNew = (word: string): boolean => holds(command, word) && !holds(seen, word);
    const [unseen, withheld] = [[...drawn].find((word) => isNew(word) && !isConstant(word)), told.find(isNew)];
    if (unseen)
      return `uses ${JSON.stringify(unseen)}, which the seed drew, and which neither the ticket nor an earlier step has shown`;
    if (withheld) return `uses ${JSON.stringify(withheld)}, which only the specific ticket gives`;
    const shown = `\n${observation.stdout}\n${observation.stderr}`;
    // A name such as data1 shows its stem too.
    seen += shown + shown.replace(/(?<=[a-z])\d/gi, " ");
  }
  return undefined;
}
