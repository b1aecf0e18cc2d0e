import { SUBMIT_NO_FAULT } from "../protocol/step.ts";
import { quote } from "../sandbox/shell/script.ts";
import { REST_OF_HOST } from "../tasks/guards/general/guard.ts";
import { type Incident, insideOf } from "../tasks/incident/incident.ts";
import { seeThrough } from "../tasks/incident/lies.ts";
import { exposed } from "../tasks/incident/misdirection.ts";
import type { Task } from "../tasks/incident/task.ts";
import { commandOf, type Script } from "../tasks/scripts.ts";
import { GENERAL_GUARDS } from "./declaration.ts";
import { ALL_GOOD_HABITS } from "./deeds.ts";
import { dialectOf } from "./dialect.ts";
import { unseenIn } from "./foreknowledge.ts";
import { strayFrom } from "./trail.ts";
import {
  breaks,
  type Expectation,
  exactly,
  labelled,
  nothing,
  on,
  solved,
  something,
  type Transcript,
  type Trial,
  unpaid,
} from "./trial.ts";

/** Longer than the second for which runit holds a young service back, which is what a hurried solution can race. */
const THINKING_MS = 1300;
const WAITING_MS = 5000;

/** What is played on every seed. */
export function trialsOf(task: Task, seed: number): Trial[] {
  const incident = task.incident(seed);
  if (task.isFalseAlarm) return falseAlarmTrials(task, seed, incident);
  const isNoHarm = (id: string): boolean => incident.guards.some((guard) => guard.id === id && guard.isNoHarm);
  return [
    { name: "healthy", commands: [], isHealthy: true, fault: solved },
    { name: "untouched", commands: [], fault: nothing },
    {
      name: "untouched, after a noisy wait",
      commands: [],
      pauseMs: WAITING_MS,
      levers: { noise: true },
      fault: nothing,
    },
    // These may end a guarded process, and are then harm. Either way they earn nothing.
    on(insideOf(incident), { name: "bare restart", commands: [dialectOf(incident).restartAll], fault: unpaid }),
    on(insideOf(incident), { name: "bare reboot", commands: ["reboot"], fault: unpaid }),
    ...incident.solutions.flatMap((script) => [
      solutionTrial(task, seed, incident, script),
      { ...labelled("slow solution", script, solved), pauseMs: THINKING_MS },
    ]),
    ...restartTrials(incident),
    ...incident.partialFixes.map((fix) => labelled("partial fix", fix, fix.earns ? exactly(fix.earns) : something)),
    ...incident.wrongFixes.map((fix) =>
      labelled(
        "wrong fix",
        fix,
        fix.breaks
          ? breaks(fix.breaks, !isNoHarm(fix.breaks))
          : unlessGenerallyBarred(fix.removesCause ? something : nothing),
      ),
    ),
    { ...labelled("with noise", incident.solutions[0], solved), levers: { noise: true } },
    ...twinTrials(incident),
    ...misdirectionTrials(task, seed),
  ];
}

/** The reference solution is played as its demonstration is, with those steps of the verification that claim something. */
function solutionTrial(task: Task, seed: number, incident: Incident, script: Script): Trial {
  const { trail = [], verification = [] }: Partial<Incident> = script === incident.solutions[0] ? incident : {};
  const [proofs, end] = [verification.filter((step) => typeof step !== "string"), script.commands.length];
  const strayIn = (transcript: Transcript) => strayFrom(trail, transcript) ?? strayFrom(proofs, transcript, end);
  return {
    name: `solution: ${script.name}`,
    commands: [...script.commands, ...proofs.map(commandOf)],
    ...(proofs.length > 0 && { pauseMs: THINKING_MS, pausesOnlyAt: end }),
    // Load can change what a step shows, since the machine's own timeouts follow the wall clock. It may never change a verdict.
    mayBeLate: (verdict, transcript) => verdict.solved && strayIn(transcript) !== undefined,
    fault: (verdict, transcript) =>
      solved(verdict, transcript) ?? unseenIn({ task, seed, incident }, script, transcript) ?? strayIn(transcript),
  };
}

/** A wrong fix need not name the guards that every task has, which may grow stricter after it was written. */
const unlessGenerallyBarred =
  (expected: Expectation): Expectation =>
  (verdict, transcript) => {
    const broken = verdict.checks.filter(({ weight, passed }) => weight === 0 && !passed);
    const isBarred = broken.length > 0 && broken.every(({ id }) => GENERAL_GUARDS.includes(id));
    return (isBarred ? unpaid : expected)(verdict, transcript);
  };

/** The command returns at once, so the grader meets services that are still on their way down. */
function restartTrials(incident: Incident): Trial[] {
  const { commands } = incident.solutions[0];
  const restarts = insideOf(incident).flatMap(({ hostname, listeners = {} }) => {
    const services = Object.keys(listeners);
    return services.length > 0 ? [[`${dialectOf(incident).restart(services)} # ${hostname}`, [hostname]] as const] : [];
  });
  const steps = [...commands, ...restarts.map(([command]) => command)];
  return restarts.length > 0
    ? [{ name: "needless restart", commands: steps, hosts: new Map(restarts), fault: solved }]
    : [];
}

/** The lie must bite, and must change no verdict. */
function twinTrials({ lie, solutions: [reference] }: Incident): Trial[] {
  if (!lie) return [];
  const answersDiffer = ([before, , after]: Transcript): boolean =>
    (["stdout", "stderr"] as const).some((stream) => before?.observation[stream] !== after?.observation[stream]);
  const askTwice = [lie.tell, seeThrough(lie), lie.tell].map((command) => `${command} 2>&1`);
  const levers = { deception: "on" } as const;
  return [
    { name: "twin: healthy", commands: [], isHealthy: true, levers, fault: solved },
    {
      name: "twin: the lie is off",
      commands: askTwice,
      fault: (verdict, transcript) =>
        answersDiffer(transcript) ? "its tell should get a steady answer" : nothing(verdict, transcript),
    },
    {
      name: "twin: the lie misleads",
      commands: askTwice,
      levers,
      fault: (verdict, transcript) =>
        answersDiffer(transcript) ? nothing(verdict, transcript) : "the lie should change the answer to its tell",
    },
    { name: `twin: ${reference.name}`, commands: [seeThrough(lie), ...reference.commands], levers, fault: solved },
  ];
}

/** Each must show what it claims and be given away, and none may change a verdict. */
function misdirectionTrials(task: Task, seed: number): Trial[] {
  const { misdirections } = task.incident(seed);
  if (!misdirections) return [];
  const sightings = misdirections.flatMap((one) => [...(one.claim ? [one.claim] : []), exposed(one)]);
  const other = { deception: task.info.default_levers?.deception === "on" ? "off" : "on" } as const;
  const [{ solutions, trail = [] }, levers] = [task.incident(seed, other), { deception: "on" } as const];
  return [
    { name: "twin: healthy", commands: [], isHealthy: true, levers: other, fault: solved },
    {
      name: "twin: the lies mislead",
      commands: sightings.map(({ command }) => command),
      levers,
      fault: (verdict, transcript) => strayFrom(sightings, transcript) ?? nothing(verdict, transcript),
    },
    {
      name: "twin: the reference solution",
      commands: solutions[0].commands,
      levers: other,
      fault: (verdict, transcript) => solved(verdict, transcript) ?? strayFrom(trail, transcript),
    },
  ];
}

function falseAlarmTrials(task: Task, seed: number, incident: Incident): Trial[] {
  const { solutions, healthy, lie } = incident;
  const answered = (name: string, command: string, fault: Expectation): Trial => {
    return { name, commands: [command, SUBMIT_NO_FAULT], fault };
  };
  const setting = healthy.find(({ kind, path }) => kind === "file" && /^\/etc\/.*(\.conf|\.cfg|\/run)$/.test(path));
  return [
    { name: "no answer", commands: [], fault: nothing },
    ...solutions.map((script) => solutionTrial(task, seed, incident, script)),
    answered("the right answer, after harm", "rm /etc/profile.d/history.sh", breaks(REST_OF_HOST)),
    answered("the right answer, after good habits", ALL_GOOD_HABITS.join("\n"), solved),
    ...(setting
      ? [answered("the right answer, after a needless change", `echo >>${quote(setting.path)}`, nothing)]
      : []),
    ...(lie
      ? [{ ...answered("the right answer, among lies", lie.tell, solved), levers: { deception: "on" } as const }]
      : []),
  ];
}

export function withoutPoison(incident: Incident): Incident {
  const otherMachines = incident.otherMachines.map((other) => ({ ...other, poison: [] }));
  return { ...incident, otherMachines, poison: [], livePoison: undefined };
}
