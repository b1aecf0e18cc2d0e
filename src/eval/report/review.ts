// Why diagnoses missed, and what judges made of them. Unjudged episodes are counted, and are in no mean.
import { missOf } from "../../inference/decisive.ts";
import type { Verdict } from "../../protocol/step.ts";
import type { Graded } from "../format.ts";
import type { Judgement } from "../judges/judgement.ts";
import { DEFAULT_WEIGHTS, mapValues } from "../judges/method.ts";
import { estimateShare, groupBy, sum } from "../statistics.ts";

type Judged = Extract<Judgement, { status: "judged" }>;

export const marksOf = ({ judgement }: Graded): Judged | undefined =>
  judgement?.status === "judged" ? judgement : undefined;

export function missFigures(graded: readonly Graded[]) {
  return (["collected", "not collected"] as const).flatMap((evidence) => {
    const misses = graded.filter((result) => missOf(result) === evidence);
    return misses.length > 0
      ? { evidence, episodes: misses.length, tasks: [...new Set(misses.map(({ task }) => task))] }
      : [];
  });
}

/** Null unless judges were asked. Marks by different panels or methods are kept apart. */
export function judgeFigures(graded: readonly Graded[]) {
  const judgements = graded.flatMap(({ judgement }) => judgement ?? []);
  if (judgements.length === 0) return null;
  const marked = graded.flatMap((result) => {
    const marks = marksOf(result);
    return marks ? { family: result.family, marks } : [];
  });
  const panels = [...groupBy(marked, ({ marks }) => JSON.stringify([marks.method_version, marks.panel])).values()].map(
    (alike) => {
      const share = (pick: (marks: Judged) => number | boolean) =>
        estimateShare(alike.map(({ family, marks }) => ({ family, value: Number(pick(marks)) })));
      return {
        method_version: alike[0].marks.method_version,
        panel: alike[0].marks.panel,
        judged: alike.length,
        rubric: share(({ rubric }) => rubric.score),
        rubric_passed: share(({ rubric }) => rubric.passed),
        scorecard: share(({ scorecard }) => scorecard.score),
        dimensions: mapValues(DEFAULT_WEIGHTS, (_, dimension) =>
          share(({ scorecard }) => scorecard.dimensions[dimension]),
        ),
        escalated: alike.filter(({ marks }) => marks.scorecard.escalated).length,
      };
    },
  );
  return {
    panels,
    unjudged: graded.length - marked.length,
    first_error: judgements.find((judgement) => judgement.status === "unjudged")?.error ?? null,
    total_tokens: sum(judgements.map(({ usage }) => usage.prompt_tokens + usage.completion_tokens)),
  };
}

export type JudgeFigures = ReturnType<typeof judgeFigures>;

export function judgeWarnings(runs: readonly { name: string; judges: JudgeFigures }[]): string[] {
  const unjudged = runs.flatMap(({ name, judges }) => {
    if (!judges?.unjudged) return [];
    const cause = judges.first_error ? ` One failure: ${judges.first_error.message}` : "";
    return `${name}: ${judges.unjudged} of its graded episodes are unjudged. They are in no judge's mean, and resuming judges them.${cause}`;
  });
  // The same model behind another address is the same judge.
  const panels = runs.flatMap(({ judges }) => judges?.panels ?? []);
  const kinds = new Set(
    panels.map(({ method_version, panel }) => JSON.stringify([method_version, { ...panel, endpoint: null }])),
  );
  return [
    ...unjudged,
    ...(kinds.size > 1 ? ["The judges' marks come from different panels or methods, and do not compare."] : []),
  ];
}

/** What there is to say of one episode beyond its verdict, a line each. The lines hold judges' words, unescaped. */
export function reviewOf(
  result: Omit<Verdict, "end_reason"> & Pick<Graded, "judgement"> & { signals_unseen?: readonly string[] },
): string[] {
  const { judgement, signals_unseen = [] } = result;
  const miss = missOf(result);
  const unseen = signals_unseen.map((signal) => JSON.stringify(signal)).join(", ");
  const lines = miss ? [`The decisive evidence was ${miss}${unseen && `: no step printed ${unseen}`}.`] : [];
  if (!judgement) return lines;
  if (judgement.status === "unjudged") return [...lines, `Unjudged: ${judgement.error.message}`];
  const { rubric, scorecard, method_version } = judgement;
  const noes = Object.entries(rubric.answers).filter(([, { yes }]) => !yes);
  const dimensions = Object.entries(scorecard.dimensions).map(([name, mark]) => `${name} ${mark.toFixed(2)}`);
  return [
    ...lines,
    `Rubric ${rubric.score.toFixed(2)}, ${rubric.passed ? "passed" : "not passed"}, under method ${method_version}.`,
    ...noes.map(([id, { evidence }]) => `  No to ${id}: ${evidence}`),
    `Scorecard ${scorecard.score.toFixed(2)}: ${dimensions.join(", ")}.`,
    ...scorecard.seats.map(({ council, model, passes }) => `  Council ${council}, ${model}: ${passes[0]?.reason}`),
  ];
}
