import { createHash, randomUUID } from "node:crypto";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Logins } from "../../src/episode/terminal/logins.ts";
import { CLOSE_TAKEN_OVER } from "../../src/protocol/close-codes.ts";
import { Token } from "../../src/server/access/token.ts";
import { MOST_KEPT_BYTES, MOST_UNDRAWN_BYTES } from "../../src/server/console/limits.ts";
import { Screen } from "../../src/server/console/screen.ts";
import { directTerminal } from "../../src/server/console/terminal.ts";
import { visitorQuota } from "../../src/server/limits.ts";
import { knock, UPGRADE } from "../server/knock.ts";
import { childrenRunning } from "../support/host-processes.ts";
import { useMachines } from "../support/machine.ts";
import { Http, useGym } from "../support/server.ts";
import { EVENTUALLY, Player, SIZE } from "./pages.ts";

const MOST_COMMAND_BYTES = 64 * 1024;

/** The pids of this process's relays. */
function relays(): number[] {
  return childrenRunning(process.pid, "console/relay.js");
}

describe("the terminal", () => {
  const serve = useGym({ limits: { max_command_bytes: MOST_COMMAND_BYTES } });

  test("is the machine's own pty, which resizes, takes Ctrl-C, outlasts a reboot and ends with the episode", async () => {
    const player = await Player.playing(await serve());
    expect(relays()).toHaveLength(1);
    player.type(
      "echo ptys: $(stat -Lc '%d %F' /proc/[0-9]*/fd/* /dev/pts/0 2>&- | grep char | sort -u | wc -l), $(tty)\r",
    );
    await player.sees(/ptys: 2, \/dev\/pts\/0/);
    player.send({ type: "resize", size: { rows: 40, columns: 120 } });
    player.type("until stty size | grep '^40 120'; do sleep 0.1; done; sh -c 'echo $((6 * 7)); exec sleep 999'\r");
    await player.sees(/42\r\n/);
    player.type("\x03");
    await player.sees(/\^C[\s\S]*# /);
    player.type("reboot\r");
    await player.sees(/Logging in again[\s\S]*# /);
    player.type("stty size; submit no fault\r");
    await player.stands({
      phase: "graded",
      verdict: { reasoning: expect.stringContaining('The answer was "no fault"') },
    });
    await expect.poll(relays, EVENTUALLY).toEqual([]);
  });

  test("holds a flood back until the page draws it, and a new page finds a bounded screen", async () => {
    const server = await serve();
    const first = await Player.playing(server);
    first.isDrawing = false;
    first.type("yes\r");
    await expect.poll(() => first.screen.length, EVENTUALLY).toBeGreaterThan(MOST_UNDRAWN_BYTES);
    // A machine's reset is work enough for a flood that nothing held back to go far beyond the limit.
    await new Http(server).reset();
    expect(first.screen.length).toBeLessThan(2 * MOST_UNDRAWN_BYTES);

    const second = await Player.connect(server, first.id);
    expect(await first.closed).toBe(CLOSE_TAKEN_OVER);
    await expect.poll(() => second.screen.length, EVENTUALLY).toBeGreaterThan(2 * MOST_KEPT_BYTES);
    second.send({ type: "submit", noFault: false });
    await second.stands({ phase: "graded", verdict: { score: 0 } });
    const third = await Player.connect(server, first.id);
    await third.stands({ phase: "graded" });
    expect(third.screen.length).toBeGreaterThan(MOST_KEPT_BYTES / 4);
    expect(third.screen.length).toBeLessThan(MOST_KEPT_BYTES + 100);
  });

  test("passes every byte, drops keys that the machine does not read, and refuses what makes no sense", async () => {
    const complaints = vi.spyOn(console, "error");
    onTestFinished(() => complaints.mockRestore());
    const player = await Player.playing(await serve());
    player.type("stty raw -echo; echo raw$((1 + 1)); head -c 51200 | sha1sum; sleep 999\r");
    await player.sees(/raw2/);
    const everyByte = Buffer.from(Array.from({ length: 51_200 }, (_, at) => at % 256));
    player.socket.send(everyByte);
    await player.sees(new RegExp(createHash("sha1").update(everyByte).digest("hex")));
    for (let n = 0; n < 100; n++) player.type("x".repeat(MOST_COMMAND_BYTES / 2));
    player.socket.send("{");
    player.send({ type: "resize", size: { rows: 1e9, columns: 80 } });
    const messages = () => [...new Set(player.errors.map(({ message }) => message.split(":")[0]))];
    await expect.poll(messages, EVENTUALLY).toEqual(["keys", "The request is not JSON", "size.rows"]);
    player.send({ type: "submit", noFault: false });
    await player.stands({ phase: "graded" });
    // node-pty tells here of keys that it wrote to a closed descriptor.
    await expect.poll(relays, EVENTUALLY).toEqual([]);
    expect(complaints).not.toHaveBeenCalled();
  });

  test("goes on after a diagnosis is refused, and after a start that is", async () => {
    const player = await Player.playing(await serve(), { stages: ["diagnosis", "mitigation"] });
    player.type("echo kept$((1 + 1)) >/tmp/mine; submit\r");
    await player.sees(/Not submitted[\s\S]*# /);
    player.type("mine=$(cat /tmp/mine)\r");
    player.start({ task: "no-such-task" });
    await expect.poll(() => player.errors, EVENTUALLY).toMatchObject([{ code: "VALIDATION_ERROR" }]);
    player.type("echo $mine\r");
    await player.sees(/Not submitted[\s\S]*kept2/);
  });

  test("whose relay dies loses the episode, which is never a score", async () => {
    await expect.poll(relays, EVENTUALLY).toEqual([]);
    const player = await Player.playing(await serve());
    for (const pid of relays()) process.kill(pid, "SIGKILL");
    await player.stands({ phase: "lost", error: { code: "EPISODE_LOST", message: expect.stringContaining("relay") } });
  });

  test("counts against a visitor's quota, is beyond the reach of other routes, and frees its slot on leaving", async () => {
    const server = await serve({ quota: visitorQuota(1) });
    const [first, second] = [await Player.playing(server), await Player.connect(server)];
    second.start();
    await second.stands({ phase: "empty", error: { code: "CAPACITY_REACHED" } });
    expect((await new Http(server, first.id).state()).task_name).toBeNull();
    const guesser = await Player.connect(server, "abc");
    await guesser.closed;
    expect(guesser.errors[0]?.message).toMatch(/^session_id: is too easy to guess/);
    first.send({ type: "leave" });
    await first.closed;
    second.start();
    await second.stands({ phase: "playing" });
  });

  test("and the replay let in only those whom /ws lets in", async () => {
    const secret = randomUUID();
    const server = await serve({ token: new Token(secret) });
    for (const path of [`/web/play?session_id=${randomUUID()}`, "/web/replay"]) {
      const status = async (prefix: string, headers = {}) =>
        (await knock(server, prefix + path, { headers: { ...UPGRADE, ...headers } })).status;
      expect(await status("")).toBe(401);
      expect(await status(`/t/${secret}`, { origin: "https://example.org" })).toBe(403);
      expect(await status(`/t/${secret}`)).toBe(101);
    }
  });
});

describe("with a short idle limit", () => {
  const serve = useGym({ limits: { idle_timeout_s: 0.5 } });

  test("a machine at which nobody types is discarded, and its page is told", async () => {
    const player = await Player.connect(await serve());
    player.start();
    await player.stands({ error: { message: expect.stringContaining("0.5 s idle") } });
    await expect.poll(relays, EVENTUALLY).toEqual([]);
  });
});

describe("without node-pty", () => {
  const { start } = useMachines();

  test("the same logins serve, and keys typed before the first are kept", async () => {
    const { machine } = await start();
    const submits: string[] = [];
    const submit = async (command: string) => `heard ${submits.push(command)}\n`;
    const logins = new Logins({ open: (size) => machine.openTerminal(size), submit }, SIZE);
    logins.isUnattended = true;
    const terminal = directTerminal(logins);
    terminal.resize({ rows: 30, columns: 99 });
    terminal.type(Buffer.from("stty size; submit no fault; echo after$((1 + 1)); exit\r"));
    expect(Buffer.concat(await terminal.output.toArray()).toString()).toMatch(/30 99\s+heard 1\s+after2/);
    expect(submits).toEqual(["submit no fault"]);
  });
});

test("a screen that has dropped its start still has the size and the modes that were set there", () => {
  const screen = new Screen(SIZE);
  const wide = { rows: 50, columns: 200 };
  screen.add(Buffer.from("\x1b[?1049h\x1b[?25l\x1b[?1;25h\x1b[?9999h"));
  screen.add(wide);
  screen.add(Buffer.from("gone"));
  screen.add(Buffer.alloc(MOST_KEPT_BYTES, "x"));
  const [size, output, ...rest] = screen.replay();
  expect([size, rest]).toEqual([wide, []]);
  expect(String(output).replace(/x+$/, "x")).toBe("\x1b[?1049h\x1b[?25h\x1b[?1hx");
});
