import type { Observation } from "../protocol/step.ts";
import type { Sighting } from "../tasks/scripts.ts";
import type { Transcript } from "./trial.ts";

export const isShown = (text: string, { stdout, stderr }: Pick<Observation, "stdout" | "stderr">): boolean =>
  `${stdout}${stderr}`.includes(text);

/** The first of these that was left out from the step at `from` on, or that does not show what it claims. */
export function strayFrom(trail: readonly Sighting[], transcript: Transcript, from = 0): string | undefined {
  let at = from - 1;
  for (const { command, shows } of trail) {
    at = transcript.findIndex((step, index) => index > at && step.command === command);
    const step = transcript[at];
    if (!step) return `should take the step ${JSON.stringify(command)}`;
    if (!isShown(shows, step.observation)) return `step ${at + 1} should show ${JSON.stringify(shows)}`;
  }
  return undefined;
}
