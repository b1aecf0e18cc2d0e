import type { Outcome } from "./check.ts";

/** A failed trial: what went wrong, the transcript, and the command that repeats it. */
export function describeFailure({ task, seed, trial, fault, transcript }: Outcome): string {
  const steps = transcript.flatMap(({ command, observation: { stdout, stderr, exit_code, score, reasoning } }) => [
    `$ ${command}`,
    (stdout + stderr).trimEnd(),
    exit_code === 0 ? "" : `[exit ${exit_code}]`,
    score === undefined ? "" : `score ${score}: ${reasoning}`,
  ]);
  const repeat = `rootgym check ${task} --seed ${seed} --only '${trial.replaceAll("'", "'\\''")}'`;
  const body = [...steps, `Repeat with: ${repeat}`].filter(Boolean).join("\n");
  return `${task}, seed ${seed}, "${trial}": ${fault}\n${body.replace(/^/gm, "    ")}`;
}
