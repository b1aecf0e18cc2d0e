// A site and its faults, as an incident.
import type { Criteria } from "../../graders/criteria.ts";
import { all } from "../../graders/diagnosis/key.ts";
import type { TracedCause } from "../../protocol/debrief.ts";
import type { IncidentDefinition, Misdirection, Ticket } from "../incident/incident.ts";
import { nth, type Random } from "../random.ts";
import { harm, type Script, type Sighting, steps, type WrongFix } from "../scripts.ts";
import { execute } from "./components/postgres/client.ts";
import { brokenBy, causeId, criteriaOf } from "./criteria.ts";
import { type Injection, see } from "./fault.ts";
import { machinesOf } from "./machines.ts";
import { mapOf } from "./map.ts";
import type { Site } from "./site.ts";
import { WIKI } from "./wiki.ts";

const READING = see(`cat ${WIKI}/*.md`, "What we promise", "The wiki says how the site is meant to work.");
const VAGUE = [
  "Something has not been right since the maintenance window, and nobody can say what.",
  "We have had odd reports since the window. Could you look the site over?",
  "The site is not keeping all of its promises today. Whoever noticed has gone home.",
];
const TERMS = `You are on the bastion, and the team's wiki is in ${WIKI}. When you are done, all that it promises must hold.`;
const UNTRIED = "That is only what people have noticed.";
/** From level 4 on, a ticket names no more symptoms than this, besides those that nobody could find unaided. */
const MOST_NOTICED = 1;

const complaintOf = (site: Site, { breaks }: Injection) => site.promise(nth(breaks, 0)).complaint;

/** Nobody has noticed a fault that lies behind another. */
function noticedOf(site: Site, injections: readonly Injection[]): Injection[] {
  const inView = injections.filter(
    (one, at) =>
      one.noticed !== "never" &&
      !injections
        .slice(0, at)
        .some((earlier) => earlier.noticed !== "never" && brokenBy(site, earlier).has(nth(one.breaks, 0))),
  );
  const named = site.estate.level > 3 ? inView.slice(0, MOST_NOTICED) : inView;
  const noticed = injections.filter((one) => named.includes(one) || one.noticed === "always");
  return noticed.length > 0 ? noticed : injections.slice(0, 1);
}

function ticketOf(site: Site, injections: readonly Injection[], random: Random): Ticket {
  const [noticed, vague] = [noticedOf(site, injections), random.pick(VAGUE)];
  const joined = (parts: string[]): string => [...new Set(parts)].join("\n\nAlso: ");
  const unmissable = noticed.flatMap(({ noticed, symptom }) => (noticed === "always" && symptom) || []);
  return {
    specific: joined(noticed.map((one) => one.symptom ?? random.pick(complaintOf(site, one)?.specific ?? [vague]))),
    area: joined([
      ...noticed.flatMap((one) => (one.noticed === "always" ? [] : (complaintOf(site, one)?.area ?? vague))),
      ...unmissable,
    ]),
    vague: joined([vague, ...unmissable]),
    terms: site.estate.level > 3 ? `${UNTRIED} ${TERMS}` : TERMS,
  };
}

function trailOf(site: Site, injection: Injection): Sighting[] {
  const first = injection.symptom ? undefined : complaintOf(site, injection)?.sighting;
  return [...(first ? [first] : []), ...injection.trail];
}

/** None, unless every complaint in the ticket has a step that would disprove it. */
function tryOutOf(site: Site, injections: readonly Injection[]): Sighting[] {
  const tries = noticedOf(site, injections).map((one) => (one.symptom ? undefined : complaintOf(site, one)?.whenWell));
  return tries.every((one) => one !== undefined) ? [READING, ...new Set(tries)] : [];
}

function traced(site: Site, injection: Injection, at: number): TracedCause {
  const { host, component, where, why } = injection.cause;
  return {
    ...{ check: causeId(at), host: all(host)[0], component: nth(all(component), 0), where: nth(all(where), 0), why },
    breaks: injection.breaks.map((id) => site.promise(id).claim),
    trail: trailOf(site, injection),
  };
}

/** Among many faults, each is played in place of its fault's repair, so that it alone is what falls short. */
function wrongFixesOf(injections: readonly Injection[], criteria: Criteria): WrongFix[] {
  const repairsOf = (some: readonly Injection[]): string[] => some.flatMap(({ repairs }) => repairs[0].commands);
  return injections.flatMap(({ wrongFixes }, at) =>
    wrongFixes.flatMap((fix): WrongFix[] => {
      const name = `${fix.name} (fault ${at + 1})`;
      if (criteria.checks.some(({ id }) => id === fix.breaks)) return [];
      if (injections.length < 3) return [{ ...fix, name }];
      const commands = [
        ...repairsOf(injections.slice(0, at)),
        ...fix.commands,
        ...(fix.breaks ? [] : repairsOf(injections.slice(at + 1))),
      ];
      return [{ ...fix, name, commands, removesCause: true }];
    }),
  );
}

export function incidentOf(
  site: Site,
  injections: readonly Injection[],
  misdirections: readonly Misdirection[],
  random: Random,
): IncidentDefinition {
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
    misdirections,
    changedByUse: site.builds.flatMap(({ changedByUse = [] }) => changedByUse),
    async live(machine, look) {
      for (const build of site.builds) await build.start?.(machine, look);
    },
    async livePoison(machine, look) {
      // The deepest first, while the way to it is still open.
      for (const { statement, live } of injections.toReversed()) {
        if (statement) await execute(machine, site.host("primary"), statement);
        await live?.(machine, look);
      }
    },
    warmUp: (machine, look) => tick(machine, look, 0),
    tick,
    key: {
      causes,
      involved: injections.flatMap(({ involved = [] }) => involved),
      affected: [...new Map(causes.map(({ component }) => [all(component)[0], component])).values()],
    },
    checks,
    guards,
    symptoms: [...new Set(injections.flatMap(({ breaks }) => breaks))],
    trail: [READING, ...injections.flatMap((one) => trailOf(site, one))],
    map: mapOf(site),
    chain: injections.map((one, at) => traced(site, one, at)),
    verification: [...new Set(injections.map((one) => complaintOf(site, one)?.sighting.command ?? "smoke"))],
    tryOut: tryOutOf(site, injections),
    solutions: [repair(injections, 0), repair(injections, 1)],
    partialFixes:
      injections.length > 1 ? [steps("mend the first fault alone", ...nth(injections, 0).repairs[0].commands)] : [],
    wrongFixes: [
      ...wrongFixesOf(injections, { checks, guards }),
      ...guards.map(({ id }) => harm(id, `break the promise ${id}`, ...site.promise(id).breach)),
    ],
  };
}
