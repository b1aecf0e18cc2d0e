// What an answer that never changes can earn on a set of incidents.
import { assessorOf } from "../episode/examiner.ts";
import { Atlas } from "../graders/diagnosis/atlas.ts";
import { all } from "../graders/diagnosis/key.ts";
import { Answer, type Cause, MOST_ITEMS } from "../protocol/diagnosis.ts";
import type { Incident } from "../tasks/incident/incident.ts";

/** Only the commonest causes are tried. */
const MOST_CANDIDATES = 60;

export interface Guess {
  readonly causes: readonly Cause[];
  /** Its mean score. */
  readonly score: number;
}

/**
 * What goes with the fixed causes. `blind` takes no step, and recites the faulty values of every seed. `looking` has
 * been shown every file, and quotes nothing. `pasting` has been shown them, and quotes in full those that it names.
 * `reciting` has been shown them, and recites.
 */
export type Policy = "blind" | "looking" | "pasting" | "reciting";

/** Adds causes for as long as one raises the mean, so the result is a lower bound on the best. */
export function bestFixedAnswer(incidents: readonly Incident[], policy: Policy): Guess {
  const faults = incidents.flatMap(({ key }) => key?.causes ?? []);
  const recited = policy === "looking" ? [] : [...new Set(faults.flatMap(({ detail }) => all(detail).slice(0, 1)))];
  const empty = Answer.parse({});
  const scorers = incidents.flatMap((incident) => {
    if (!incident.key) return [];
    const assessor = assessorOf(incident, incident.key);
    if (policy !== "blind") assessor.witnessAll();
    const atlas = policy === "pasting" && new Atlas([...incident.healthy, ...incident.poison]);
    return (causes: Cause[]): number => {
      const evidence = atlas ? causes.map(({ where }) => atlas.linesOf(where).join("\n")) : recited;
      return assessor.assess({ ...empty, causes, evidence }).score;
    };
  });
  const guess = (causes: Cause[]): Guess => ({
    causes,
    score: scorers.reduce((sum, scoreOf) => sum + scoreOf(causes), 0) / scorers.length,
  });

  const candidates = commonest(
    faults.flatMap((fault) =>
      all(fault.where).flatMap((where) =>
        all(fault.kind).map((kind) => ({ component: all(fault.component)[0] ?? "", kind, where })),
      ),
    ),
  );
  let best = guess([]);
  while (best.causes.length < MOST_ITEMS) {
    const { causes } = best;
    for (const next of candidates.map((cause) => guess([...causes, cause]))) if (next.score > best.score) best = next;
    if (best.causes === causes) break;
  }
  return best;
}

function commonest(causes: readonly Cause[]): Cause[] {
  const tally = new Map<string, { cause: Cause; count: number }>();
  for (const cause of causes) {
    const name = `${cause.kind} ${cause.where}`;
    tally.set(name, { cause, count: (tally.get(name)?.count ?? 0) + 1 });
  }
  const ranked = [...tally.values()].sort((one, other) => other.count - one.count);
  return ranked.slice(0, MOST_CANDIDATES).map(({ cause }) => cause);
}
