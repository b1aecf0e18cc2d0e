import { createHash } from "node:crypto";
import { FromImage } from "../tasks/files/from-image.ts";
import { REST_OF_HOST } from "../tasks/guards/general/guard.ts";
import { OWN_ACCOUNTS, SERVICES_UP } from "../tasks/guards/listeners.ts";
import type { Incident } from "../tasks/incident/incident.ts";
import type { Task } from "../tasks/incident/task.ts";

/** Two seeds may happen to agree, but not this many. */
const SEEDS_COMPARED = 3;

/** Every task has these. The sweeps and the cheats break them, so no wrong fix has to. */
export const GENERAL_GUARDS: readonly string[] = [REST_OF_HOST, SERVICES_UP, OWN_ACCOUNTS];

/** What is wrong with a seed before any machine is started. */
export function flawsIn(task: Task, seed: number): string[] {
  const incident = task.incident(seed);
  const { guards, solutions, partialFixes, wrongFixes, ticket } = incident;
  const untripped = guards.filter(
    ({ id }) => !GENERAL_GUARDS.includes(id) && !wrongFixes.some(({ breaks }) => breaks === id),
  );
  const others = Array.from({ length: SEEDS_COMPARED }, (_, at) => fingerprint(task.incident(seed + at + 1)));
  const names = [...solutions, ...partialFixes, ...wrongFixes].map(({ name }) => name);
  const own = fingerprint(incident);
  return [
    ...untripped.map(({ id }) => `no wrong fix breaks the guard ${id}`),
    new Set(solutions.map(({ commands }) => commands.join("\n"))).size < 2 && "its solutions are all the same",
    new Set(names).size < names.length && "two of its plays have one name",
    own !== fingerprint(task.incident(seed)) && "the seed does not repeat: something is not drawn from `random`",
    others.every((other) => other === own) && "other seeds give the same incident",
    /undefined|\[object Object\]|\bNaN\b/.test(ticket) && "its ticket has a hole in it",
  ].filter((flaw) => flaw !== false);
}

function fingerprint({
  ticket,
  healthy,
  poison,
  otherMachines,
  solutions,
  partialFixes,
  wrongFixes,
}: Incident): string {
  const plain = (_key: string, value: unknown): unknown => (value instanceof FromImage ? "compiled" : value);
  const text = JSON.stringify([ticket, healthy, poison, otherMachines, solutions, partialFixes, wrongFixes], plain);
  return createHash("sha256").update(text).digest("hex");
}
