export function quantile(values: readonly number[], share: number): number {
  const sorted = [...values].sort((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))] ?? Number.NaN;
}

export const median = (values: readonly number[]): number => quantile(values, 0.5);

/** How long the work took, in milliseconds. */
export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  return [header, header.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n");
}

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** The median, and the 99th percentile in brackets. */
export function spread(ms: readonly number[]): string {
  const digits = median(ms) < 20 ? 1 : 0;
  return `${median(ms).toFixed(digits)} (${quantile(ms, 0.99).toFixed(digits)}) ms`;
}

export const TARGET_COLUMNS = ["Work", "rootgym", "Against", "Ratio", "Target", "Met"];

/** The last three of TARGET_COLUMNS. */
export function judged(ratio: number, bound: "at most" | "at least", target: number): string[] {
  const isMet = bound === "at most" ? ratio <= target : ratio >= target;
  return [`${ratio.toFixed(2)}×`, `${bound} ${target}×`, isMet ? "yes" : "NO"];
}
