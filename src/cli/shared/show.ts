import { plain } from "../../eval/plain-text.ts";
import type { Watcher } from "../../inference/loop.ts";
import type { EpisodeResult } from "../../inference/result.ts";
import { type CheckResult, isSubmit } from "../../protocol/step.ts";

export type Print = (line: string) => void;

/** Every line of outside text gets a margin, so that none can pass for one of ours. */
function quoted(margin: string, text: string, laterMargin = margin): string {
  return margin + plain(text).replace(/\n$/, "").replaceAll("\n", `\n${laterMargin}`);
}

const MOST_COMMAND_LINES = 30;

/** A long script would push its own output off the screen. Its end says most about what it does. */
function folded(command: string): string {
  const [first, ...rest] = command.split("\n");
  const excess = rest.length - MOST_COMMAND_LINES;
  return excess > 1 ? [first, `[${excess} lines left out]`, ...rest.slice(excess)].join("\n") : command;
}

/** Shows only what is not a step, such as retries. */
export function noticeWatcher(print: Print): Required<Pick<Watcher, "noticed">> {
  return { noticed: (text) => print(quoted("note: ", text)) };
}

export function stepWatcher(print: Print): Watcher {
  return {
    ...noticeWatcher(print),
    started({ task, seed }, { ticket }) {
      print(`${plain(task)}, seed ${seed}\n\n${quoted("  ", ticket.trim())}`);
    },
    moved({ action, message }, step) {
      const prompt = `[${step}] $ `;
      print(
        `\n${message ? `${quoted("# ", message)}\n` : ""}${quoted(prompt, folded(action.command), "> ".padStart(prompt.length))}`,
      );
    },
    answered({ action, output, reward }) {
      if (output.stdout) print(quoted("  | ", output.stdout));
      if (output.stderr) print(quoted("  ! ", output.stderr));
      const remarks = [
        output.exit_code !== 0 && `exit ${output.exit_code}`,
        output.timed_out && "timed out",
        output.truncated && "output cut",
        reward && !isSubmit(action.command) && `reward ${reward}`,
      ].filter(Boolean);
      if (remarks.length > 0) print(`  (${remarks.join(", ")})`);
    },
  };
}

export function showChecks(checks: readonly CheckResult[]): string {
  const lines = checks.map(({ id, weight, passed, detail }) =>
    quoted(passed ? "  pass  " : "  FAIL  ", `${id} (${weight || "guard"})${detail && `: ${detail}`}`, " ".repeat(8)),
  );
  return lines.join("\n");
}

/** The checks one by one, and then the outcome. */
export function showResult(result: EpisodeResult): string {
  if (result.error) return `\nNo score: the episode failed after ${counted(result.steps, "step")}.`;
  const outcome = `Score ${result.score.toFixed(2)}, ${outcomeOf(result)}, in ${counted(result.steps, "step")}.`;
  return ["", showChecks(result.checks), "", outcome].join("\n");
}

function outcomeOf(result: EpisodeResult): string {
  if (result.error) return `error (${result.error.code})`;
  const outcome = result.solved ? "solved" : result.harm ? "did harm" : "not solved";
  return (
    outcome + { submitted: "", step_limit: " at the step limit", gave_up: " when the model gave up" }[result.end_reason]
  );
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
