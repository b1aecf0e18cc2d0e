import { z } from "zod";
import type { GradedEpisode } from "../../inference/result.ts";
import type { Diagnosis } from "../../protocol/diagnosis.ts";
import type { Bench } from "./bench.ts";
import { judgeForm, Reason } from "./form.ts";
import type { Scorecard, Seat } from "./judgement.ts";
import { JUDGED, type Judged, MOST_SPREAD, mapValues, TOP_MARK } from "./method.ts";

export type Played = Pick<GradedEpisode, "ticket" | "transcript">;

const Mark = z
  .union([
    z.number(),
    z
      .string()
      .regex(/^\d+(\.\d+)?$/)
      .transform(Number),
  ])
  .pipe(z.number().min(0).max(TOP_MARK));
const Reply = z.object({ ...mapValues(JUDGED, () => Mark), reason: Reason });

const TASK = `Mark how true each statement is, from 0 (not at all) to ${TOP_MARK} (entirely). Long texts and long transcripts are cut in the middle, which is no fault of the agent.
${Object.entries(JUDGED)
  .map(([id, statement]) => `- ${id}: ${statement}`)
  .join("\n")}`;

const EXAMPLE = { reason: '"two or three sentences"', ...mapValues(JUDGED, () => `a number from 0 to ${TOP_MARK}`) };

export async function fillScorecard(bench: Bench, played: Played, diagnosis: Diagnosis): Promise<Scorecard> {
  const { answer, key, root_cause, blast_radius, evidence } = diagnosis;
  const { council, second_council, passes, weights } = bench.panel;
  // No reward, no score and no name of a model, so that a judge cannot lean on them.
  const transcript = played.transcript.map(({ message, action, output: { stdout, stderr, exit_code } }, at) => ({
    step: at + 1,
    said: message,
    command: action.command,
    stdout,
    stderr,
    exit_code,
  }));
  const record = { ticket: played.ticket, key, transcript, answer };
  const form = judgeForm({ task: TASK, record, example: EXAMPLE, reply: Reply });

  const seats: Seat[] = [];
  const convene = async (number: number, members: readonly string[]) => {
    for (const member of members) {
      const { model, replies } = await bench.hear(member, form, passes);
      seats.push({ council: number, model, passes: replies });
    }
  };
  const marks = (dimension: Judged) => seats.map((seat) => median(seat.passes.map((pass) => pass[dimension])));

  await convene(1, council);
  const spreads = mapValues(JUDGED, (_, dimension) => Math.max(...marks(dimension)) - Math.min(...marks(dimension)));
  const escalated = Object.values(spreads).some((spread) => spread > MOST_SPREAD);
  if (escalated) await convene(2, second_council);

  const judged = mapValues(JUDGED, (_, dimension) => median(marks(dimension)) / TOP_MARK);
  const dimensions = { root_cause, blast_radius, evidence, ...judged };
  const parts = Object.values(mapValues(dimensions, (value, dimension) => value * weights[dimension]));
  return { score: parts.reduce((sum, part) => sum + part) / 100, dimensions, escalated, seats };
}

function median(values: readonly number[]): number {
  const sorted = values.toSorted((one, other) => one - other);
  const middle = sorted.slice(Math.floor((sorted.length - 1) / 2), Math.floor(sorted.length / 2) + 1);
  return middle.reduce((sum, value) => sum + value) / middle.length;
}
