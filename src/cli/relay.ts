import { spawnSync } from "node:child_process";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Episode } from "../episode/episode.ts";
import { SUBMIT_NO_FAULT } from "../protocol/step.ts";
import { MachineFault } from "../sandbox/failures.ts";
import { NO_FAULT_STATUS, type TerminalSize } from "../sandbox/machine.ts";
import type { Tunnel } from "../sandbox/tunnel.ts";

const CTRL_D = "\x04";
const KILLED = 137;

/** A machine that goes down this many times running without a key being pressed is in a reboot loop. */
const MOST_UNPROMPTED_RETURNS = 3;
const RETURN_PAUSE_MS = 200;

const size = (): TerminalSize => ({ rows: process.stdout.rows || 24, columns: process.stdout.columns || 80 });

/**
 * Joins this process's terminal to one in the machine, across reboots, until the person leaves. Only bytes cross. Gives
 * the command that hands the machine in.
 */
export async function relayTerminal(episode: Episode): Promise<string> {
  const { stdin } = process;
  let returns = 0;
  const onKey = (): void => {
    returns = 0;
  };
  if (stdin.isTTY) makeRaw();
  try {
    while (returns++ < MOST_UNPROMPTED_RETURNS) {
      const status = await logIn(episode, onKey);
      if (status === NO_FAULT_STATUS) return SUBMIT_NO_FAULT;
      if (status !== KILLED) break;
      process.stdout.write("\r\nThe shell was cut off. Logging in again.\r\n");
      await sleep(RETURN_PAUSE_MS);
    }
    return "submit";
  } finally {
    if (stdin.isTTY) stdin.setRawMode(false);
    stdin.destroy();
  }
}

function makeRaw(): void {
  process.stdin.setRawMode(true);
  // Node's raw mode still turns \n into \r\n, which garbles full-screen programs. Leaving raw mode undoes this too.
  spawnSync("stty", ["-opost"], { stdio: "inherit" });
}

/** The status of the shell, when it has ended. */
async function logIn(episode: Episode, onKey: () => void): Promise<number | undefined> {
  try {
    const terminal = await episode.openTerminal(size());
    await join(terminal, onKey);
    return terminal.exitCode;
  } catch (error) {
    if (error instanceof MachineFault) return KILLED;
    throw error;
  }
}

async function join(terminal: Tunnel, onKey: () => void): Promise<void> {
  const { stdin, stdout } = process;
  const resize = (): void => terminal.resize(size());
  // Piped input has no person behind it to leave the shell.
  const leave = (): unknown => terminal.write(`\nexit\n${CTRL_D}`);
  stdout.on("resize", resize);
  stdin.on("data", onKey).once("end", leave).pipe(terminal, { end: false });
  if (stdin.readableEnded) leave();
  terminal.pipe(stdout, { end: false });
  try {
    await finished(terminal, { writable: false });
  } finally {
    stdout.off("resize", resize);
    stdin.off("data", onKey).off("end", leave).unpipe(terminal);
    terminal.destroy();
  }
}
