import { spawnSync } from "node:child_process";
import { spawn as spawnOnTerminal } from "node-pty";
import { describe, expect, onTestFinished, test } from "vitest";
import { surveyOf } from "../../src/graders/diagnosis/key.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { keyOf, quote, rightAnswerTo } from "../support/answers.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { INCIDENT, REPAIR, useGym } from "../support/server.ts";

const CLI = "dist/cli/main.js";
const rootgym = (args: string[], input = "") =>
  spawnSync(process.execPath, [CLI, ...args], { encoding: "utf8", input });
const SHELL = ["shell", "authoritarian_ssh", "--seed", String(INCIDENT.seed)];

function onTerminal(args: string[]) {
  const terminal = spawnOnTerminal(process.execPath, [CLI, ...args], { cols: 100, rows: 30 });
  onTestFinished(() => terminal.kill());
  let screen = "";
  terminal.onData((data) => {
    screen += data;
  });
  /** Waits for the pattern, and forgets all before its end. */
  const shows = async (pattern: RegExp) => {
    await expect.poll(() => screen, { timeout: 60_000 }).toMatch(pattern);
    const match = pattern.exec(screen);
    screen = screen.slice((match?.index ?? 0) + (match?.[0].length ?? 0));
  };
  return { terminal, shows };
}

test("tasks lists the catalogue", () => {
  expect(JSON.parse(rootgym(["tasks", "--json"]).stdout)).toEqual(TASKS.all.map(({ info }) => info));
  expect(rootgym(["tasks"]).stdout).toMatch(/^ssh-strictmodes +authoritarian_ssh +gauntlet/m);
});

describe("doctor", () => {
  test("starts a machine", () => {
    expect(rootgym(["doctor"])).toMatchObject({ status: 0, stdout: expect.stringMatching(/ works +\w+ sandbox/) });
  });

  test("builds nothing, and names the packages that a build lacks", () => {
    const { status, stdout } = spawnSync(process.execPath, [CLI, "doctor", "--cache-dir", scratchDirectory()], {
      encoding: "utf8",
      env: { PATH: "/nowhere" },
    });
    expect(stdout).toMatch(/apt-get install (gcc mmdebstrap|.*qemu-system)/);
    expect(status).toBe(1);
  });
});

describe("check", () => {
  test("plays the trials asked for", () => {
    expect(rootgym(["check", "authoritarian_ssh", "--seeds", "2", "--only", "bare reboot"])).toMatchObject({
      status: 0,
      stdout: "ok    ssh-strictmodes: 2 trials, 0 wrong\n",
    });
  });

  test("does not pass by playing nothing", () => {
    expect(rootgym(["check", "ssh-strictmodes", "--only", "no such trial"]).status).toBe(1);
    expect(rootgym(["check", "ssh-strict"])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("ssh-strictmodes"),
    });
  });
});

describe("shell", () => {
  const serve = useGym();

  test("gives a real terminal that survives Ctrl-C and a reboot, and then the grade", async () => {
    const { terminal, shows } = onTerminal(SHELL);
    await shows(/Permission denied \(publickey\)[\s\S]*root@\S+# /);
    terminal.resize(120, 40);
    terminal.write("until stty size | grep '^40 120'; do sleep 0.1; done; sh -c 'echo $((6 * 7)); exec sleep 999'\r");
    await shows(/42\r\n/);
    terminal.write("\x03");
    await shows(/\^C[\s\S]*# /);
    terminal.write("reboot\r");
    await shows(/Logging in again[\s\S]*# /);
    terminal.write("\x04");
    await shows(/nothing is handed in[\s\S]*# /);
    for (const command of REPAIR) {
      terminal.write(`{ ${command}; } </dev/null; echo end$((1 + 1))\r`);
      await shows(/end2\r\n/);
    }
    // node-pty may lose the last output of a process that exits, so the grade is read from a pipe below.
    terminal.write("submit\r");
    expect(await new Promise((resolve) => terminal.onExit(resolve))).toMatchObject({ exitCode: 0 });
  });

  test("grades when piped input ends", () => {
    const repair = REPAIR.map((command) => `{ ${command}; } </dev/null`).join("\n");
    expect(rootgym(SHELL, repair).stdout).toMatch(/pass +login[\s\S]*Score 1\.00, solved\.\n$/);
    expect(rootgym(SHELL).stdout).toMatch(/FAIL +login[\s\S]*Score 0\.00, not solved\.\n$/);
  });

  const DIAGNOSE = [...SHELL, "--stages", "diagnosis"];
  const slipsAndAnswer = (): string => {
    const answer = JSON.stringify(rightAnswerTo(INCIDENT));
    return ["echo '{' >answer.json", "submit", "submit", `submit ${quote(answer)}`, ""].join("\n");
  };

  test("takes a diagnosis after any number of slips, and tells of no steps", () => {
    const { stdout } = rootgym(DIAGNOSE, slipsAndAnswer());
    expect(stdout).toMatch(/A diagnosis is one JSON[\s\S]*Not submitted[\s\S]*Not submitted[\s\S]*Score 1\.00/);
    expect(stdout).not.toContain("1000000");
  });

  test("does so on a server too, where leaving is no submit", async () => {
    const { url } = await serve();
    const player = onTerminal([...DIAGNOSE, "--url", url]);
    await player.shows(/\/root# /);
    player.terminal.write("\x04");
    await player.shows(/Nothing is handed in[\s\S]*# /);
    player.terminal.write(`${surveyOf(keyOf(INCIDENT)).join("\n")}\n${slipsAndAnswer()}`);
    await new Promise((resolve) => player.terminal.onExit(resolve));
    expect(await (await fetch(`${url}/web/watch`)).json()).toMatchObject({ ended: [{ score: 1 }] });
  });

  test("plays a line at a time on a server", async () => {
    const { terminal, shows } = onTerminal([...SHELL, "--url", (await serve()).url]);
    await shows(/\/root# /);
    terminal.write("cd /etc; echo $((6 * 7))\r");
    await shows(/42\r\n\/etc# /);
  });
});
