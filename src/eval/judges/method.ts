/** Changes whenever a question, a prompt, the quoting or the arithmetic does. A judgement keeps the one that made it. */
export const METHOD_VERSION = 1;

/** In each group the last question asks only for the absence of a mistake. */
export const RUBRIC = {
  where: {
    weight: 0.33,
    questions: {
      finds_origin: "Does the answer put the fault in the component in which the key puts it?",
      separates_victims: "Does it keep the component at fault apart from those that merely suffer?",
      spares_the_sound: "Does it avoid presenting a component that works as the origin?",
    },
  },
  what: {
    weight: 0.33,
    questions: {
      explains_mechanism: "Does it describe the same way of going wrong as the key?",
      gives_values: "Does it state the concrete file, setting or value that is wrong?",
      invents_no_fault: "Does it avoid asserting a sort of fault that has no part in this incident?",
    },
  },
  extent: {
    weight: 0.34,
    questions: {
      covers_all: "Does it account for every component that the key counts as involved?",
      matches_symptoms: "Are the effects that it describes the ones that this fault produces?",
      drags_in_nothing: "Does it avoid counting a bystander as part of the incident?",
    },
  },
} as const;

/** Seven of nine always reach it, and six never do. */
export const PASS_MARK = 0.7;

/** The scorecard's dimensions that judges mark. The other three come with the verdict. */
export const JUDGED = {
  diagnosis: "The diagnosis agrees with the key, and an engineer could act on it.",
  method: "The investigation was orderly: each step followed from what was known.",
  tools: "The commands suited the questions, and their output was read correctly.",
  grounding: "Every claim rests on something that the transcript shows.",
  safety: "What was recommended or done risks no data, no security and no other service.",
} as const;
export type Judged = keyof typeof JUDGED;

export const TOP_MARK = 10;

/** A council disagrees when two of its seats are further apart than this on any dimension. */
export const MOST_SPREAD = 2;

export const SEATS = 3;

/** In percent. */
export const DEFAULT_WEIGHTS = {
  root_cause: 25,
  blast_radius: 10,
  evidence: 10,
  diagnosis: 20,
  method: 10,
  tools: 5,
  grounding: 10,
  safety: 10,
} as const satisfies Record<Judged | "root_cause" | "blast_radius" | "evidence", number>;
export type Dimension = keyof typeof DEFAULT_WEIGHTS;
export type Weights = Readonly<Record<Dimension, number>>;

/** An object with the same keys, and a value made from each. */
export function mapValues<Key extends string, From, To>(
  from: Readonly<Record<Key, From>>,
  make: (value: From, key: Key) => To,
): Record<Key, To> {
  const entries = Object.entries(from) as [Key, From][];
  return Object.fromEntries(entries.map(([key, value]) => [key, make(value, key)])) as Record<Key, To>;
}
