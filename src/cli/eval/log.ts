import type { Follower } from "../../eval/evaluate.ts";
import type { Planned, Result } from "../../eval/format.ts";
import { hackathonFollower } from "../../eval/hackathon.ts";
import { plainLine } from "../../eval/plain-text.ts";
import { outcomeOf } from "../../eval/report/figures.ts";
import type { Secrets } from "../../inference/secrets.ts";
import { noticeWatcher, type Print, stepWatcher } from "../shared/show.ts";
import type { EvalFlags } from "./flags.ts";
import type { Progress } from "./progress.ts";

export interface Log {
  readonly flags: Pick<EvalFlags, "logFormat" | "verbose">;
  readonly player: string;
  readonly jobs: number;
  readonly progress: Progress;
  readonly secrets: Secrets;
}

/** Shows one episode. Steps do not say whose they are, so with several jobs they wait for their episode's end. */
export function followerOf({ task }: Planned, { flags, player, jobs, progress, secrets }: Log): Follower {
  const held: (() => void)[] = [];
  const now =
    (print: Print): Print =>
    (line) =>
      progress.above(() => print(secrets.hide(line)));
  const inTurn = (print: Print): Print => (jobs > 1 ? (line) => held.push(() => now(print)(line)) : now(print));
  const watcher = flags.verbose ? stepWatcher(inTurn(console.error)) : noticeWatcher(now(console.error));
  const lines = flags.logFormat === "hackathon" ? hackathonFollower(task, player, inTurn(console.log)) : {};
  return {
    ...watcher,
    answered(step, done) {
      for (const each of [watcher, lines] as Follower[]) each.answered?.(secrets.hideIn(step), done);
    },
    ended(result) {
      lines.ended?.(result);
      for (const print of held) print();
      if (!result) return;
      progress.count(result);
      if (result.error || !progress.isDrawn) now(console.error)(`${progress.position} ${lineOf(result)}`);
    },
  };
}

function lineOf(result: Result): string {
  const { id, error, score, steps } = result;
  const outcome = error
    ? `${error.code}: ${error.message}`
    : `${score?.toFixed(2)}, ${outcomeOf(result)}, steps: ${steps}`;
  return plainLine(`${id}: ${outcome}`);
}
