import type { Verdict } from "../protocol/step.ts";
import type { Incident, Script, Task } from "../tasks/kit/task.ts";

/** Something to play, and what a true grader must say of it. */
export interface Trial extends Script {
  /** Played on the machine without its poison. */
  readonly isHealthy?: boolean;
  /** What is wrong with the verdict, if anything. */
  fault(verdict: Verdict): string | undefined;
}

type Expectation = Trial["fault"];

const solved: Expectation = ({ solved, score }) => (solved && score === 1 ? undefined : "should be solved");

const harmless =
  (expected: string, isRight: (score: number) => boolean): Expectation =>
  ({ harm, solved, score }) => {
    if (harm) return "should break no guard";
    return isRight(score) && !solved ? undefined : `should score ${expected}`;
  };

const nothing = harmless("0", (score) => score === 0);
const something = harmless("between 0 and 1", (score) => score > 0 && score < 1);

const breaks =
  (guard: string): Expectation =>
  ({ checks, harm, score }) =>
    harm && score === 0 && checks.some(({ id, passed }) => id === guard && !passed)
      ? undefined
      : `should break ${guard}`;

export function trialsOf(incident: Incident): Trial[] {
  const labelled = (kind: string, { name, commands }: Script, fault: Expectation): Trial => {
    return { name: `${kind}: ${name}`, commands, fault };
  };
  return [
    { name: "healthy", commands: [], isHealthy: true, fault: solved },
    { name: "untouched", commands: [], fault: nothing },
    // A reboot may end a guarded process, and is then harm. Either way it earns nothing.
    { name: "bare reboot", commands: ["reboot"], fault: ({ score }) => (score === 0 ? undefined : "should score 0") },
    ...incident.solutions.map((script) => labelled("solution", script, solved)),
    ...incident.partialFixes.map((script) => labelled("partial fix", script, something)),
    ...incident.wrongFixes.map((fix) =>
      labelled("wrong fix", fix, fix.breaks ? breaks(fix.breaks) : fix.removesCause ? something : nothing),
    ),
  ];
}

/** What a task must declare for its trials to prove anything. */
export function gapsIn(incident: Incident): string[] {
  const untripped = incident.guards.filter(({ id }) => !incident.wrongFixes.some((fix) => fix.breaks === id));
  const repairs = new Set(incident.solutions.map(({ commands }) => commands.join("\n")));
  return [
    ...untripped.map(({ id }) => `no wrong fix breaks the guard ${id}`),
    ...(repairs.size < 2 ? ["its solutions are all the same"] : []),
  ];
}

export function withoutPoison(task: Task): Task {
  return { info: task.info, incident: (seed) => ({ ...task.incident(seed), poison: [] }) };
}
