import fc from "fast-check";

/** The same cases on every run. PROPERTY_SEED and PROPERTY_RUNS (a multiplier) search further. */
export function seeded(runs: number): { seed: number; numRuns: number } {
  return { seed: Number(process.env.PROPERTY_SEED ?? 1), numRuns: runs * Number(process.env.PROPERTY_RUNS ?? 1) };
}

/** Any mixture of these pieces and of arbitrary characters. */
export function textOf(pieces: readonly string[]): fc.Arbitrary<string> {
  const character = fc.string({ unit: "binary", minLength: 1, maxLength: 1 });
  const ascii = fc.string({ unit: "binary-ascii", minLength: 1, maxLength: 1 });
  return fc.string({ unit: fc.oneof(fc.constantFrom(...pieces), ascii, character), maxLength: 40 });
}
