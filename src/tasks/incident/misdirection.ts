import { SUBMIT_NO_FAULT } from "../../protocol/step.ts";
import type { Script, Sighting } from "../scripts.ts";
import type { IncidentDefinition, Misdirection } from "./incident.ts";

/** As one step with its remedy. */
export const exposed = ({ exposure, remedy }: Misdirection): Sighting => ({
  ...exposure,
  command: [exposure.command, remedy ?? []].flat().join("; "),
});

/** With its misdirections in force. Each solution deals with them after its first step. */
export function misdirected(told: IncidentDefinition): IncidentDefinition {
  const { misdirections = [], ticket } = told;
  // A false alarm has nothing to mend, and tools that lie cannot show that all is well.
  const trail = told.solutions[0]?.commands.at(-1) === SUBMIT_NO_FAULT ? undefined : told.trail;
  const remarks = misdirections.map(({ remark }) => (remark ? `${remark}\n\n` : "")).join("");
  const [sightings, remedies] = [misdirections.map(exposed), misdirections.flatMap(({ remedy }) => remedy ?? [])];
  const unhindered = <T extends Script>(script: T): T => ({ ...script, commands: [...remedies, ...script.commands] });
  return {
    ...told,
    ticket: typeof ticket === "string" ? remarks + ticket : { ...ticket, terms: remarks + ticket.terms },
    async live(machine, look) {
      await told.live?.(machine, look);
      await Promise.all(misdirections.map((one) => one.live?.(machine)));
    },
    trail,
    ...(trail && {
      trail: trail.toSpliced(1, 0, ...sightings),
      solutions: told.solutions.map(({ name, commands }) => {
        return { name, commands: commands.toSpliced(1, 0, ...sightings.map(({ command }) => command)) };
      }),
      partialFixes: told.partialFixes?.map(unhindered),
      wrongFixes: told.wrongFixes.map(unhindered),
    }),
  };
}
