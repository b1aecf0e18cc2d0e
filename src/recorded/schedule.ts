// From a seed to what will be done to the shop, and when.
import { nth, Random } from "../tasks/random.ts";
import { LIBRARY, type Names, named, namesOf, pathOf, ROLES, type Role, shopFile } from "./services.ts";
import { type Bug, SITES, type Site } from "./sites.ts";
import type { FaultKind } from "./world.ts";

export interface WorldSpec {
  readonly seed: number;
  readonly hours: number;
}

/** Times are in seconds since 1970. */
export type Step = { readonly at: number } & (
  | { readonly do: "commit"; readonly author: string; readonly message: string; readonly files: Record<string, string> }
  | { readonly do: "release"; readonly service: string; readonly commit: number }
  | { readonly do: "stop" | "start"; readonly service: string }
  | { readonly do: "flood"; readonly until: number; readonly requests_a_minute: number; readonly addresses: string[] }
);

export interface PlannedFault {
  readonly kind: FaultKind;
  readonly component: string;
  readonly begins: Step;
  /** A flood ends by itself, and a bug may outlast the recording. */
  readonly ends?: Step;
  /** The harm that it can do. No two faults that are under way together share one. */
  readonly signatures: readonly string[];
  readonly why: string;
}

export interface Schedule {
  readonly seed: number;
  readonly names: Names;
  readonly opens: number;
  readonly closes: number;
  readonly visits_a_minute: number;
  readonly steps: readonly Step[];
  readonly faults: readonly PlannedFault[];
}

/** One release: the sites that it rewrites, all of one service. */
export interface Rewrite {
  readonly at: number;
  readonly message: string;
  readonly forms: ReadonlyMap<Site, string>;
}

/** A rewrite and the one that follows it up. Whether it has a bug decides nothing but its code. */
export interface Change {
  readonly site: Site;
  readonly bug?: Bug;
  readonly made: Rewrite;
  readonly followed: Rewrite;
}

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const FIRST_DAY = Date.UTC(2025, 0, 6) / 1000;
const ONE_BUG_IN = 4;
const AUTHORS = ["dev-amber", "dev-birch", "dev-cobalt", "dev-delta", "dev-elm"];
const VERBS = ["Simplify", "Tidy", "Rework", "Harden", "Clean up", "Refactor", "Speed up", "Fix an edge case in"];
const CAN_BE_STOPPED = ["cart", "pricing", "shipping", "inventory", "payment"] as const;

export const isRenamed = (seed: number): boolean => seed % 2 === 1;

export function scheduleOf({ seed, hours }: WorldSpec): Schedule {
  const random = new Random(`world ${seed}`);
  const names = namesOf(random, isRenamed(seed));
  const opens = FIRST_DAY + random.int(0, 300) * DAY;
  const closes = opens + hours * HOUR;
  const forms = new Map(SITES.map((site) => [site, random.shuffle(site.sound)]));
  const first = new Map([...forms].map(([site, all]) => [site, nth(all, 0)]));
  const releases = releasesOf(random, names, opens, first, drawChanges(random, forms, opens, closes));
  const mishaps = drawMishaps(random, names, releases.steps, opens, hours);
  const steps = [...releases.steps, ...mishaps.flatMap(({ begins, ends }) => (ends ? [begins, ends] : begins))];
  steps.sort((a, b) => a.at - b.at);
  return { seed, names, opens, closes, visits_a_minute: 1, steps, faults: [...releases.faults, ...mishaps] };
}

const signaturesOf = (service: string, { symptoms }: Bug): string[] =>
  symptoms.map((symptom) => (symptom === "error" ? `crash in ${service}` : symptom));

/**
 * Each site goes to and fro between two familiar forms. A change brings one that the world has not seen, with a bug or
 * without, and its follow-up takes that away again. So neither being new nor being undone marks a bug.
 */
function drawChanges(random: Random, forms: ReadonlyMap<Site, string[]>, opens: number, closes: number): Change[] {
  const changes: Change[] = [];
  const familiar = new Map([...forms].map(([site, all]) => [site, all.slice(0, 2)]));
  const unseen = new Map([...forms].map(([site, all]) => [site, all.slice(2)]));
  const formOf = (site: Site, which: 0 | 1): [Site, string] => [site, nth(familiar.get(site) ?? [], which)];
  const messageFor = (sites: Site[]): string => `${random.pick(VERBS)} ${random.pick(sites).topic}`;
  let bugsOwed = 0;
  for (let at = opens + 30 * MINUTE; at < closes; at += random.int(6 * MINUTE, 58 * MINUTE)) {
    const open = changes.filter(({ followed }) => followed.at + MINUTE > at);
    const free = random.shuffle(SITES.filter((site) => !open.some(({ made }) => made.forms.has(site))));
    const site = free.find((one) => unseen.get(one)?.length) ?? nth(free, 0);
    const others = free.filter((other) => other !== site && other.role === site.role).slice(0, random.int(0, 2));
    const sound = unseen.get(site)?.pop() ?? random.pick(forms.get(site)?.slice(2) ?? []);

    if (random.int(1, ONE_BUG_IN) === 1) bugsOwed += 1;
    const taken = open.flatMap((change) => (change.bug ? signaturesOf(change.site.role, change.bug) : []));
    const isFit = (bug: Bug): boolean =>
      !changes.some((change) => change.bug === bug) && !signaturesOf(site.role, bug).some((one) => taken.includes(one));
    const bug = bugsOwed > 0 ? random.shuffle(site.bugs).find(isFit) : undefined;
    if (bug) bugsOwed -= 1;

    const sites = [site, ...others];
    const rewritten = new Map([[site, bug?.code ?? sound], ...others.map((other) => formOf(other, 1))]);
    const made = { at, message: messageFor(sites), forms: rewritten };
    const isReverted = random.int(0, 1) === 1;
    if (!isReverted) familiar.get(site)?.reverse();
    const followed = {
      at: at + random.int(50 * MINUTE, 220 * MINUTE),
      message: isReverted ? `Revert "${made.message}"` : messageFor(sites),
      forms: new Map(sites.map((one) => formOf(one, 0))),
    };
    changes.push({ site, bug, made, followed });
  }
  return changes;
}

/** The first commit and its releases, and then a commit and a release for each rewrite. */
export function releasesOf(
  random: Random,
  names: Names,
  opens: number,
  first: ReadonlyMap<Site, string>,
  changes: readonly Change[],
): Pick<Schedule, "steps" | "faults"> {
  const forms = new Map(first);
  const sources = new Map(ROLES.map((role) => [role, named(shopFile(`${role}.py`), names)]));
  const fileOf = (role: Role): [string, string] => [
    pathOf(names[role]),
    [...forms].reduce(
      (text, [site, form]) => (site.role === role ? text.replace(site.sound[0], () => form) : text),
      sources.get(role) ?? "",
    ),
  ];
  const files = Object.fromEntries([
    ["README.md", named(shopFile("rules.md"), names)],
    ...LIBRARY.map((name) => [`lib/${name}`, shopFile(name)]),
    ...ROLES.map(fileOf),
  ]);
  let committed = opens - 3 * HOUR;
  const steps: Step[] = [
    { do: "commit", at: committed, author: random.pick(AUTHORS), message: "Import the shop", files },
    ...ROLES.map((role, at): Step => ({ do: "release", at: opens - 2 * HOUR + at, service: names[role], commit: 0 })),
  ];

  const rewrites = changes.flatMap(({ site, made, followed }) => [made, followed].map((one) => ({ site, one })));
  const released = new Map<Rewrite, Step>();
  for (const [index, { site, one }] of rewrites.sort((a, b) => a.one.at - b.one.at).entries()) {
    for (const [rewritten, form] of one.forms) forms.set(rewritten, form);
    committed = Math.max(committed + 1, one.at - random.int(4 * MINUTE, 50 * MINUTE));
    const [author, files] = [random.pick(AUTHORS), Object.fromEntries([fileOf(site.role)])];
    const release: Step = { do: "release", at: one.at, service: names[site.role], commit: index + 1 };
    steps.push({ do: "commit", at: committed, author, message: one.message, files }, release);
    released.set(one, release);
  }

  const faults = changes.flatMap(({ site, bug, made, followed }): PlannedFault[] => {
    const [component, begins, ends] = [names[site.role], released.get(made), released.get(followed)];
    if (!bug || !begins) return [];
    const why = `A release of ${component} broke its ${site.topic} with ${bug.code}`;
    return [{ kind: "release", component, begins, ends, signatures: signaturesOf(component, bug), why }];
  });
  return { steps: steps.sort((a, b) => a.at - b.at), faults };
}

/** Outages, floods, and crawls that the shop should bear. Each has a stretch of the day to itself. */
function drawMishaps(random: Random, names: Names, steps: readonly Step[], opens: number, hours: number) {
  const count = Math.max(2, Math.round(hours / 6));
  const stretch = Math.floor((hours * HOUR - 2 * HOUR) / count);
  const round = ["store", "flood", "service", "store", "crawl", "service", "flood", "service"] as const;
  const kinds = random.shuffle(Array.from({ length: count }, (_, at) => nth(round, at % round.length)));
  return kinds.map((kind, index): PlannedFault => {
    const at = opens + HOUR + index * stretch + random.int(0, stretch - 50 * MINUTE);
    if (kind === "flood" || kind === "crawl") {
      const rate = kind === "flood" ? random.int(130, 190) : random.int(25, 40);
      const addresses = Array.from({ length: random.int(1, 3) }, () => `203.0.113.${random.int(1, 254)}`);
      const until = at + random.int(12 * MINUTE, 25 * MINUTE);
      const begins: Step = { do: "flood", at, until, requests_a_minute: rate, addresses };
      const why = `${addresses.join(", ")} sent ${rate} searches a minute, and ${names.storefront} shed load`;
      return { kind: "flood", component: names.storefront, begins, signatures: ["shed"], why };
    }
    const until = at + random.int(12 * MINUTE, 45 * MINUTE);
    // A release would start it again.
    const isLeftAlone = (service: string): boolean =>
      !steps.some((step) => step.do === "release" && step.service === service && step.at >= at && step.at <= until);
    const idle = kind === "service" ? CAN_BE_STOPPED.map((role) => names[role]).filter(isLeftAlone) : [];
    const service = random.pick(idle.length > 0 ? idle : ["redis", "postgres"]);
    return {
      kind: "outage",
      component: service,
      begins: { do: "stop", at, service },
      ends: { do: "start", at: until, service },
      signatures: [`${service} is down`],
      why: `${service} was stopped, and refused every connection`,
    };
  });
}
