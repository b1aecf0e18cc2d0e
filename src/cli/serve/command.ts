import { Command, InvalidArgumentError, Option } from "commander";
import { DEFAULT_LIMITS } from "../../protocol/limits.ts";
import { parseReset, ResetRequest } from "../../protocol/reset.ts";
import { DEFAULT_KEEPALIVE_S } from "../../server/limits.ts";
import { UrlFile } from "../../server/url-file.ts";
import { loadRecorded, loadTasks } from "../shared/catalogue.ts";
import { leverOptions, stagesOption } from "../shared/levers.ts";
import { integer, type SandboxFlags, sandboxOptions, withSandboxFlags } from "../shared/options.ts";
import { ACCESS_FLAGS, type AccessFlags, accessOptions, describeAccess } from "./access.ts";
import { LOG_FORMATS, type LogFormat, loggers } from "./log.ts";

interface ServeFlags extends SandboxFlags, AccessFlags {
  readonly port: number;
  readonly maxEpisodes?: number;
  readonly spares?: number;
  readonly idleTimeout: number;
  readonly commandTimeout: number;
  readonly maxCommandBytes: number;
  readonly keepalive: number;
  readonly drain: number;
  readonly logFormat: LogFormat;
  readonly urlFile?: string;
  readonly spoilers?: boolean;
}

/** OpenEnv's launcher kills a container 10 s after asking it to stop. */
const SHUTDOWN_MS = 9000;
const CLIENT_PATIENCE_S = 60;
const NATIVE_SPARES = 8;
const WEEK_S = 7 * 24 * 3600;

/** Each is named after the reset option that it gives a default. */
const RESET_FLAGS = [
  new Option("--task <task>", "a task's id or alias"),
  new Option("--suite <suite>", "where the seed picks a task from (default: gauntlet)"),
  new Option("--split <split>", "a dataset split"),
  new Option("--index <n>", "a row of the split").argParser(integer(0)),
  new Option("--seed <n>", "picks the incident (default: drawn for each reset)").argParser(integer(0)),
  new Option("--episode-id <id>", "shown in state (default: drawn for each reset)"),
  new Option("--max-steps <n>", `steps before grading (default: ${DEFAULT_LIMITS.max_steps})`).argParser(integer(1)),
  new Option("--max-output-bytes <n>", `kept of each stream (default: ${DEFAULT_LIMITS.max_output_bytes})`).argParser(
    integer(1),
  ),
  choice("reward_mode", "when rewards are paid (default: terminal)"),
  choice("score_scale", "how a grade becomes a score (default: unit)"),
  ...leverOptions(),
  stagesOption(),
];

export const serveCommand = withSandboxFlags(
  new Command("serve")
    .description("serve episodes over OpenEnv's protocol")
    .option("--host <address>", "address to listen on", "127.0.0.1")
    .option("--port <n>", "port to listen on; 0 takes any free one", integer(0, 65_535), 8000)
    .option("--url-file <path>", "holds the server's URL for as long as it listens")
    .option("--max-episodes <n>", "machines alive at once (default: what the sandbox can bear)", integer(1, 10_000))
    .option("--spares <n>", `machines booted ahead (default: ${NATIVE_SPARES} on native, 0 on vm)`, integer(0, 256))
    .option("--idle-timeout <s>", "discard an episode left this long", seconds(0.1), DEFAULT_LIMITS.idle_timeout_s)
    .option("--command-timeout <s>", "longest that a command may run", seconds(0.1), DEFAULT_LIMITS.command_timeout_s)
    .option("--max-command-bytes <n>", "longest command", integer(16, 2 ** 24), DEFAULT_LIMITS.max_command_bytes)
    .option("--spoilers", "let the web console show reference solutions")
    .option("--drain <s>", "on SIGTERM, give episodes under way this long to end", integer(0, WEEK_S), 0)
    .addOption(new Option("--log-format <format>", "json logs every episode too").choices(LOG_FORMATS).default("text"))
    .option("--keepalive <s>", "time between WebSocket pings; 0 sends none", integer(0, WEEK_S), DEFAULT_KEEPALIVE_S),
).action(serve);
for (const flag of ACCESS_FLAGS) serveCommand.addOption(flag.helpGroup("Who may connect:"));
for (const flag of RESET_FLAGS) serveCommand.addOption(flag.helpGroup("Defaults for what a reset leaves out:"));

async function serve(flags: ServeFlags): Promise<void> {
  const defaults = parseReset(
    Object.fromEntries(
      RESET_FLAGS.map((flag) => [flag.name().replaceAll("-", "_"), serveCommand.getOptionValue(flag.attributeName())]),
    ),
  );
  const access = await accessOptions(flags);
  const urlFile = flags.urlFile === undefined ? undefined : await UrlFile.claim(flags.urlFile);
  if (flags.commandTimeout + DEFAULT_LIMITS.grading_timeout_s > CLIENT_PATIENCE_S) {
    console.error(`Warning: a step may now outlast the ${CLIENT_PATIENCE_S} s of OpenEnv's message_timeout_s.`);
  }

  const [{ Gym }, { startServer }] = await Promise.all([
    import("../../episode/gym.ts"),
    import("../../server/server.ts"),
  ]);
  const limits = {
    idle_timeout_s: flags.idleTimeout,
    command_timeout_s: flags.commandTimeout,
    max_command_bytes: flags.maxCommandBytes,
  };
  const [tasks, recorded] = [await loadTasks(flags), await loadRecorded(flags)];
  const oracle = flags.spoilers
    ? (await import("../../inference/baselines.ts")).oracleAgent(tasks, recorded)
    : undefined;
  const gym = await Gym.open({ ...sandboxOptions(flags), tasks, recorded, limits, defaults });
  try {
    if (access.quota && gym.sandbox.kind === "native") {
      console.error(
        "Warning: strangers' commands will run on this host's own kernel. --sandbox vm gives them another.",
      );
    }
    gym.startAhead(flags.spares ?? (gym.sandbox.kind === "native" ? NATIVE_SPARES : 0));
    const { host, port, maxEpisodes = gym.sandbox.capacity, keepalive } = flags;
    const server = await startServer({
      gym,
      host,
      port,
      maxEpisodes,
      keepaliveS: keepalive,
      oracle,
      ...loggers(flags.logFormat),
      ...access,
    });
    try {
      const [terminated, interrupted] = [signalled("SIGTERM"), signalled("SIGINT")];
      await urlFile?.write(server.url);
      const terms = `up to ${maxEpisodes} episodes, ${describeAccess(access)}`;
      console.log(`rootgym is serving on ${server.url} (${terms}) with the ${gym.sandbox.description}`);
      await Promise.race([interrupted, terminated.then(() => server.drain(flags.drain * 1000))]);
      limitShutdown();
    } finally {
      await Promise.all([urlFile?.remove(), server.close()]);
    }
  } finally {
    await gym.close();
  }
}

/** A repeat changes nothing: under npm, one Ctrl-C arrives twice. */
function signalled(signal: NodeJS.Signals): Promise<void> {
  return new Promise((resolve) => process.on(signal, () => resolve()));
}

function limitShutdown(): void {
  setTimeout(() => {
    console.error(`rootgym: still stopping after ${SHUTDOWN_MS / 1000} s; exiting now.`);
    process.exit(1);
  }, SHUTDOWN_MS).unref();
}

function choice(option: "reward_mode" | "score_scale", description: string): Option {
  const values = ResetRequest.shape[option].unwrap().unwrap().options;
  return new Option(`--${option.replaceAll("_", "-")} <value>`, description).choices(values);
}

function seconds(least: number): (text: string) => number {
  return (text) => {
    if (/^\d*\.?\d+$/.test(text) && Number(text) >= least && Number(text) <= WEEK_S) return Number(text);
    throw new InvalidArgumentError(`Expected seconds, from ${least} to ${WEEK_S}.`);
  };
}
