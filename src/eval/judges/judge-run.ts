import { isDeepStrictEqual } from "node:util";
import type { PlayedStep } from "../../inference/result.ts";
import { MOST_ERRORS_IN_A_ROW, unlessAborted } from "../evaluate.ts";
import { episodeFile, readTrajectory, TRAJECTORY_FILE } from "../folder.ts";
import { type Graded, isGraded } from "../format.ts";
import { inPool } from "../pool.ts";
import { stepsOf } from "../replay.ts";
import type { RunWriter } from "../writer.ts";
import type { Judgement } from "./judgement.ts";
import type { Judges } from "./judges.ts";
import { METHOD_VERSION } from "./method.ts";

export interface Judging {
  readonly judges: Judges;
  readonly jobs: number;
  readonly signal: AbortSignal;
  /** The judgement is on disk. */
  ended(id: string, judgement: Judgement): void;
}

const isByThese = ({ panel }: Judges, judgement: Judgement): boolean =>
  judgement.method_version === METHOD_VERSION && isDeepStrictEqual(judgement.panel, panel);

/** The episodes with a diagnosis on which these judges have yet to give marks. */
export function awaitingJudges({ results }: RunWriter, judges: Judges): Graded[] {
  return results
    .filter(isGraded)
    .filter(
      ({ diagnosis, judgement }) => diagnosis && !(judgement?.status === "judged" && isByThese(judges, judgement)),
    );
}

/** Marks by two panels or methods do not average, and earlier ones are never replaced unasked. */
export function refuseOtherJudges(writer: RunWriter, judges: Judges): void {
  const earlier = awaitingJudges(writer, judges).find(({ judgement }) => judgement?.status === "judged")?.judgement;
  if (!earlier) return;
  throw new Error(
    `${writer.folder} was judged by ${earlier.panel.model}, under method ${earlier.method_version} and settings that ` +
      "differ from these. Give the settings that it had, or --judge-again to replace those marks.",
  );
}

/**
 * Judges episodes from their files, once they are safely kept, so that no judge can cost a run its play. Gives the
 * reason if failures made it stop early.
 */
export async function judgeRun(
  writer: RunWriter,
  { judges, jobs, signal, ended }: Judging,
): Promise<string | undefined> {
  let failuresInARow = 0;
  let reason: string | undefined;
  await inPool(jobs, awaitingJudges(writer, judges), async (result) => {
    if (reason || signal.aborted || !result.diagnosis) return;
    const trajectory = readTrajectory(episodeFile(writer.folder, result.id, TRAJECTORY_FILE));
    const ticket = trajectory.steps.find(({ source }) => source === "user")?.message ?? null;
    const transcript = stepsOf(trajectory).filter((step): step is PlayedStep => step.output !== undefined);
    const judgement = await unlessAborted(judges.judge({ ticket, transcript }, result.diagnosis), signal);
    if (!judgement) return;
    // A failure is no reason to lose marks that an earlier panel gave.
    if (judgement.status === "judged" || result.judgement?.status !== "judged") {
      await writer.amend({ ...trajectory, extra: { ...trajectory.extra, result: { ...result, judgement } } });
    }
    ended(result.id, judgement);
    failuresInARow = judgement.status === "judged" ? 0 : failuresInARow + 1;
    if (judgement.status === "unjudged" && judgement.error.fatal)
      reason ??= "every further judgement would fail in the same way";
    if (failuresInARow >= MOST_ERRORS_IN_A_ROW) reason ??= `${MOST_ERRORS_IN_A_ROW} judgements in a row failed`;
  });
  return reason;
}
