import { type ChildProcess, execFile } from "node:child_process";
import { resolve } from "node:path";
import { onTestFinished } from "vitest";
import { VARIABLE_NAMES } from "../../src/inference/variables.ts";

/** What a terminal would act on. */
export const CONTROLS = /[^\P{Cc}\n\t]|\u202e/u;

export interface Ended {
  readonly status: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs in `cwd` and without the developer's own settings, so that no real endpoint can be reached. */
export function startCli(line: string, cwd: string, variables: Record<string, string> = {}) {
  const blanks = Object.fromEntries(VARIABLE_NAMES.map((name) => [name, ""]));
  const options = { cwd, env: { ...process.env, ...blanks, ...variables }, timeout: 110_000 };
  let child!: ChildProcess;
  const ended = new Promise<Ended>((done) => {
    child = execFile(
      process.execPath,
      [resolve("dist/cli/main.js"), ...line.split(" ")],
      options,
      (_, stdout, stderr) => done({ status: child.exitCode, stdout, stderr }),
    );
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  return { child, ended };
}

export const runCli = (...args: Parameters<typeof startCli>): Promise<Ended> => startCli(...args).ended;
