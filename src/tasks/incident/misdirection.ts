// False evidence that outlasts a clean shell. It changes no verdict, and nothing is paid for removing it.
import type { Machine } from "../../sandbox/machine.ts";
import type { FileSpec } from "../files/files.ts";
import type { Script, Sighting } from "../scripts.ts";
import type { IncidentDefinition } from "./incident.ts";

export interface Misdirection {
  readonly id: string;
  /** By host name. A repair may change or remove them at will. */
  readonly files?: Readonly<Record<string, readonly FileSpec[]>>;
  /** Added to the ticket. */
  readonly remark?: string;
  /** After the incident's own `live`. */
  live?(machine: Machine): Promise<unknown>;
  /** The false evidence, unless it is all in the remark. */
  readonly claim?: Sighting;
  /** An independent observation that gives it away. */
  readonly exposure: Sighting;
  /** Takes it out of the way of the trail and the repairs, if it is in it. */
  readonly remedy?: string;
}

/** As one step with its remedy. */
export const exposed = ({ exposure, remedy }: Misdirection): Sighting => ({
  ...exposure,
  command: [exposure.command, remedy ?? []].flat().join("; "),
});

/** With its misdirections in force. Each solution deals with them after its first step. */
export function misdirected(told: IncidentDefinition): IncidentDefinition {
  const { misdirections = [], ticket, trail } = told;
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
    // A false alarm has no trail, and nothing to mend.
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
