import { spawnSync } from "node:child_process";
import { finished } from "node:stream/promises";
import type { Episode } from "../../episode/episode.ts";
import { Logins } from "../../episode/logins.ts";
import type { TerminalSize } from "../../sandbox/tunnel.ts";

const CTRL_D = "\x04";

const size = (): TerminalSize => ({ rows: process.stdout.rows || 24, columns: process.stdout.columns || 80 });

/**
 * Joins this process's terminal to one in the machine, across reboots, until the person leaves. Only bytes cross. Gives
 * the command that hands the machine in.
 */
export async function relayTerminal(episode: Episode): Promise<string> {
  const { stdin, stdout } = process;
  // Piped input has no person behind it to leave the shell.
  const leave = (): unknown => logins.write(`\nexit\n${CTRL_D}`);
  const logins = new Logins(async (size) => {
    const terminal = await episode.openTerminal(size);
    if (stdin.readableEnded) leave();
    return terminal;
  }, size());
  const resize = (): void => logins.resize(size());
  if (stdin.isTTY) makeRaw();
  stdout.on("resize", resize);
  stdin.once("end", leave).pipe(logins, { end: false }).pipe(stdout, { end: false });
  try {
    await finished(logins, { writable: false });
    return logins.command;
  } finally {
    stdout.off("resize", resize);
    logins.destroy();
    if (stdin.isTTY) stdin.setRawMode(false);
    stdin.destroy();
  }
}

function makeRaw(): void {
  process.stdin.setRawMode(true);
  // Node's raw mode still turns \n into \r\n, which garbles full-screen programs. Leaving raw mode undoes this too.
  spawnSync("stty", ["-opost"], { stdio: "inherit" });
}
