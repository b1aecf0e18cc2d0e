import { lookup } from "node:dns/promises";
import { BlockList } from "node:net";
import { Command, InvalidArgumentError, Option } from "commander";
import { messageOf } from "../protocol/errors.ts";
import { DEFAULT_LIMITS } from "../protocol/limits.ts";
import { parseReset, ResetRequest } from "../protocol/reset.ts";
import { DEFAULT_KEEPALIVE_S, DEFAULT_MAX_EPISODES } from "../server/limits.ts";
import { type HostFlags, hostOptions, integer, withHostFlags } from "./options.ts";

interface ServeFlags extends HostFlags {
  readonly host: string;
  readonly port: number;
  readonly maxEpisodes: number;
  readonly idleTimeout: number;
  readonly commandTimeout: number;
  readonly maxCommandBytes: number;
  readonly keepalive: number;
  readonly trustedNetwork?: boolean;
}

/** OpenEnv's launcher kills a container 10 s after asking it to stop. */
const SHUTDOWN_MS = 9000;
const CLIENT_PATIENCE_S = 60;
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
  choice("deception", "whether the machine's tools lie"),
  choice("ticket_detail", "how much the ticket says"),
  new Option("--noise", "add harmless distractions"),
  new Option("--no-noise", "add none"),
  new Option("--stages <list>", "diagnosis, mitigation, or both with a comma").argParser((list) => list.split(",")),
];

export const serveCommand = withHostFlags(
  new Command("serve")
    .description("serve episodes over OpenEnv's protocol")
    .option("--host <address>", "address to listen on", "127.0.0.1")
    .option("--port <n>", "port to listen on; 0 takes any free one", integer(0, 65_535), 8000)
    .option("--trusted-network", "allow an address beyond loopback, where anyone who can connect gets a machine")
    .option("--max-episodes <n>", "machines alive at once", integer(1, 10_000), DEFAULT_MAX_EPISODES)
    .option("--idle-timeout <s>", "discard an episode left this long", seconds(0.1), DEFAULT_LIMITS.idle_timeout_s)
    .option("--command-timeout <s>", "longest that a command may run", seconds(0.1), DEFAULT_LIMITS.command_timeout_s)
    .option("--max-command-bytes <n>", "longest command", integer(16, 2 ** 24), DEFAULT_LIMITS.max_command_bytes)
    .option("--keepalive <s>", "time between WebSocket pings; 0 sends none", integer(0, WEEK_S), DEFAULT_KEEPALIVE_S),
).action(serve);
for (const flag of RESET_FLAGS) serveCommand.addOption(flag.helpGroup("Defaults for what a reset leaves out:"));

async function serve(flags: ServeFlags): Promise<void> {
  const defaults = parseReset(
    Object.fromEntries(
      RESET_FLAGS.map((flag) => [flag.name().replaceAll("-", "_"), serveCommand.getOptionValue(flag.attributeName())]),
    ),
  );
  await refuseExposure(flags);
  if (flags.commandTimeout + DEFAULT_LIMITS.grading_timeout_s > CLIENT_PATIENCE_S) {
    console.error(`Warning: a step may now outlast the ${CLIENT_PATIENCE_S} s of OpenEnv's message_timeout_s.`);
  }

  const [{ Gym }, { startServer }] = await Promise.all([import("../episode/gym.ts"), import("../server/server.ts")]);
  const limits = {
    idle_timeout_s: flags.idleTimeout,
    command_timeout_s: flags.commandTimeout,
    max_command_bytes: flags.maxCommandBytes,
  };
  const gym = await Gym.open({ ...hostOptions(flags), limits, defaults });
  try {
    const { host, port, maxEpisodes, keepalive } = flags;
    const server = await startServer({ gym, host, port, maxEpisodes, keepaliveS: keepalive });
    const stopping = stopSignal();
    console.log(`rootgym is serving on ${server.url} (${gym.host.kind} sandbox, up to ${maxEpisodes} episodes)`);
    await stopping;
    await server.close();
  } finally {
    await gym.close();
  }
}

async function refuseExposure({ host, trustedNetwork }: ServeFlags): Promise<void> {
  if (await isLoopback(host)) return;
  const risk = `anyone who can reach ${host} gets a root shell in a machine, with no password`;
  if (!trustedNetwork) throw new Error(`--host: ${risk}. Add --trusted-network if that is what you want.`);
  console.error(`Warning: ${risk}.`);
}

async function isLoopback(host: string): Promise<boolean> {
  // To `listen`, an empty host means every address.
  if (host === "") throw new Error("--host: expected an address or a name.");
  const loopback = new BlockList();
  loopback.addSubnet("127.0.0.0", 8);
  loopback.addAddress("::1", "ipv6");
  const addresses = await lookup(host, { all: true }).catch((error) => {
    throw new Error(`--host: cannot resolve ${host}: ${messageOf(error)}`);
  });
  return addresses.every(({ address, family }) => loopback.check(address, family === 6 ? "ipv6" : "ipv4"));
}

/** Later signals change nothing: under npm, one Ctrl-C arrives twice. */
function stopSignal(): Promise<void> {
  return new Promise<void>((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => resolve());
  }).then(() => {
    setTimeout(() => {
      console.error(`rootgym: still stopping after ${SHUTDOWN_MS / 1000} s; exiting now.`);
      process.exit(1);
    }, SHUTDOWN_MS).unref();
  });
}

function choice(option: "reward_mode" | "score_scale" | "deception" | "ticket_detail", description: string): Option {
  const values = ResetRequest.shape[option].unwrap().unwrap().options;
  return new Option(`--${option.replaceAll("_", "-")} <value>`, description).choices(values);
}

function seconds(least: number): (text: string) => number {
  return (text) => {
    if (/^\d*\.?\d+$/.test(text) && Number(text) >= least && Number(text) <= WEEK_S) return Number(text);
    throw new InvalidArgumentError(`Expected seconds, from ${least} to ${WEEK_S}.`);
  };
}
