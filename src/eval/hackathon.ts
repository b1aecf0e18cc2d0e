import { clip } from "../inference/render.ts";
import type { Follower } from "./evaluate.ts";
import { plainLine } from "./plain-text.ts";

const MOST_VALUE_CHARS = 200;

/** Outside text must not pass for another line or another field. */
const value = (text: string): string =>
  plainLine(clip(text, MOST_VALUE_CHARS))
    .replace(/\b(task|env|model|steps?|action|rewards?|done|error|success|score)=/g, "$1\\x3d")
    .replace(/\[(START|STEP|END)\]/g, "\\x5b$1]");

/** The lines that OpenEnv's hackathons read from an inference script, for one episode. */
export function hackathonFollower(task: string, model: string, print: (line: string) => void): Follower {
  const rewards: string[] = [];
  print(`[START] task=${value(task)} env=rootgym model=${value(model)}`);
  return {
    answered({ action, output, reward }, done) {
      rewards.push((reward ?? 0).toFixed(2));
      const error = output.timed_out ? "timeout" : "null";
      print(
        `[STEP] step=${output.step} action=${value(action.command)} reward=${rewards.at(-1)} done=${done} error=${error}`,
      );
    },
    ended(result) {
      // An error is never a score, and readers of these lines call float() on it.
      const score = result?.score?.toFixed(2) ?? "nan";
      print(
        `[END] success=${result?.solved === true} steps=${rewards.length} score=${score} rewards=${rewards.join()}`,
      );
    },
  };
}
