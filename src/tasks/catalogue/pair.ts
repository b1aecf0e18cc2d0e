import type { Guard } from "../../graders/criteria.ts";
import { invalid } from "../../protocol/errors.ts";
import type { FileSpec } from "../files/files.ts";
import { merge } from "../files/files.ts";
import { REST_OF_HOST } from "../guards/general/guard.ts";
import type { IncidentDefinition, Ticket } from "../incident/incident.ts";
import { type Task, taskOf, WHOLE_MACHINE } from "../incident/task.ts";
import { nth, Random } from "../random.ts";
import { mend, type Script, type Sighting } from "../scripts.ts";

/** A pair is refused unless most draws of it fit, so that no seed runs out of tries. */
const DRAWS_SAMPLED = 16;
const LEAST_FITTING = 6;
const MOST_TRIES = 100;
const LEAST_PORT = 1024;

/** Two faults on one machine, each with half of the score. A pair that cannot share one is refused with the reason. */
export function pairOf(one: Task, other: Task): Task {
  const clash = clashOf(...inOrder(one, other));
  if (clash) throw invalid("task", `${one.info.id} and ${other.info.id} cannot share a machine: ${clash}`);
  return joinTasks(one, other);
}

const inOrder = (one: Task, other: Task): [Task, Task] => (one.info.id < other.info.id ? [one, other] : [other, one]);

/** For a pair that is known to fit. */
export function joinTasks(one: Task, other: Task): Task {
  const [first, second] = inOrder(one, other);
  const difficulties = [first, second].map(({ info }) => info.difficulty);
  return taskOf({
    info: {
      id: `${first.info.id}+${second.info.id}`,
      // It grows whenever either one's does.
      version: first.info.version + second.info.version - 1,
      aliases: [],
      suites: [],
      machines: first.info.machines,
      title: `${first.info.title}; ${second.info.title}`,
      difficulty: difficulties.every((difficulty) => difficulty === "easy") ? "medium" : "hard",
    },
    packages: [...first.packages, ...second.packages],
    uses: [WHOLE_MACHINE],
    nativeOnly: first.nativeOnly ?? second.nativeOnly,
    story(random) {
      for (let attempt = 0; attempt < MOST_TRIES; attempt++) {
        const { incidents, overlap } = drawBoth(first, second, random.hex(16), random.drawn);
        if (!overlap) return join([first.info.id, incidents[0]], [second.info.id, incidents[1]]);
      }
      throw new Error("no draw of the two fits on one machine");
    },
  });
}

function clashOf(first: Task, second: Task): string | undefined {
  if (first.info.id === second.info.id) return "they are the same task";
  const alone = [first, second].find(({ uses }) => uses.includes(WHOLE_MACHINE));
  if (alone) return `${alone.info.id} takes the whole machine`;
  if (first.info.machines?.init !== second.info.machines?.init) return "they run under different inits";
  const shared = first.uses.find((part) => second.uses.includes(part));
  if (shared) return `both use ${shared}`;
  const overlaps = Array.from(
    { length: DRAWS_SAMPLED },
    (_, at) => drawBoth(first, second, `${at}`, new Set()).overlap,
  );
  const found = overlaps.filter((overlap) => overlap !== undefined);
  return DRAWS_SAMPLED - found.length < LEAST_FITTING ? found[0] : undefined;
}

function drawBoth(first: Task, second: Task, label: string, drawn: Set<string>) {
  const random = new Random(`${label} first`);
  const incident = first.story(random);
  const beside = new Random(`${label} second`, incident.hostname);
  const incidents = [incident, second.story(beside)] as const;
  const port = [...random.drawn].find((word) => Number(word) >= LEAST_PORT && beside.drawn.has(word));
  const overlap = overlapOf(...incidents) ?? (port && `both use the number ${port}`);
  if (!overlap) for (const word of [...random.drawn, ...beside.drawn]) drawn.add(word);
  return { incidents, overlap };
}

function overlapOf(one: IncidentDefinition, other: IncidentDefinition): string | undefined {
  if (one.otherMachines ?? one.links ?? other.otherMachines ?? other.links) return "one of them has a network";
  if (one.hostname !== other.hostname) return "one of them does not draw its host's name with hostname()";
  const [mine, theirs] = [filesOf(one), filesOf(other)];
  const path = mine.find((spec) => theirs.some((their) => spec.path === their.path && !agree(spec, their)))?.path;
  if (path) return `both write ${path}`;
  const claimed = claimsOf(other);
  const claim = claimsOf(one).find((own) => claimed.includes(own));
  if (claim) return `both use ${claim}`;
  const covers = ({ volumes = [] }: IncidentDefinition, files: FileSpec[]): string | undefined =>
    volumes.find((volume) => files.some(({ path }) => `${path}/`.startsWith(`${volume.path}/`)))?.path;
  const volume = covers(one, theirs) ?? covers(other, mine);
  return volume && `both use ${volume}`;
}

const filesOf = ({ healthy, poison }: IncidentDefinition): FileSpec[] => merge([...healthy, ...poison]);

const agree = (one: FileSpec, other: FileSpec): boolean =>
  one.kind === other.kind &&
  (one.kind === "append" ||
    (one.content === other.content && one.mode === other.mode && one.owner?.uid === other.owner?.uid));

/** The names and numbers of its accounts and groups, and where its services listen. */
function claimsOf(incident: IncidentDefinition): string[] {
  const tables = filesOf(incident).filter(({ path }) => path === "/etc/passwd" || path === "/etc/group");
  const rows = tables.flatMap(({ content }) => String(content).trim().split("\n")).map((row) => row.split(":"));
  const ids = rows.flatMap(([name, , number]) => [`the account ${name}`, `the id ${number}`]);
  return [...ids, ...Object.values(incident.listeners ?? {}).map((endpoint) => `the address ${endpoint}`)];
}

type Half = readonly [id: string, incident: IncidentDefinition];

function join(...halves: [Half, Half]): IncidentDefinition {
  const [[, one], [, other]] = halves;
  const all = <T>(
    take: (incident: IncidentDefinition, own: (name: string) => string) => readonly T[] | undefined,
  ): T[] =>
    halves.flatMap(
      ([id, incident]) => take(incident, (name) => (name === REST_OF_HOST ? name : `${id}/${name}`)) ?? [],
    );
  const both = (mine: Script, theirs: Script): Script => {
    return { name: `${mine.name}, and ${theirs.name}`, commands: [...mine.commands, ...theirs.commands] };
  };
  const inTurn =
    (phase: "live" | "livePoison" | "warmUp"): IncidentDefinition["live"] =>
    async (machine, look) => {
      for (const incident of [one, other]) await incident[phase]?.(machine, look);
    };
  return {
    hostname: one.hostname,
    volumes: all(({ volumes }) => volumes),
    // Even an empty one would rule out a machine that was started ahead.
    resources: (one.resources ?? other.resources) && { ...one.resources, ...other.resources },
    ticket: joinTickets(one.ticket, other.ticket),
    healthy: all(({ healthy }) => healthy),
    poison: all(({ poison }) => poison),
    expendable: all(({ expendable = [] }) => expendable),
    listeners: { ...one.listeners, ...other.listeners },
    live: inTurn("live"),
    livePoison: inTurn("livePoison"),
    warmUp: inTurn("warmUp"),
    tick: (one.tick ?? other.tick) && ((...args) => Promise.all([one.tick?.(...args), other.tick?.(...args)])),
    key: one.key &&
      other.key && {
        causes: all(({ key }) => key?.causes),
        affected: [...new Map(all(({ key }) => key?.affected).map((names) => [String(names), names])).values()],
        involved: all(({ key }) => key?.involved),
      },
    checks: all(({ checks }, own) =>
      checks.map((check) => ({ ...check, id: own(check.id), weight: check.weight / 2, needs: check.needs?.map(own) })),
    ),
    guards: all(({ guards }, own) => guards.map((guard): Guard => ({ ...guard, id: own(guard.id) }))),
    ...(one.trail &&
      other.trail &&
      one.verification &&
      other.verification && {
        trail: [...handedOver(one.trail, nth(one.solutions, 0)), ...other.trail],
        verification: all(({ verification }) => verification),
      }),
    solutions: [
      both(nth(one.solutions, 0), nth(other.solutions, 0)),
      rebootingLast(both(nth(other.solutions, 1), nth(one.solutions, 1))),
    ],
    partialFixes: all(({ solutions }, own) => [{ ...nth(solutions, 0), name: own("alone"), earns: 0.5 }]),
    wrongFixes: all(({ guards, wrongFixes }, own) =>
      guards.flatMap(({ id }) => {
        const fix = wrongFixes.find(({ breaks }) => breaks === id);
        return fix ? [{ ...fix, name: own(fix.name), breaks: own(id) }] : [];
      }),
    ),
  };
}

/** A repair is written for services that are up, and one that is still starting may lose a reload. */
function rebootingLast({ name, commands }: Script): Script {
  const others = commands.filter((command) => command !== "reboot");
  return { name, commands: others.length < commands.length ? [...others, "reboot"] : commands };
}

/** The last step of the first repair leads on to the second ticket. */
function handedOver(trail: readonly Sighting[], { commands }: Script): Sighting[] {
  const [last, so] = [nth(commands, commands.length - 1), "Now I will turn to the second ticket."];
  const end = trail.at(-1);
  return end?.command === last ? trail.with(-1, { ...end, so }) : [...trail, mend(last, so)];
}

function joinTickets(
  one: IncidentDefinition["ticket"],
  other: IncidentDefinition["ticket"],
): IncidentDefinition["ticket"] {
  const text = (ticket: IncidentDefinition["ticket"], detail: Exclude<keyof Ticket, "terms">): string =>
    typeof ticket === "string" ? ticket : `${ticket[detail]}\n\n${ticket.terms}`;
  const at = (detail: Exclude<keyof Ticket, "terms">): string =>
    `First ticket\n\n${text(one, detail)}\n\nSecond ticket\n\n${text(other, detail)}`;
  const terms = "Both are about this machine, and each one's conditions hold for your work on the other.";
  if (typeof one === "string" || typeof other === "string") return `${at("specific")}\n\n${terms}`;
  return { specific: at("specific"), area: at("area"), vague: at("vague"), terms };
}
