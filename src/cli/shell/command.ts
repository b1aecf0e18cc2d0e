import { Command } from "commander";
import type { Episode } from "../../episode/episode.ts";
import { plain } from "../../eval/plain-text.ts";
import type { Env } from "../../protocol/env.ts";
import { MOST_STEPS } from "../../protocol/limits.ts";
import { rulesForPerson } from "../../protocol/person.ts";
import type { Stage } from "../../protocol/reset.ts";
import { Verdict } from "../../protocol/step.ts";
import { type LeverFlags, leversOf, stagesOption, withLeverFlags } from "../shared/levers.ts";
import { integer, type SandboxFlags, withSandboxFlags } from "../shared/options.ts";
import { openGym } from "../shared/play.ts";
import { showChecks } from "../shared/show.ts";
import { playByLine } from "./by-line.ts";
import { relayTerminal } from "./relay.ts";

interface ShellFlags extends SandboxFlags, LeverFlags {
  readonly seed?: number;
  readonly url?: string;
  readonly stages?: Stage[];
}

export const shellCommand = withLeverFlags(withSandboxFlags(new Command("shell")))
  .description("play a task yourself in a terminal, then see the grade")
  .argument("<task>", "a task's id or alias")
  .option("--seed <n>", "picks the incident (default: random)", integer(0))
  .option("--url <url>", "play on this rootgym server, a line at a time as an agent does")
  .addOption(stagesOption())
  .action(play);

const BRIEF_RULES = "Type submit to be graded. If nothing was wrong, type: submit no fault";

async function play(name: string, flags: ShellFlags): Promise<void> {
  const [gym, task] = await openGym(flags, (catalogue) => catalogue.get(name).info.id);
  try {
    const env = gym.episode();
    const { seed, stages } = flags;
    const { observation } = await env.reset({ task, seed, stages, ...leversOf(flags), max_steps: MOST_STEPS });
    const state = await env.state();
    const rules = state.options?.stages ? rulesForPerson(observation.system_prompt ?? "") : BRIEF_RULES;
    console.log(plain(`${task}, seed ${state.seed}\n\n${observation.ticket}\n\n${rules}\n`));
    const isAttended = process.stdin.isTTY;
    const submitted = hasTerminal(env) ? await relayTerminal(env) : await playByLine(env, observation.cwd);
    if (!submitted && isAttended) return console.log("\nLeft without a grade.");
    const { checks, score, solved } = submitted ?? (await insist(env));
    const claims = hasTerminal(env) ? (await env.debrief())?.claims : undefined;
    const told = checks.map((check) => {
      const claim = !check.passed && claims?.[check.id];
      return claim ? { ...check, detail: `${check.detail}\nWanted: ${claim}` } : check;
    });
    console.log(`\n${showChecks(told)}\n\nScore ${score.toFixed(2)}, ${solved ? "solved" : "not solved"}.`);
  } finally {
    await gym.close();
  }
}

/** Piped input has ended, so an answer that is sent back cannot be mended. */
async function insist(env: Env): Promise<Verdict> {
  const { observation, done } = await env.step({ command: "submit" });
  if (done) return Verdict.parse(observation);
  console.log(plain(observation.stderr.split("\n")[0] ?? ""));
  return insist(env);
}

function hasTerminal(env: Env): env is Episode {
  return "openTerminal" in env;
}
