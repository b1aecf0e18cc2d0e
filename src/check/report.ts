import type { Outcome } from "./check.ts";

/** A trial: what went wrong, the transcript, and the command that repeats it. `--faults` must be the last of the flags. */
export function describeOutcome(
  { task, seed, trial, fault, transcript }: Outcome,
  flags: readonly string[] = [],
): string {
  const steps = transcript.flatMap(({ command, observation: { stdout, stderr, exit_code, score, reasoning } }) => [
    `$ ${command}`,
    (stdout + stderr).trimEnd(),
    exit_code === 0 ? "" : `[exit ${exit_code}]`,
    score === undefined ? "" : `score ${score}: ${reasoning}`,
  ]);
  const named = /^(.+)-with-(.+)$/.exec(task);
  const chosen = named && flags.includes("--faults") ? [named[1] ?? "", ...flags, named[2] ?? ""] : [task, ...flags];
  const repeat = ["rootgym", "check", ...chosen, "--seed", String(seed), "--only", trial].map(shellWord).join(" ");
  const body = [...steps, `Repeat with: ${repeat}`].filter(Boolean).join("\n");
  return `${task}, seed ${seed}, "${trial}": ${fault ?? "as it should be"}\n${body.replace(/^/gm, "    ")}`;
}

export const shellWord = (word: string): string =>
  /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
