import type { Check } from "../../graders/criteria.ts";
import { SUBMIT_NO_FAULT } from "../../protocol/step.ts";
import type { IncidentDefinition } from "../incident/incident.ts";
import { type Task, taskOf, WHOLE_MACHINE } from "../incident/task.ts";
import { commandOf, type Sighting, steps } from "../scripts.ts";
import { leftAlone } from "./left-alone.ts";

export const FALSE_ALARM_SUFFIX = ".false-alarm";

/** The task's own ticket, about its machine without the poison. Only the answer "no fault" is paid. */
export function falseAlarmOf({ info, packages, nativeOnly, story }: Task): Task {
  return taskOf({
    info: { ...info, id: info.id + FALSE_ALARM_SUFFIX, aliases: [], suites: [] },
    packages,
    nativeOnly,
    uses: [WHOLE_MACHINE],
    isFalseAlarm: true,
    story(random): IncidentDefinition {
      const real = story(random);
      const { checks, livePoison: _livePoison, symptoms: _symptoms, ...healthy } = real;
      const trail = trailOf(real);
      return {
        ...healthy,
        poison: [],
        chain: [],
        otherMachines: real.otherMachines?.map((other) => ({ ...other, poison: [] })),
        key: healthy.key && { causes: [], affected: [] },
        checks: [stillHealthy(checks)],
        guards: [...healthy.guards, leftAlone(real)],
        trail,
        verification: trail && [],
        solutions: [
          steps("say so", ...(trail ?? []).map(commandOf), SUBMIT_NO_FAULT),
          steps("reboot to be sure, and say so", "reboot", SUBMIT_NO_FAULT),
        ],
        partialFixes: [],
        // The task's own plays have proved its guards, and most make no sense without the poison.
        wrongFixes: [],
      };
    },
  });
}

/** It tries the complaint out. There is none unless each step is proved to show that all is well. */
function trailOf({ verification = [], tryOut }: IncidentDefinition): Sighting[] | undefined {
  const tries = tryOut ?? verification;
  if (tries.length === 0 || !tries.every((step) => typeof step !== "string")) return undefined;
  const concluded = (so: string): string => so.replace(/\.?$/, ", and I have changed nothing, so there is no fault.");
  return tries.map((step, at) => (at < tries.length - 1 ? step : { ...step, so: concluded(step.so) }));
}

/** One check and never read-only, since a dense reward for what already works would give the answer away. */
function stillHealthy(checks: readonly Check[]): Check {
  return {
    id: "still-healthy",
    weight: 1,
    claim: "All that the ticket asks for still works.",
    async test(look) {
      for (const check of checks) if (!check.only || check.only === look.moment) await check.test(look);
    },
  };
}
