// The answer to a recorded incident: how it is read, and what is said of it.
import { z } from "zod";
import type { Assessment } from "../graders/diagnosis/assessor.ts";
import { type Answer, type Cause, LiveAnswer, MOST_ITEMS } from "../protocol/diagnosis.ts";
import { type Claim, mark, serviceIn } from "./marks.ts";
import { isoOf, parseTime, UnclearTime } from "./time.ts";
import { type Cut, FaultKind, type KeyCause } from "./world.ts";

const ONGOING = "ongoing";
const STILL_GOING = /^(?:|ongoing|on-going|still going(?: on)?|continuing|not ended|now|none|null|n\/a)$/i;
const FIRST_ALIASES = [
  ...["bug", "deploy", "deployment", "commit"].map((alias) => [alias, "release"] as const),
  ["overload", "flood"],
] as const;
const LATER_ALIASES = [
  ...["flag", "config", "configuration"].map((alias) => [alias, "setting"] as const),
  ["import", "data"],
  ["partner", "dependency"],
] as const;
const HAS_HASH: readonly string[] = ["release", "setting", "data"];

export const Time = z.union([z.string(), z.number()]).transform((given, context) => {
  try {
    return parseTime(given);
  } catch (error) {
    if (!(error instanceof UnclearTime)) throw error;
    context.addIssue(error.message);
    return z.NEVER;
  }
});

/** One that begins another is the same commit. */
function hashesIn(text: string): string[] {
  const hashes = [...new Set(text.toLowerCase().match(/\b[0-9a-f]{7,40}\b/g))];
  return hashes.filter((hash) => !hashes.some((other) => other !== hash && other.startsWith(hash)));
}

const name = z.string().max(255);
const orOngoing = (given: unknown) => (typeof given === "string" && STILL_GOING.test(given.trim()) ? undefined : given);

const givenCause = (kinds: z.ZodType<FaultKind>, aliases: ReadonlyMap<unknown, FaultKind>) =>
  z
    .object({
      kind: z.preprocess((kind) => aliases.get(kind) ?? kind, kinds),
      component: name.optional(),
      service: name.optional(),
      where: name.optional(),
      commit: name.optional(),
      start: Time.optional(),
      end: z.preprocess(orOngoing, Time.optional()).optional(),
    })
    .transform(({ kind, service, component = service, commit, where = commit ?? "", start, end }, context): Cause => {
      if (component === undefined) context.addIssue("it has no component");
      if (kind === "release" && hashesIn(`${where} ${commit}`).length > 1) context.addIssue("it names several commits");
      else if (HAS_HASH.includes(kind) && hashesIn(where).length > 1) context.addIssue("it names several changes");
      if (start !== undefined && end !== undefined && end < start) context.addIssue("it ends before it starts");
      return causeOf({ kind, component: component ?? "", hash: (kind === "release" && commit) || where, start, end });
    });

const answerWith = (cause: ReturnType<typeof givenCause>) =>
  LiveAnswer.extend({ causes: z.array(cause).max(MOST_ITEMS).default([]) });

/** Its times come out in UTC. */
export const RecordedAnswer = answerWith(givenCause(FaultKind, new Map([...FIRST_ALIASES, ...LATER_ALIASES])));
const FirstAnswer = answerWith(givenCause(FaultKind.extract(["release", "outage", "flood"]), new Map(FIRST_ALIASES)));

/** A world of format 1 sends back the kinds that it does not have. */
export const answerFor = (format: number) => (format === 1 ? FirstAnswer : RecordedAnswer);

export function causeOf({ kind, component, hash = "", start, end }: Claim): Cause {
  const times = { ...(start !== undefined && { start: isoOf(start) }), end: end === undefined ? ONGOING : isoOf(end) };
  return { component, kind, where: hash, ...times };
}

function claimOf({ kind, component, where, start, end = ONGOING }: Cause): Claim {
  const usOf = (iso?: string): number | undefined => (iso && iso !== ONGOING ? Date.parse(iso) * 1000 : undefined);
  const hash = HAS_HASH.includes(kind) ? hashesIn(where)[0] : undefined;
  return { kind: FaultKind.parse(kind), component, hash, start: usOf(start), end: usOf(end) };
}

const published = ({ kind, component, hash, start, end }: KeyCause): Cause =>
  causeOf({ kind, component, hash: hash?.slice(0, 12), start: start[0], end: end?.[1] });

export function rightAnswer({ causes }: Cut): Answer {
  return {
    causes: causes.map(published),
    affected: [...new Set(causes.flatMap(({ affected }) => affected))],
    evidence: causes.map(({ signal }) => signal),
    explanation: causes.map(({ why }) => `${why}.`).join(" "),
    not_enough_evidence: false,
  };
}

export function assess(answer: Answer | null, cut: Cut): Assessment {
  const { causes, affected, evidence: signals, explanation } = rightAnswer(cut);
  const { score, exact, placed, notes } = mark(answer?.causes.map(claimOf) ?? [], cut);
  const shortfall = exact > 0 ? "partial" : placed > 0 ? "wrong_mechanism" : "wrong_place";
  const named = new Set(answer?.affected.map(serviceIn));
  const cited = [...(answer?.evidence ?? []), answer?.explanation, answer?.report].join("\n").toLowerCase();
  return {
    score,
    reasoning: answer ? notes.join(" ") || "Every cause is named and dated." : "No readable answer was handed in.",
    diagnosis: {
      outcome: !answer ? "no_answer" : answer.not_enough_evidence ? "abstained" : score === 1 ? "correct" : shortfall,
      root_cause: score,
      blast_radius: affected.filter((service) => named.has(service)).length / new Set([...named, ...affected]).size,
      evidence: signals.filter((signal) => cited.includes(signal.toLowerCase())).length / signals.length,
      answer,
      key: { causes, affected, signals, explanation },
    },
  };
}
