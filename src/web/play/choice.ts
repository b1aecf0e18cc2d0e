// An incident as somebody chooses it, and as an address spells it.
import type { ConsoleInfo, Incident } from "../../protocol/console.ts";
import type { Levers, Stage } from "../../protocol/reset.ts";
import { addressOf } from "../view.ts";

export interface Choice extends Levers {
  readonly task: string;
  readonly seed?: number;
  readonly stages?: readonly Stage[];
}

export const randomSeed = (): number => Math.floor(Math.random() * 10_000);

export function choiceOf({ task, seed, options: { deception, ticket_detail, noise, stages } }: Incident): Choice {
  return { task, seed, deception, ticket_detail, noise, stages };
}

export const NO_LEVERS = { deception: "off", ticket_detail: "specific", noise: false } as const;

/** Of an episode that has been played: what it went without is spelt out wherever this server would add it. */
export function exactly({ defaults }: ConsoleInfo, choice: Choice): Choice {
  return {
    ...choice,
    deception: choice.deception ?? (defaults.deception && NO_LEVERS.deception),
    ticket_detail: choice.ticket_detail ?? (defaults.ticket_detail && NO_LEVERS.ticket_detail),
    noise: choice.noise ?? (defaults.noise && NO_LEVERS.noise),
    stages: choice.stages ?? (defaults.stages && ["mitigation"]),
  };
}

/** With no task, it is a surprise. */
export function titleOf({ tasks }: ConsoleInfo, task?: string): string {
  return tasks.find(({ id }) => id === task)?.title ?? task ?? "A surprise";
}

export function addressOfChoice(choice: Choice): string {
  const given = Object.entries(choice).filter(([, value]) => value !== undefined);
  return addressOf("play", Object.fromEntries(given.map(([name, value]) => [name, String(value)])));
}

/** What makes no sense is left out, and the form then shows its default. */
export function choiceIn(parameters: URLSearchParams): Choice | undefined {
  const [task, seed] = [parameters.get("task"), parameters.get("seed") ?? ""];
  if (!task) return undefined;
  const oneOf = <Value extends string>(name: string, ...values: Value[]) =>
    values.find((value) => value === parameters.get(name));
  const noise = oneOf("noise", "true", "false");
  const stages = (["diagnosis", "mitigation"] as const).filter((stage) => parameters.get("stages")?.includes(stage));
  return {
    // A "+" that was typed into an address reads as a space.
    task: task.replace(" ", "+"),
    seed: /^\d+$/.test(seed) && Number.isSafeInteger(Number(seed)) ? Number(seed) : undefined,
    deception: oneOf("deception", "on", "off"),
    ticket_detail: oneOf("ticket_detail", "specific", "area", "vague"),
    noise: noise && noise === "true",
    stages: stages.length > 0 ? stages : undefined,
  };
}
