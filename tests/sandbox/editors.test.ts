import { describe, expect, test } from "vitest";
import { NO_TERMINAL } from "../../src/sandbox/shell/editors.ts";
import { useMachines } from "../support/machine.ts";

const { start } = useMachines();
const SWAP_FILES = "find /etc /tmp /var/tmp /root -name '*.sw?'";

describe("a program that needs a terminal is told that there is none, and leaves nothing behind", () => {
  test.for([
    "vi /etc/hosts",
    "sudo /usr/bin/vim.tiny /etc/hosts",
    "echo /etc/hosts | xargs view",
    "vi -c 'set number' /etc/hosts",
    "EDITOR=vi crontab -e",
    "EDITOR=vi visudo",
    "nano /etc/hosts",
    "crontab -e",
    "visudo",
    "watch date",
    "name=v; ${name}i /etc/hosts",
  ])("%s", async (command) => {
    const { run } = await start();
    expect(await run(command)).toMatchObject({ timedOut: false, stderr: expect.stringContaining(NO_TERMINAL) });
    expect(await run(SWAP_FILES)).toMatchObject({ stdout: "", stderr: "" });
  });

  test("nano draws no screen, and the rest of the line runs", async () => {
    const { out } = await start();
    expect(await out("nano /etc/hosts || vi /etc/hosts >/dev/null || echo failed")).toBe("failed\n");
  });
});

test.for([
  "vi -es -c 1d -c wq /tmp/f",
  "ex /tmp/f <<<$'1d\\nwq'",
  "vi -c 1d -c wq /tmp/f",
  "printf 'dd:wq\\n' | vi /tmp/f",
  "{ vi /tmp/f; } <<<'dd:wq'",
  "(sleep 1; printf 'dd:wq\\n') | script -qec 'vi /tmp/f' /dev/null",
  "printf '#!/bin/sh\\nsleep 1; sed -i 1d $1' >/tmp/editor; chmod +x /tmp/editor; /tmp/editor /tmp/f",
])("a scripted edit is left alone: %s", async (command) => {
  const { run, out } = await start();
  await run("printf 'one\\ntwo\\n' >/tmp/f");
  expect(await run(command)).toMatchObject({ exitCode: 0, stderr: expect.not.stringContaining(NO_TERMINAL) });
  expect(await out("cat /tmp/f")).toBe("two\n");
});

test("an editor on a real terminal outlives a slow step", async () => {
  const { machine, run, out } = await start();
  const terminal = await machine.openTerminal({ rows: 24, columns: 80 });
  terminal.resume().write("vi /tmp/f\n");
  await expect.poll(() => out(SWAP_FILES), { timeout: 60_000 }).toBe("/tmp/.f.swp\n");
  await run("sleep 1");
  terminal.write("ityped\x1b:wq\r");
  await expect.poll(() => out("cat /tmp/f"), { timeout: 60_000 }).toBe("typed\n");
  terminal.destroy();
});
