import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { useMachines } from "../support/machine.ts";

const { start } = useMachines();
const SIZE = { rows: 24, columns: 80 };

test("is one of the machine's own, with a size, job control and Ctrl-C", async () => {
  const { machine } = await start();
  const terminal = await machine.openTerminal(SIZE);
  let screen = "";
  terminal.on("data", (chunk) => {
    screen += chunk;
  });
  const shows = (pattern: RegExp) => expect.poll(() => screen, { timeout: 30_000 }).toMatch(pattern);

  terminal.write("tty; stty size\n");
  await shows(/\/dev\/pts\/0\r\n24 80\r\n/);
  terminal.resize({ rows: 50, columns: 132 });
  terminal.write("stty size; sh -c 'echo waiting $((6 * 7)); exec sleep 999'\n");
  await shows(/50 132\r\nwaiting 42/);
  terminal.write("\x03");
  await shows(/\^C/);
  terminal.write("exit\n");
  await expect.poll(() => terminal.exitCode, { timeout: 30_000 }).toBe(130);
});

test("loses none of the output of a program that exits at once", async () => {
  const { machine } = await start();
  const once = async () => {
    const terminal = await machine.openTerminal(SIZE);
    terminal.write("exec printf '%020000d' 7\n");
    return text(terminal);
  };
  for (let round = 0; round < Math.ceil(20 / machine.slowness); round++) {
    for (const screen of await Promise.all(Array.from({ length: 10 }, once))) expect(screen).toMatch(/0{19999}7$/);
  }
});

test("input that the machine does not read waits at the sender, without spinning", async () => {
  const { machine, out } = await start();
  const terminal = await machine.openTerminal(SIZE);
  terminal.resume().write("stty raw -echo; sleep 999\n");
  await expect.poll(() => out("pgrep -c sleep"), { timeout: 30_000 }).toBe("1\n");
  for (let n = 0; n < 64; n++) terminal.write(Buffer.alloc(64 << 10, "x"));
  const before = process.cpuUsage();
  await out("sleep 1");
  const { user, system } = process.cpuUsage(before);
  expect(terminal.writableLength).toBeGreaterThan(3 << 20);
  expect((user + system) / 1e6).toBeLessThan(0.4);
  terminal.destroy();
});
