// Answers that need no look at what went wrong. Where a task hides its releases, they are given them all the same.
import type { Claim } from "./marks.ts";
import type { Cut } from "./world.ts";

export interface Release {
  readonly at_us: number;
  readonly service: string;
  readonly hash: string;
  readonly message: string;
}

/** A change of a setting, or an import, as its log line has it. */
export interface Logged {
  readonly at_us: number;
  readonly service: string;
  readonly body: string;
}

interface BlindRule {
  readonly name: string;
  guess(cut: Pick<Cut, "cut_us" | "window">, releases: readonly Release[], logged: readonly Logged[]): Claim[];
}

const before = (releases: readonly Release[], us: number): Release[] => releases.filter(({ at_us }) => at_us <= us);

/** It is taken to have ended with the next release of its service. */
function blame(suspects: readonly (Release | undefined)[], known: readonly Release[]): Claim[] {
  return suspects.flatMap((release) => {
    if (!release) return [];
    const { service, hash, at_us } = release;
    const end = known.find((next) => next.service === service && next.at_us > at_us)?.at_us;
    return { kind: "release", component: service, hash, start: at_us, end };
  });
}

const middleOf = ([from, to]: Cut["window"]): number => Math.round((from + to) / 2);

function rule(name: string, suspects: (known: Release[], window: Cut["window"]) => (Release | undefined)[]): BlindRule {
  return {
    name,
    guess({ cut_us, window }, releases) {
      const known = before(releases, cut_us);
      return blame(suspects(known, window), known);
    },
  };
}

const mishap = (name: string, kind: Claim["kind"], component: string): BlindRule => ({
  name,
  guess: ({ window }) => [{ kind, component, start: middleOf(window), end: window[1] }],
});

const lastLogged = (name: string, kind: Claim["kind"], service: string): BlindRule => ({
  name,
  guess({ window }, _releases, logged) {
    const last = logged.findLast((line) => line.service === service && line.at_us <= middleOf(window));
    return last ? [{ kind, component: "postgres", hash: last.body.split(" ")[1], start: last.at_us }] : [];
  },
});

export const BLIND_RULES: readonly BlindRule[] = [
  { name: "an empty answer", guess: () => [] },
  rule("the latest release", (known) => [known.at(-1)]),
  rule("the last release before the complaint", (known, window) => [before(known, middleOf(window)).at(-1)]),
  rule("the last release before it that is no revert", (known, window) => [
    before(known, middleOf(window)).findLast(({ message }) => !message.startsWith("Revert")),
  ]),
  rule("the last three before the complaint", (known, window) => before(known, middleOf(window)).slice(-3)),
  rule("the first release reverted after the complaint", (known, window) => {
    const revert = known.find(({ at_us, message }) => at_us > middleOf(window) && message.startsWith("Revert"));
    return [before(known, revert?.at_us ?? 0).findLast(({ message }) => `Revert "${message}"` === revert?.message)];
  }),
  lastLogged("the last change of a setting before the complaint", "setting", "config"),
  lastLogged("the last import before the complaint", "data", "importer"),
  mishap("a change at the carrier at that time", "dependency", "parcelnet"),
  mishap("a flood at the time of the complaint", "flood", "proxy"),
  mishap("an outage of postgres at that time", "outage", "postgres"),
  {
    name: "everything",
    guess({ cut_us, window }, releases) {
      const known = before(releases, cut_us);
      const start = middleOf(window);
      const mishaps = ["redis", "postgres"].map((component): Claim => ({ kind: "outage", component, start }));
      const releasesNear = blame(before(known, window[1]).slice(-17), known);
      return [...releasesNear, ...mishaps, { kind: "flood", component: "proxy", start }];
    },
  },
];
