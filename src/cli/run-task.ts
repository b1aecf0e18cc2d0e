import { Command } from "commander";
import type { Judgement } from "../eval/judges/judgement.ts";
import { plainLine } from "../eval/plain-text.ts";
import { reviewOf } from "../eval/report/review.ts";
import { playEpisode } from "../inference/loop.ts";
import type { EpisodeResult } from "../inference/result.ts";
import { Variables } from "../inference/variables.ts";
import { refuseWithoutSolutions } from "./shared/catalogue.ts";
import { chooseJudges } from "./shared/judge-flags.ts";
import { chooseAgent, complain, openGym, reporting, resetOptions } from "./shared/play.ts";
import { type PlayFlags, withPlayFlags } from "./shared/play-flags.ts";
import { noticeWatcher, showResult, stepWatcher } from "./shared/show.ts";

export const runTaskCommand = withPlayFlags(new Command("run-task"))
  .description("play one episode, shown step by step")
  .argument("[task]", "a task's id or alias (or TASK_NAME)")
  .action((task: string | undefined, flags: PlayFlags) =>
    reporting(flags, { score: null, solved: null, steps: 0 }, () => runTask(task, flags)),
  );

async function runTask(
  given: string | undefined,
  flags: PlayFlags,
): Promise<EpisodeResult & { judgement?: Judgement }> {
  const variables = Variables.load(flags.dotenv);
  const name = given ?? variables.text("TASK_NAME");
  if (name === undefined) throw new Error("Name the task to play. `rootgym tasks` lists them.");
  const options = resetOptions(flags, variables);
  const agent = await chooseAgent(flags, variables);
  const judges = await chooseJudges(flags, variables, options);

  const [gym, task] = await openGym(flags, (catalogue) => catalogue.get(name).info.id);
  try {
    await refuseWithoutSolutions(flags, [task]);
    const watcher = flags.json ? noticeWatcher(console.error) : stepWatcher(console.log);
    const result = await playEpisode(gym.episode(), agent, { ...options, task }, watcher);
    if (!flags.json) console.log(showResult(result));
    if (result.error) {
      complain(result.error.message);
      return result;
    }
    const judgement = result.diagnosis && (await judges?.judge(result, result.diagnosis));
    if (!flags.json) for (const line of reviewOf({ ...result, judgement })) console.log(plainLine(line));
    if (judgement?.status === "unjudged") complain("The episode is unjudged.");
    return { ...result, judgement };
  } finally {
    await gym.close();
  }
}
