// The steps of a demonstration, each with what the agent says as it takes it.
import type { Output } from "../inference/agent.ts";
import { SUBMIT_NO_FAULT } from "../protocol/step.ts";
import type { Incident } from "../tasks/incident/incident.ts";
import { commandOf, type Sighting } from "../tasks/scripts.ts";
import { isShown } from "./trail.ts";

export interface Line {
  /** It follows from the output before it, and so says nothing that has not been shown. */
  readonly message: string;
  readonly command: string;
  /** Part of what it must print. A step of a repair has none. */
  readonly shows?: string;
  /** What the repair has restarted needs a moment before this step. */
  readonly isAfterPause?: boolean;
}

export const isDemonstrable = ({ trail, verification }: Incident): boolean =>
  trail !== undefined && verification !== undefined;

/** The reference solution, its verification and the submit. */
export function narrate({ solutions: [{ commands }], trail = [], verification = [] }: Incident): Line[] {
  let so: string | undefined = "I will look before I change anything.";
  const lineOf = (step: Sighting | string, otherwise: string): Line => {
    const [message, sighting] = [so ?? otherwise, typeof step === "string" ? undefined : step];
    so = sighting?.so;
    return { message, command: commandOf(step), shows: sighting?.shows || undefined };
  };
  const ahead = [...trail];
  const repair = commands.map((command) => {
    const step = (ahead[0]?.command === command && ahead.shift()) || command;
    return lineOf(step, typeof step === "string" || !step.shows ? "There is more to put right." : "I will look again.");
  });
  if (commands.at(-1) === SUBMIT_NO_FAULT) return repair;
  return [
    ...repair,
    ...verification.map((step, at) => ({
      ...lineOf(step, "Now I will see whether it has worked."),
      isAfterPause: at === 0,
    })),
    lineOf("submit", "I have mended the causes that I found."),
  ];
}

/** Is handed the output of each line that it yields. */
export type Lines<Result = void> = Generator<Line, Result, Output>;

/** Throws unless the step shows what it claims. */
export function* proved(line: Line): Lines<Output> {
  const output = yield line;
  if (!isShown(line.shows ?? "", output))
    throw new Error(`step ${output.step} should show ${JSON.stringify(line.shows)}`);
  return output;
}

export function* inTurn(lines: readonly Line[]): Lines {
  for (const line of lines) yield* proved(line);
}
