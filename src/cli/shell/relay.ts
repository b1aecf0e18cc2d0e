import { spawnSync } from "node:child_process";
import { once } from "node:events";
import type { Episode } from "../../episode/episode.ts";
import { handIn } from "../../episode/terminal/hand-in.ts";
import { Logins } from "../../episode/terminal/logins.ts";
import { plain } from "../../eval/plain-text.ts";
import type { Verdict } from "../../protocol/step.ts";
import type { TerminalSize } from "../../sandbox/tunnel.ts";

const CTRL_D = "\x04";

const size = (): TerminalSize => ({ rows: process.stdout.rows || 24, columns: process.stdout.columns || 80 });

/**
 * Joins this process's terminal to one in the machine, across reboots, until the person submits. Only bytes cross.
 * Gives no verdict if the input has ended first.
 */
export async function relayTerminal(episode: Episode): Promise<Verdict | undefined> {
  const { stdin, stdout } = process;
  let logins = logIn();
  let ending: Promise<Verdict | undefined> | undefined;

  function logIn(): Logins {
    const open = async (size: TerminalSize) => {
      const terminal = await episode.openTerminal(size);
      if (stdin.readableEnded) leave();
      return terminal;
    };
    const made = new Logins({ open, submit }, size());
    stdin.pipe(made, { end: false }).pipe(stdout, { end: false });
    return made;
  }

  /** Piped input has no person behind it to leave the shell. */
  function leave(): void {
    logins.isUnattended = true;
    if (logins.writable) logins.write(`\nexit\n${CTRL_D}`);
  }

  async function submit(command: string): Promise<string> {
    const logOut = async (): Promise<void> => {
      ending = handing.then(({ verdict }) => verdict);
      ending.catch(() => {});
      await once(logins.destroy(), "close");
    };
    const handing = handIn(episode, command, logOut);
    const handed = await handing;
    return handed.verdict ? "" : plain(handed.message);
  }

  const resize = (): void => logins.resize(size());
  if (stdin.isTTY) makeRaw();
  stdout.on("resize", resize);
  stdin.once("end", leave);
  try {
    for (; ; logins = logIn()) {
      await new Promise((resolve, reject) => logins.on("end", resolve).on("close", resolve).on("error", reject));
      if (!ending) return undefined;
      const verdict = await ending;
      if (verdict) return verdict;
      // The answer was spoilt between its preview and its step.
      ending = undefined;
    }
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
