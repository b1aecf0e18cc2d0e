import { rightAnswer, surveyOf } from "../graders/diagnosis/key.ts";
import { rightAnswer as rightRecordedAnswer } from "../recorded/answer.ts";
import type { RecordedTask } from "../recorded/worlds.ts";
import type { Catalogue } from "../tasks/catalogue/catalogue.ts";
import { exposed } from "../tasks/incident/misdirection.ts";
import type { Task } from "../tasks/incident/task.ts";
import type { Agent } from "./agent.ts";

/** The floor: submits the machine untouched. */
export const noopAgent: Agent = {
  name: "noop",
  config: {},
  async *play() {},
};

/** The ceiling: looks at each cause and hands in the key, and types the first reference solution, as ordinary steps. */
export function oracleAgent(tasks: Catalogue<Task>, recorded: readonly RecordedTask[] = []): Agent {
  return {
    name: "oracle",
    config: {},
    async *play({ incident: { task: id, task_version, seed }, stages = ["mitigation"], levers }) {
      const { cut } = recorded.find(({ info }) => info.id === id && info.version === task_version) ?? {};
      if (cut) {
        for (const { kind, hash } of cut.causes)
          yield { action: { command: `desk ${kind === "release" && hash ? `show_commit ${hash}` : "list_errors"}` } };
        yield { action: { command: "submit", answer: rightRecordedAnswer(cut) } };
        return;
      }
      // A server may have other tasks than this copy, and a stale solution's 0 would pass for a broken task.
      const isKnown = id.split("+").every((half) => tasks.all.some(({ info }) => info.id === half));
      const task = isKnown ? tasks.get(id) : undefined;
      const incident = task?.info.version === task_version && task.incident(seed, levers);
      if (!incident) throw new Error(`This copy of rootgym has no solution to version ${task_version} of ${id}.`);
      if (stages.includes("diagnosis")) {
        if (!incident.key) throw new Error(`This copy of rootgym has no key to ${id}.`);
        const lies = levers?.deception === "on" ? (incident.misdirections ?? []) : [];
        for (const lie of lies) yield { action: { command: exposed(lie).command } };
        for (const command of surveyOf(incident.key)) yield { action: { command } };
        yield { action: { command: "submit", answer: rightAnswer(incident.key) } };
      }
      for (const command of incident.solutions[0].commands) yield { action: { command } };
    },
  };
}
