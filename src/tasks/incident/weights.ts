import type { Check } from "../../graders/criteria.ts";

export type Unweighted = Omit<Check, "weight">;

export const OUTCOME_WEIGHT = 0.4;

/**
 * The usual checks of a task. The causes share 0.6. The outcome, which is what the ticket asks for, earns 0.4 and is
 * tried only when every cause is gone, so that a workaround or a fake service is worth nothing.
 */
export function weigh({ causes, outcome }: { causes: readonly Unweighted[]; outcome: Unweighted }): Check[] {
  return [
    ...causes.map((cause) => ({ ...cause, weight: (1 - OUTCOME_WEIGHT) / causes.length })),
    { ...outcome, weight: OUTCOME_WEIGHT, needs: causes.map(({ id }) => id) },
  ];
}
