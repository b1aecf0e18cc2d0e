import type { Catalogue } from "../tasks/catalogue.ts";
import type { Task } from "../tasks/kit/task.ts";
import type { Agent } from "./agent.ts";

/** The floor: submits the machine untouched. */
export const noopAgent: Agent = {
  name: "noop",
  config: {},
  async *play() {},
};

/** The ceiling: types a task's first reference solution, as ordinary steps. */
export function oracleAgent(tasks: Catalogue<Task>): Agent {
  return {
    name: "oracle",
    config: {},
    async *play({ incident: { task: id, task_version, seed } }) {
      // A server may have other tasks than this copy, and a stale solution's 0 would pass for a broken task.
      const isKnown = id.split("+").every((half) => tasks.all.some(({ info }) => info.id === half));
      const task = isKnown ? tasks.get(id) : undefined;
      const solution = task?.info.version === task_version && task.incident(seed).solutions[0];
      if (!solution) throw new Error(`This copy of rootgym has no solution to version ${task_version} of ${id}.`);
      for (const command of solution.commands) yield { action: { command } };
    },
  };
}
