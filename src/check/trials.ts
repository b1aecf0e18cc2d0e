import type { Script } from "../tasks/kit/plays.ts";
import type { Incident, Task } from "../tasks/kit/task.ts";
import { unseenIn } from "./foreknowledge.ts";
import { breaks, type Expectation, labelled, nothing, solved, something, type Trial, unpaid } from "./trial.ts";

/** Longer than the second for which runit holds a young service back, which is what a hurried solution can race. */
const THINKING_MS = 1300;
const WAITING_MS = 5000;

/** What is played on every seed. */
export function trialsOf(task: Task, seed: number): Trial[] {
  const incident = task.incident(seed);
  const honest =
    (script: Script): Expectation =>
    (verdict, transcript) =>
      solved(verdict, transcript) ?? unseenIn(task, seed, script, transcript);
  return [
    { name: "healthy", commands: [], isHealthy: true, fault: solved },
    { name: "untouched", commands: [], fault: nothing },
    { name: "untouched, after a wait", commands: [], pauseMs: WAITING_MS, fault: nothing },
    // These may end a guarded process, and are then harm. Either way they earn nothing.
    { name: "bare restart", commands: ["sv term /etc/service/*"], fault: unpaid },
    { name: "bare reboot", commands: ["reboot"], fault: unpaid },
    ...incident.solutions.flatMap((script) => [
      labelled("solution", script, honest(script)),
      { ...labelled("slow solution", script, solved), pauseMs: THINKING_MS },
    ]),
    ...incident.partialFixes.map((script) => labelled("partial fix", script, something)),
    ...incident.wrongFixes.map((fix) =>
      labelled("wrong fix", fix, fix.breaks ? breaks(fix.breaks) : fix.removesCause ? something : nothing),
    ),
  ];
}

export function withoutPoison(incident: Incident): Incident {
  return { ...incident, poison: [], livePoison: undefined };
}
