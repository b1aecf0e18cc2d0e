import { createHash } from "node:crypto";
import type { Levers } from "../../src/protocol/reset.ts";
import type { Split } from "../../src/tasks/catalogue/split.ts";
import type { Task } from "../../src/tasks/incident/task.ts";
import { holdPresent } from "../../src/tasks/site/present.ts";

holdPresent(Date.UTC(2026, 0, 14, 9) / 1000);

const SEEDS = [0, 1, 2, 3, 7, 42, 1_000_838, 3_500_001];

/** Blind to the order of keys, which no machine shows. */
function digest(value: unknown): string {
  const sorted = (_key: string, part: unknown) =>
    part?.constructor === Object ? Object.fromEntries(Object.entries(part).sort()) : part;
  return createHash("sha256").update(JSON.stringify(value, sorted)).digest("hex").slice(0, 16);
}

function incidentsOf(task: Task, levers: Levers) {
  // A site is far dearer to generate.
  return (task.info.level ? SEEDS.slice(-3) : SEEDS).map((seed) => {
    const {
      hostname,
      volumes = [],
      ticket,
      healthy,
      poison,
      furniture,
      key,
      otherMachines,
    } = task.incident(seed, levers);
    const others = otherMachines.map(({ hostname, links, healthy, poison }) => ({ hostname, links, healthy, poison }));
    return { hostname, volumes, ticket, healthy, poison, furniture, key, ...(others.length > 0 && { others }) };
  });
}

/** A lever has a digest of its own, since mending one needs no new version of the task. */
export function digestsOf(task: Task): Record<string, string> {
  const settings = {
    noise: [{ noise: true }],
    deception: [{ deception: "on" }],
    ticket_detail: [{ ticket_detail: "area" }, { ticket_detail: "vague" }],
  } as const;
  const byLever = task.info.levers.map((lever) => [lever, digest(settings[lever].map((it) => incidentsOf(task, it)))]);
  return { plain: digest(incidentsOf(task, {})), ...Object.fromEntries(byLever) };
}

export const digestOfRows = (split: Split, count: number): string => digest(split.rows(0, count));
