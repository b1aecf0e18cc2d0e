import { once } from "node:events";
import { open } from "node:fs/promises";
import { Command } from "commander";
import { plainJson } from "../eval/plain-text.ts";
import { Variables } from "../inference/variables.ts";
import type { Env } from "../protocol/env.ts";
import { type Observation, Verdict } from "../protocol/step.ts";
import { withLeverFlags } from "./shared/levers.ts";
import { withSandboxFlags } from "./shared/options.ts";
import { openGym, resetOptions } from "./shared/play.ts";
import { type EpisodeFlags, withResetFlags } from "./shared/play-flags.ts";
import { unwritable } from "./shared/unwritable.ts";

interface McpFlags extends EpisodeFlags {
  readonly result?: string;
}

export const mcpCommand = withLeverFlags(
  withResetFlags(
    withSandboxFlags(new Command("mcp"))
      .description("offer one episode to a coding agent, as an MCP server on stdin and stdout")
      .argument("[task]", "a task's id or alias (default: the seed picks one of the Gauntlet)")
      .option("--url <url>", "play on this rootgym server, and start no machine here")
      .option("--result <file>", "add the verdict to this file as a line of JSON (default: stderr)"),
  ),
).action(offer);

async function offer(name: string | undefined, flags: McpFlags): Promise<void> {
  // Opened first, so that a bad path does not cost a finished episode its verdict.
  const results =
    flags.result === undefined ? undefined : await open(flags.result, "a").catch(unwritable("--result", flags.result));
  const [gym, task] = await openGym(flags, (catalogue) => name && catalogue.get(name).info.id);
  try {
    const env = gym.episode();
    const { observation } = await env.reset({ task, ...resetOptions(flags, new Variables()) });
    const { task_name, task_version, seed } = await env.state();
    await converse(env, observation, async (last) => {
      const line = plainJson({ task_name, task_version, seed, steps: last.step, ...Verdict.parse(last) });
      if (results) await results.write(`${line}\n`);
      else console.error(line);
    });
  } finally {
    await Promise.all([gym.close(), results?.close()]);
  }
}

/** Serves until the agent's host hangs up. An agent that leaves without a submit is graded all the same. */
async function converse(env: Env, opening: Observation, record: (last: Observation) => Promise<void>): Promise<void> {
  const [{ serveStdio }, { toolServer }] = await Promise.all([
    import("@modelcontextprotocol/server/stdio"),
    import("../server/mcp/tool-server.ts"),
  ]);
  let hasBegun = false;
  let recorded: Promise<void> | undefined;
  const step: Env["step"] = async (action) => {
    hasBegun = true;
    const result = await env.step(action);
    if (result.done) recorded = record(result.observation);
    await recorded;
    return result;
  };
  const server = serveStdio(() =>
    toolServer(opening, async (action) => {
      const result = await step(action);
      return { ...result, ticket: result.observation.step === 1 ? opening.ticket : undefined };
    }),
  );
  await new Promise((leave) => {
    // Hosts follow the end of input with a signal, which must not cut the grading short.
    for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, leave);
    once(process.stdin, "end").then(leave, leave);
  });
  await server.close();
  // Hosts also start a server just to ask what it offers, which is no attempt.
  if (!hasBegun) return;
  // It queues behind any step under way, and is refused if that one ended the episode.
  // With a diagnosis stage it may take three.
  do await step({ command: "submit" }).catch((error: unknown) => recorded ?? Promise.reject(error));
  while (!recorded);
}
