import { z } from "zod";
import { FAULT_KINDS, MOST_ITEMS } from "./fault-kinds.ts";

export { ANSWER_PATH, FAULT_KINDS, MOST_ITEMS } from "./fault-kinds.ts";

export const FaultKind = z.enum(
  Object.keys(FAULT_KINDS) as [keyof typeof FAULT_KINDS, ...(keyof typeof FAULT_KINDS)[]],
);
export type FaultKind = z.infer<typeof FaultKind>;

const name = z.string().max(255);
const prose = z.string().max(8000);

const LiveCause = z.object({
  component: name.describe("The service, program or subsystem in which the fault lies"),
  host: name.optional().describe("Where an incident has several machines: the one on which the fault lies"),
  kind: FaultKind,
  where: name.describe("The file or the setting"),
});

/** That of a recorded incident has kinds of its own, a commit for its place, and times. */
export const Cause = LiveCause.extend({
  kind: z.enum([...FaultKind.options, "release", "outage", "flood", "dependency"]),
  start: name.optional().describe("In a recorded incident: ISO 8601"),
  end: name.optional().describe('In a recorded incident: ISO 8601, or "ongoing"'),
});
export type Cause = z.infer<typeof Cause>;

/** What an agent hands in at the diagnosis stage of a live task. */
export const LiveAnswer = z.object({
  causes: z.array(LiveCause).max(MOST_ITEMS).default([]),
  affected: z.array(name).max(MOST_ITEMS).default([]).describe("The services that suffer"),
  evidence: z.array(prose).max(MOST_ITEMS).default([]).describe("What the machine showed, quoted"),
  explanation: prose.default("").describe("How the causes lead to the complaint, and what to do about it"),
  not_enough_evidence: z.boolean().default(false).describe("Abstains"),
  no_fault: z.boolean().optional().describe("Says that nothing was wrong"),
});

export const MOST_REPORT_CHARACTERS = 32_000;

/** An answer of either kind, as a verdict holds it. */
export const Answer = LiveAnswer.extend({
  causes: z.array(Cause).max(MOST_ITEMS).default([]),
  report: z.string().max(MOST_REPORT_CHARACTERS).optional().describe("In a recorded incident: report.md"),
});
export type Answer = z.infer<typeof Answer>;

const share = z.number().min(0).max(1);

/** How an answer compares with the task's key. */
export const Diagnosis = z.object({
  outcome: z
    .enum(["correct", "partial", "wrong_mechanism", "wrong_place", "abstained", "no_answer"])
    .describe("wrong_mechanism: the place is right, and the kind of fault is not"),
  root_cause: share.describe("The causes, with partial credit, less a cost for each extra one"),
  blast_radius: share.describe("Jaccard similarity of the named and the truly affected services"),
  evidence: share.describe("The share of the expected signals that the answer cites"),
  answer: Answer.nullable(),
  key: z.object({
    causes: z.array(Cause),
    affected: z.array(z.string()),
    signals: z.array(z.string()).describe("Text that the machine shows to whoever finds the causes"),
    explanation: z.string(),
  }),
});
export type Diagnosis = z.infer<typeof Diagnosis>;
