import { grade } from "../graders/grade.ts";
import { DEFAULT_LIMITS } from "../protocol/limits.ts";
import type { Sandbox } from "../sandbox/machine.ts";
import type { Incident } from "../tasks/incident/incident.ts";
import { setUp } from "../tasks/incident/set-up.ts";
import { type Finding, findingOf } from "./play.ts";

/**
 * Proves that the incident breaks all that it is said to. Grading never tries those checks while a cause is left. That it
 * breaks no more is for the trial "untouched", in which every other promise is a guard.
 */
export async function flawsInSymptoms(sandbox: Sandbox, incident: Incident): Promise<Finding> {
  const { symptoms = [] } = incident;
  const checks = incident.checks.filter(({ id }) => symptoms.includes(id)).map((check) => ({ ...check, needs: [] }));
  const machine = await setUp(sandbox, incident);
  try {
    const results = await grade(
      machine,
      { checks, guards: [] },
      Number.POSITIVE_INFINITY,
      DEFAULT_LIMITS.grading_timeout_s * 1000,
    );
    const failed = results.checks.filter(({ passed }) => !passed).map(({ id }) => id);
    return findingOf(symptoms.filter((id) => !failed.includes(id)).map((id) => `it should break ${id}, which holds`));
  } finally {
    await machine.destroy();
  }
}
