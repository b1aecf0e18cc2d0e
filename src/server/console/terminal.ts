import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import type { IPty } from "node-pty";
import type { Logins } from "../../episode/terminal/logins.ts";
import type { TerminalSize } from "../../sandbox/tunnel.ts";
import { built } from "./built.ts";
import type { RelayMessage } from "./relay.ts";

/** What a page types at. */
export interface Terminal {
  /** Destroying it logs out. */
  readonly output: Readable;
  /** Bytes typed that the machine has not taken. */
  readonly backlog: number;
  type(keys: Buffer): void;
  resize(size: TerminalSize): void;
}

type Spawn = typeof import("node-pty").spawn;

/** The relay under node-pty or, where that optional package is not built, the same logins with nothing in between. */
export async function hostTerminal(logins: Logins, size: TerminalSize): Promise<Terminal> {
  const pty = await import("node-pty").catch(() => undefined);
  return pty && !logins.destroyed ? new RelayedTerminal(pty.spawn, logins, size) : directTerminal(logins);
}

export function directTerminal(logins: Logins): Terminal {
  return {
    output: logins,
    get backlog() {
      return logins.writableLength;
    },
    type: (keys) => void logins.write(keys),
    resize: (size) => logins.resize(size),
  };
}

/** Less than a pty holds. */
const KEYS_AT_ONCE = 2048;

/**
 * The host's pty ends at the relay. Only bytes go on from there, to the pty of the machine's own.
 *
 * node-pty spins while a pty is full, and goes on writing to its descriptor's number after closing it. So keys go in a
 * few at a time, and the relay is not ended before it has passed the last of them on.
 */
class RelayedTerminal implements Terminal {
  readonly output = new Readable({
    read: () => this.#pty.resume(),
    destroy: (error, done) => {
      this.#stopListening();
      this.logins.destroy();
      this.#advance();
      done(error);
    },
  });
  readonly #folder = mkdtempSync(join(tmpdir(), "rootgym-terminal-"));
  readonly #listener = createServer((relay) => this.#join(relay));
  readonly #pty: IPty;
  #relay: Socket | undefined;
  readonly #waiting: Buffer[] = [];
  #waitingBytes = 0;
  #bytesInRelay = 0;
  #hasExited = false;

  constructor(
    spawn: Spawn,
    private readonly logins: Logins,
    { rows, columns }: TerminalSize,
  ) {
    const path = join(this.#folder, "relay");
    this.#listener.on("error", (error) => this.output.destroy(error)).listen(path);
    const argv = [
      "-c",
      'stty raw -echo -iexten && exec "$@"',
      "sh",
      process.execPath,
      built("server/console/relay.js"),
    ];
    try {
      const env = { PATH: "/usr/bin:/bin" };
      this.#pty = spawn("/bin/sh", [...argv, path], { rows, cols: columns, cwd: "/", env, encoding: null });
    } catch (error) {
      this.#stopListening();
      throw error;
    }
    this.#pty.onData((bytes) => this.output.push(bytes) || this.#pty.pause());
    this.#pty.onExit(({ exitCode, signal }) => {
      this.#hasExited = true;
      this.#relay?.destroy();
      this.output.destroy(new Error(`the terminal's relay ended with ${signal ? `signal ${signal}` : exitCode}`));
    });
    logins.on("error", (error) => this.output.destroy(error));
  }

  get backlog(): number {
    return this.#waitingBytes + this.#bytesInRelay + this.logins.writableLength;
  }

  type(keys: Buffer): void {
    for (let at = 0; at < keys.length; at += KEYS_AT_ONCE) {
      // A copy, or one key would hold on to the whole buffer that it arrived in.
      this.#waiting.push(Buffer.from(keys.subarray(at, at + KEYS_AT_ONCE)));
    }
    this.#waitingBytes += keys.length;
    this.#advance();
  }

  resize({ rows, columns }: TerminalSize): void {
    try {
      if (this.#isOpen) this.#pty.resize(columns, rows);
    } catch {
      // node-pty closes its descriptor a moment before it tells of the exit.
    }
  }

  get #isOpen(): boolean {
    return !this.#hasExited && !this.output.destroyed;
  }

  #join(relay: Socket): void {
    this.#stopListening();
    this.#relay = relay;
    this.logins.pipe(relay, { end: false });
    // The relay's exit says what went wrong.
    relay.on("error", () => {});
    createInterface({ input: relay })
      .on("error", () => {})
      .on("line", (line) => this.#obey(line));
    this.#advance();
  }

  #advance(): void {
    if (this.#bytesInRelay > 0 || this.#hasExited) return;
    if (this.output.destroyed) this.#pty.kill("SIGKILL");
    // Until the relay has connected, its pty would echo and edit keys.
    else if (this.#relay) {
      const keys = this.#waiting.shift();
      this.#bytesInRelay = keys?.length ?? 0;
      this.#waitingBytes -= this.#bytesInRelay;
      if (keys) this.#pty.write(keys);
    }
  }

  #obey(line: string): void {
    // A relay that was killed may have written half a line.
    if (!line.endsWith('"}') && !line.endsWith("}}")) return;
    const message: RelayMessage = JSON.parse(line);
    if ("size" in message) this.logins.resize(message.size);
    else {
      const keys = Buffer.from(message.keys, "base64");
      this.#bytesInRelay -= keys.length;
      this.logins.write(keys);
      this.#advance();
    }
  }

  #stopListening(): void {
    this.#listener.close();
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
