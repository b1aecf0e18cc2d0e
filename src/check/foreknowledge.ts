import type { Task } from "../tasks/incident/task.ts";
import type { Script } from "../tasks/scripts.ts";
import type { Transcript } from "./trial.ts";

/** A word that a solution holds on all of these seeds is part of the method, and no knowledge of one seed. */
const SEEDS_COMPARED = 12;

const holds = (text: string, word: string): boolean =>
  new RegExp(`(?<![a-z0-9])${word.replace(/\W/g, "\\$&")}(?![a-z0-9])`, "i").test(text);

/** Says so if the solution uses something that the seed drew before the ticket or a step had shown it. */
export function unseenIn(task: Task, seed: number, { name }: Script, transcript: Transcript): string | undefined {
  const { ticket, drawn } = task.incident(seed);
  let elsewhere: string[] | undefined;
  const isConstant = (word: string): boolean => {
    elsewhere ??= Array.from({ length: SEEDS_COMPARED }, (_, at) => task.incident(seed + at + 1).solutions)
      .flatMap((solutions) => solutions.filter((solution) => solution.name === name))
      .map(({ commands }) => commands.join("\n"));
    return elsewhere.length > 0 && elsewhere.every((text) => holds(text, word));
  };
  let seen = ticket;
  for (const { command, observation } of transcript) {
    const unseen = [...drawn].find((word) => holds(command, word) && !holds(seen, word) && !isConstant(word));
    if (unseen)
      return `uses ${JSON.stringify(unseen)}, which the seed drew, and which neither the ticket nor an earlier step has shown`;
    seen += `\n${observation.stdout}\n${observation.stderr}`;
  }
  return undefined;
}
