// Proofs that a task's key is true, and that it pays for a diagnosis and for nothing else.
import { posix } from "node:path";
import { assessorOf } from "../episode/examiner.ts";
import { all, type Key, rightAnswer, surveyOf } from "../graders/diagnosis/key.ts";
import { pathsIn } from "../graders/diagnosis/places.ts";
import { flattened, mentions } from "../graders/diagnosis/words.ts";
import { Answer, type Cause, FaultKind, MOST_ITEMS } from "../protocol/diagnosis.ts";
import { submitWith } from "../protocol/step.ts";
import { quote } from "../sandbox/shell/script.ts";
import { type Incident, machinesOf } from "../tasks/incident/incident.ts";
import type { Task } from "../tasks/incident/task.ts";
import { bestFixedAnswer } from "./blind.ts";
import { type Expectation, solved, type Trial } from "./trial.ts";

const SEEDS_GUESSED = 24;
/** What an answer made of no finding must stay under. */
const MOST_UNEARNED = 0.5;
/** Some families have a cause that is there on every seed, and then one answer is half right on all of them. */
const MOST_GUESSABLE = 0.75;
const MISSING = "no such place: ";

export function diagnosisTrials(incident: Incident, isThorough: boolean): Trial[] {
  const { key, hostname, solutions } = incident;
  const healthy = machinesOf(incident).flatMap((machine) => machine.healthy);
  if (!key) return [];
  const diagnose = [...surveyOf(key, hostname), submitWith(rightAnswer(key))];
  // A cause may be that something is gone, or has another name.
  const paths = key.causes
    .filter(({ host = hostname }) => all(host).includes(hostname))
    .flatMap(({ where }) => all(where))
    .filter((place) => place.startsWith("/") && !healthy.some(({ path }) => path === place));
  const lookUp = `for p in ${paths.map(quote).join(" ")}; do [ -e "$p" ] || [ -L "$p" ] || echo "${MISSING}$p"; done`;
  const isTrue: Expectation = (verdict, transcript) => {
    const shown = transcript.map(({ observation }) => `${observation.stdout}\n${observation.stderr}`);
    if (shown[0]?.includes(MISSING)) return "the key's paths should exist";
    const unseen = key.causes.find(({ signal }) => !mentions(flattened(shown.join("\n")), [signal]));
    return unseen ? `the machine should show the signal ${JSON.stringify(unseen.signal)}` : solved(verdict, transcript);
  };
  const trials: Trial[] = [
    { name: "diagnosis: the key", stages: ["diagnosis"], commands: [lookUp, ...diagnose], fault: isTrue },
    {
      name: "diagnosis: both stages",
      stages: ["diagnosis", "mitigation"],
      commands: [...diagnose, ...solutions[0].commands],
      fault: solved,
    },
  ];
  return isThorough ? trials : trials.slice(0, 1);
}

/** What is wrong with a seed's key, as far as that shows without a machine. */
export function flawsInKey(incident: Incident): string[] {
  const { key, livePoison } = incident;
  const poison = machinesOf(incident).flatMap((machine) => machine.poison);
  if (!key) return ["this seed has no key, though another has"];
  const looked = assessorOf(incident, key);
  looked.witnessAll();
  const right = rightAnswer(key);
  const scoreOf = (causes: readonly Cause[]): number =>
    looked.assess({ ...right, no_fault: false, causes: causes.slice(0, MOST_ITEMS) }).score;
  const swapped = (at: number, change: Partial<Cause>): Cause[] =>
    right.causes.map((cause, index) => (index === at ? { ...cause, ...change } : cause));
  const poisoned = new Set(poison.map(({ path }) => path));

  return [
    ...key.causes.flatMap(({ where }, at) => [
      ...all(where).map((one) => scoreOf(swapped(at, { where: one })) < 1 && `the place "${one}" should score 1`),
      !livePoison &&
        !all(where).some((one) => poisoned.has(one) || !one.startsWith("/")) &&
        `the poison does not touch ${all(where)[0]}`,
    ]),
    ...Object.entries(wrongAnswers(incident, key)).map(
      ([name, causes]) => scoreOf(causes) > 0 && `${name} should score 0, and scores ${scoreOf(causes)}`,
    ),
    scoreOf([...right.causes, ...right.causes]) >= MOST_UNEARNED && "naming each cause twice should lose",
    ...copiesOf(incident, key).map(
      (answer) =>
        looked.assess(answer).score >= MOST_UNEARNED &&
        `"${answer.causes[0]?.where}" is in the ticket and should not pay by itself: give that cause a detail`,
    ),
  ].filter((flaw) => flaw !== false);
}

/** Each has the truth in it, among much else. */
function wrongAnswers({ background }: Incident, key: Key): Record<string, Cause[]> {
  const { causes } = rightAnswer(key);
  const others = background.map(({ path }) => path).slice(0, MOST_ITEMS);
  return {
    "an empty answer": [],
    ...(causes.some(({ host }) => host) && {
      "naming no host": causes
        .map(({ host: _host, ...cause }) => ({ ...cause, component: "" }))
        .filter((_, at) => causes[at]?.host),
    }),
    "naming every file": [...causes, ...others.map((where): Cause => ({ component: "", kind: "setting", where }))],
    "naming every kind": FaultKind.options.flatMap((kind) => causes.map((cause) => ({ ...cause, kind }))),
    "several paths in one field": causes.map((cause) => {
      return { ...cause, component: "", where: [cause.where, ...others.slice(0, 3)].join(" ") };
    }),
    "many words in one field": causes.map((cause) => {
      const where = `${posix.basename(cause.where)} timeout quota firewall swap locale umask hostname`;
      return { ...cause, component: "", where };
    }),
  };
}

/** Answers made of the ticket alone, with the luck to guess the kind. */
function copiesOf({ ticket }: Incident, { causes }: Key): Answer[] {
  return causes.flatMap(({ component, kind }) =>
    [...new Set([ticket.slice(0, 255), ...pathsIn(ticket)])].map((where) =>
      Answer.parse({ causes: [{ component: all(component)[0], kind: all(kind)[0], where }], explanation: ticket }),
    ),
  );
}

/** Says so if one answer, given on every seed after a look at everything, is paid too well. */
export function guessableIn(task: Task): string[] {
  const { score, causes } = bestFixedAnswer(
    Array.from({ length: SEEDS_GUESSED }, (_, seed) => task.incident(seed)),
    "looking",
  );
  const places = causes.map(({ where }) => where).join(" and ");
  return score < MOST_GUESSABLE ? [] : [`always naming ${places} earns ${score.toFixed(2)}: give that cause a detail`];
}
