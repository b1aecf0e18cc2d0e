export interface DiffLine {
  readonly sign: " " | "-" | "+";
  /** With its newline, if it has one. */
  readonly text: string;
  /** In the old file and the new, from 1. */
  readonly before?: number;
  readonly after?: number;
}

/** Past this, the lines between the common start and the common end are shown as all replaced. */
const MOST_CELLS = 4_000_000;
const CONTEXT = 3;

const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** Every line of both texts, with as few as can be marked as taken out or put in. */
export function diffLines(oldText: string, newText: string): DiffLine[] {
  const [old, now] = [linesOf(oldText), linesOf(newText)];
  const shorter = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === now[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const middle = signsFor(old.slice(head, old.length - tail), now.slice(head, now.length - tail));
  const same = (lines: number): DiffLine["sign"][] => Array(lines).fill(" ");
  let [before, after] = [0, 0];
  return [...same(head), ...middle, ...same(tail)].map((sign) => ({
    sign,
    text: (sign === "+" ? now[after] : old[before]) ?? "",
    before: sign === "+" ? undefined : ++before,
    after: sign === "-" ? undefined : ++after,
  }));
}

/** By the longest common subsequence. */
function signsFor(old: readonly string[], now: readonly string[]): DiffLine["sign"][] {
  const width = now.length + 1;
  if (old.length * width > MOST_CELLS) return [...old.map(() => "-" as const), ...now.map(() => "+" as const)];
  const lengths = new Uint16Array((old.length + 1) * width);
  const common = (i: number, j: number): number => lengths[i * width + j] ?? 0;
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      lengths[i * width + j] =
        old[i] === now[j] ? common(i + 1, j + 1) + 1 : Math.max(common(i + 1, j), common(i, j + 1));
    }
  }
  const signs: DiffLine["sign"][] = [];
  for (let [i, j] = [0, 0]; i < old.length || j < now.length; ) {
    const isRemoval = j === now.length || (i < old.length && common(i + 1, j) >= common(i, j + 1));
    const sign = old[i] === now[j] ? " " : isRemoval ? "-" : "+";
    signs.push(sign);
    if (sign !== "+") i++;
    if (sign !== "-") j++;
  }
  return signs;
}

/** The runs of changed lines, each with a few lines around it. */
export function hunksOf(lines: readonly DiffLine[]): DiffLine[][] {
  const hunks: DiffLine[][] = [];
  let last = -2;
  for (const [at, line] of lines.entries()) {
    if (lines.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).every(({ sign }) => sign === " ")) continue;
    if (at > last + 1) hunks.push([]);
    hunks.at(-1)?.push(line);
    last = at;
  }
  return hunks;
}
