import { createInterface } from "node:readline";
import { Command } from "commander";
import type { Episode } from "../../episode/episode.ts";
import { plain } from "../../eval/plain-text.ts";
import type { Env } from "../../protocol/env.ts";
import { MOST_STEPS } from "../../protocol/limits.ts";
import { type Observation, Verdict } from "../../protocol/step.ts";
import { type LeverFlags, leversOf, withLeverFlags } from "../shared/levers.ts";
import { integer, type SandboxFlags, withSandboxFlags } from "../shared/options.ts";
import { openGym } from "../shared/play.ts";
import { showChecks } from "../shared/show.ts";
import { relayTerminal } from "./relay.ts";

interface ShellFlags extends SandboxFlags, LeverFlags {
  readonly seed?: number;
  readonly url?: string;
}

export const shellCommand = withLeverFlags(withSandboxFlags(new Command("shell")))
  .description("play a task yourself in a terminal, then see the grade")
  .argument("<task>", "a task's id or alias")
  .option("--seed <n>", "picks the incident (default: random)", integer(0))
  .option("--url <url>", "play on this rootgym server, a line at a time as an agent does")
  .action(play);

async function play(name: string, flags: ShellFlags): Promise<void> {
  const [gym, task] = await openGym(flags, (catalogue) => catalogue.get(name).info.id);
  try {
    const env = gym.episode();
    const { observation } = await env.reset({ task, seed: flags.seed, ...leversOf(flags), max_steps: MOST_STEPS });
    console.log(plain(`${task}, seed ${(await env.state()).seed}\n\n${observation.ticket}\n`));
    // A task with tools of its own has rules of its own.
    const rules = "Type submit, or leave the shell, to be graded. If nothing was wrong, type: submit no fault";
    console.log(plain(`${observation.tools ? observation.system_prompt : rules}\n`));
    const command = hasTerminal(env) ? await relayTerminal(env) : "submit";
    const last = hasTerminal(env) ? undefined : await playByLine(env, observation.cwd);
    const { checks, score, solved } = Verdict.parse(last ?? (await handIn(env, command)));
    console.log(`\n${showChecks(checks)}\n\nScore ${score.toFixed(2)}, ${solved ? "solved" : "not solved"}.`);
  } finally {
    await gym.close();
  }
}

/** The shell is gone by now, so an answer that is sent back cannot be mended. */
async function handIn(env: Env, command: string): Promise<Observation> {
  const { observation, done } = await env.step({ command });
  if (done) return observation;
  console.log(plain(observation.stderr.split("\n")[0] ?? ""));
  return handIn(env, "submit");
}

function hasTerminal(env: Env): env is Episode {
  return "openTerminal" in env;
}

/** The last observation, if the episode ended before the input did. */
async function playByLine(env: Env, cwd: string): Promise<Observation | undefined> {
  const lines = createInterface({ input: process.stdin, output: process.stdout, prompt: `${plain(cwd)}# ` });
  lines.prompt();
  try {
    for await (const command of lines) {
      if (command.trim() === "exit") break;
      const { observation, done } = await env.step({ command });
      if (done) return observation;
      const { stdout, stderr, timed_out } = observation;
      process.stdout.write(plain(`${stdout}${stderr}${timed_out ? "(timed out)\n" : ""}${observation.cwd}# `));
      lines.setPrompt(`${plain(observation.cwd)}# `);
    }
    return undefined;
  } finally {
    lines.close();
  }
}
