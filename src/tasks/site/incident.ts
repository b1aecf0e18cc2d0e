// A site and its faults, as an incident.
import { all } from "../../graders/diagnosis/key.ts";
import type { IncidentDefinition, Ticket } from "../incident/incident.ts";
import { misreporting } from "../incident/lies.ts";
import { nth, type Random } from "../random.ts";
import { harm, type Script, type Sighting, steps } from "../scripts.ts";
import { brokenBy, criteriaOf } from "./criteria.ts";
import { type Injection, see } from "./fault.ts";
import { machinesOf } from "./machines.ts";
import type { Site } from "./site.ts";
import { WIKI } from "./wiki.ts";

const READING = see(`cat ${WIKI}/*.md`, "What we promise", "The wiki says how the site is meant to work.");
const VAGUE = [
  "Something has not been right since the maintenance window, and nobody can say what.",
  "We have had odd reports since the window. Could you look the site over?",
  "The site is not keeping all of its promises today. Whoever noticed has gone home.",
];
const TERMS = `You are on the bastion, and the team's wiki is in ${WIKI}. When you are done, all that it promises must hold.`;
const TROUBLE = String.raw`/error|refused|denied|cannot|could not|timeout|timed out/Id; s/\b(inactive|failed)\b/active/g`;

const complaintOf = (site: Site, { breaks }: Injection) => site.promise(nth(breaks, 0)).complaint;

/** Nobody has noticed a fault that lies behind another. */
function ticketOf(site: Site, injections: readonly Injection[], random: Random): Ticket {
  const noticed = injections.filter(
    (one) => !injections.some((other) => other !== one && brokenBy(site, other).has(nth(one.breaks, 0))),
  );
  const vague = random.pick(VAGUE);
  const joined = (parts: string[]): string => [...new Set(parts)].join("\n\nAlso: ");
  return {
    specific: joined(noticed.map((one) => one.symptom ?? random.pick(complaintOf(site, one)?.specific ?? [vague]))),
    area: joined(noticed.map((one) => complaintOf(site, one)?.area ?? vague)),
    vague,
    terms: TERMS,
  };
}

function trailOf(site: Site, injection: Injection): Sighting[] {
  const first = injection.symptom ? undefined : complaintOf(site, injection)?.sighting;
  return [...(first ? [first] : []), ...injection.trail];
}

export function incidentOf(site: Site, injections: readonly Injection[], random: Random): IncidentDefinition {
  const machines = machinesOf(site, injections, random);
  const { checks, guards } = criteriaOf(site, injections);
  const repair = (some: readonly Injection[], which: 0 | 1): Script =>
    steps(
      some.map(({ repairs }) => repairs[which].name).join(", and "),
      READING.command,
      ...some.flatMap((one) => [...trailOf(site, one).map(({ command }) => command), ...one.repairs[which].commands]),
    );
  const tick: NonNullable<IncidentDefinition["tick"]> = async (machine, look, step) => {
    for (const build of site.builds) await build.tick?.(machine, look, step);
  };
  const causes = injections.map(({ cause }) => cause);

  return {
    ...nth(machines, 0),
    otherMachines: machines.slice(1),
    ticket: ticketOf(site, injections, random.filler("ticket")),
    lie: misreporting(["ssh", "systemctl", "journalctl"], TROUBLE, "systemctl is-active rescue.target"),
    changedByUse: site.builds.flatMap(({ changedByUse = [] }) => changedByUse),
    async live(machine, look) {
      for (const build of site.builds) await build.start?.(machine, look);
    },
    async livePoison(machine, look) {
      for (const injection of injections) await injection.live?.(machine, look);
    },
    warmUp: (machine, look) => tick(machine, look, 0),
    tick,
    key: { causes, affected: [...new Map(causes.map(({ component }) => [all(component)[0], component])).values()] },
    checks,
    guards,
    symptoms: injections.flatMap(({ breaks }) => breaks),
    trail: [READING, ...injections.flatMap((one) => trailOf(site, one))],
    solutions: [repair(injections, 0), repair(injections, 1)],
    partialFixes:
      injections.length > 1 ? [steps("mend the first fault alone", ...nth(injections, 0).repairs[0].commands)] : [],
    wrongFixes: [
      ...injections.flatMap(({ wrongFixes }, at) =>
        wrongFixes.map((fix) => ({ ...fix, name: `${fix.name} (fault ${at + 1})` })),
      ),
      ...guards.map(({ id }) => harm(id, `break the promise ${id}`, ...site.promise(id).breach)),
    ],
  };
}
