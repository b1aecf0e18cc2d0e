import { Command } from "commander";
import { readTrajectory } from "../eval/folder.ts";
import { plain } from "../eval/plain-text.ts";
import { type Comparison, compareReplay, replayAgent, resetOf, stepsOf } from "../eval/replay.ts";
import { playEpisode } from "../inference/loop.ts";
import { integer, withSandboxFlags } from "./shared/options.ts";
import { complain, openGym, reporting } from "./shared/play.ts";
import type { EpisodeFlags } from "./shared/play-flags.ts";
import { noticeWatcher, showResult, stepWatcher } from "./shared/show.ts";

const OTHER_VERDICT = 2;

type ReplayFlags = EpisodeFlags & { readonly json?: boolean };

export const replayCommand = withSandboxFlags(new Command("replay"))
  .description("play a trajectory's commands on a fresh machine, and compare the verdicts")
  .argument("<trajectory>", "a trajectory.json that eval wrote, or its folder")
  .option("--seed <n>", "try the commands on another incident of the task", integer(0))
  .option("--url <url>", "play on this rootgym server, and start no machine here")
  .option("--json", "print one JSON object, and nothing else, on stdout")
  .action((path: string, flags: ReplayFlags) =>
    reporting(flags, { score: null, solved: null, steps: 0 }, () => replay(path, flags)),
  );

async function replay(path: string, flags: ReplayFlags): Promise<object> {
  const trajectory = readTrajectory(path);
  const recorded = resetOf(trajectory);
  const [gym] = await openGym(flags, (catalogue) => catalogue.get(recorded.task));
  try {
    const watcher = flags.json ? noticeWatcher(console.error) : stepWatcher(console.log);
    const request = { ...recorded, seed: flags.seed ?? recorded.seed };
    const result = await playEpisode(gym.episode(), replayAgent(stepsOf(trajectory)), request, watcher);
    const comparison = compareReplay(trajectory, result);
    if (!flags.json) console.log(`${showResult(result)}\n${plain(showComparison(comparison))}`);
    if (result.error) complain(result.error.message);
    if (comparison.same_verdict === false) process.exitCode = OTHER_VERDICT;
    return { ...result, ...comparison };
  } finally {
    await gym.close();
  }
}

function showComparison({
  recorded_score,
  same_verdict,
  changed_checks,
  changed_exit_codes,
  caveats,
}: Comparison): string {
  const verdict =
    same_verdict === null ? "" : same_verdict ? ", with the same verdict" : ", so the verdict has changed";
  return [
    recorded_score === null
      ? "The recording has no score."
      : `The recording scored ${recorded_score.toFixed(2)}${verdict}.`,
    ...(changed_checks.length > 0 ? [`Checks that went the other way: ${changed_checks.join(", ")}.`] : []),
    ...changed_exit_codes.map(
      ({ step, was, now }) => `Step ${step} exited with ${now}, and in the recording with ${was}.`,
    ),
    ...caveats,
  ].join("\n");
}
