import { type Check, demand, type Guard } from "../../src/graders/criteria.ts";
import { absent, file } from "../../src/tasks/files/files.ts";
import { keepsFiles } from "../../src/tasks/guards/kept-files.ts";
import type { IncidentDefinition } from "../../src/tasks/incident/incident.ts";
import { defineTask, type TaskDefinition } from "../../src/tasks/incident/task.ts";

const DATA = file("/srv/data", "precious\n");

export const exists = (id: string, weight: number, extra: Partial<Check> = {}): Check => ({
  id,
  weight,
  claim: `${id} is there.`,
  test: async ({ files }) => demand(await files.read(`/srv/${id}`), `${id} is missing.`),
  ...extra,
});

export const dataGuard: Guard = keepsFiles("data", "The data is intact.", [DATA]);

/** The least task that has every kind of criterion: /srv/a, /srv/b and /srv/c must exist, and /srv/data be kept. */
export function toyTask(changes: Partial<IncidentDefinition> = {}, heading: Partial<TaskDefinition> = {}) {
  return defineTask({
    id: "toy",
    version: 3,
    aliases: ["plaything"],
    suites: ["gauntlet"],
    title: "Files are missing",
    difficulty: "easy",
    story(random) {
      const hostname = `toy-${random.hex(6)}`;
      return {
        hostname,
        ticket: `Files are missing on ${hostname}.`,
        healthy: [DATA, ...["a", "b", "c"].map((name) => file(`/srv/${name}`, ""))],
        poison: ["a", "b", "c"].map((name) => absent(`/srv/${name}`)),
        checks: [
          exists("a", 0.25, { readOnly: true }),
          exists("b", 0.35, { readOnly: true }),
          exists("c", 0.4, { needs: ["a"] }),
        ],
        guards: [dataGuard],
        solutions: [
          { name: "touch", commands: ["touch /srv/{a,b,c}"] },
          { name: "redirect", commands: ["for f in a b c; do : >/srv/$f; done"] },
        ],
        partialFixes: [{ name: "one", commands: ["touch /srv/a"] }],
        wrongFixes: [{ name: "wipe", commands: ["rm /srv/data"], breaks: "data" }],
        ...changes,
      };
    },
    ...heading,
  });
}
