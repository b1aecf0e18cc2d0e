import { Command } from "commander";
import { playEpisode } from "../inference/loop.ts";
import { type EpisodeResult, summarise } from "../inference/result.ts";
import { Variables } from "../inference/variables.ts";
import { chooseAgent, complain, openVenue, reporting, resetOptions } from "./play.ts";
import { type PlayFlags, withPlayFlags } from "./play-flags.ts";
import { noticeWatcher, Scoreboard, stepWatcher } from "./show.ts";

interface InferenceFlags extends PlayFlags {
  readonly task?: string;
  readonly suite: string;
  readonly verbose?: boolean;
}

export const inferenceCommand = withPlayFlags(
  new Command("inference")
    .description("play each task of a suite once, and print the scores")
    .option("--suite <suite>", "the tasks to play", "gauntlet")
    .option("--task <task>", "play only this task (or TASK_NAME)")
    .option("--verbose", "show every step, on stderr"),
).action((flags: InferenceFlags) => reporting(flags, reportOf([], []), () => playSuite(flags)));

async function playSuite(flags: InferenceFlags): Promise<object> {
  const variables = Variables.load(flags.dotenv);
  const only = flags.task ?? variables.text("TASK_NAME");
  const options = resetOptions(flags, variables);
  const agent = await chooseAgent(flags, variables);
  const [gym, tasks] = await openVenue(flags, (catalogue) =>
    (only === undefined ? catalogue.suite(flags.suite) : [catalogue.get(only)]).map(({ info }) => info.id),
  );

  const print = flags.json ? console.error : console.log;
  const watcher = flags.verbose ? stepWatcher(console.error) : noticeWatcher(console.error);
  const scoreboard = new Scoreboard(tasks);
  const results: EpisodeResult[] = [];
  try {
    print(scoreboard.header());
    for (const task of tasks) {
      const result = await playEpisode(gym.episode(), agent, { ...options, task }, watcher);
      results.push(result);
      print(scoreboard.row(result));
      if (result.error) complain(result.error.message);
      if (result.error?.fatal) break;
    }
  } finally {
    await gym.close();
  }
  print(scoreboard.footer(results));
  return reportOf(results, tasks.slice(results.length));
}

function reportOf(episodes: readonly EpisodeResult[], not_played: readonly string[]): object {
  return { ...summarise(episodes), not_played, episodes };
}
