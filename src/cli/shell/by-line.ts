// Playing on a server, where there is no terminal and each line is a step.
import { createInterface } from "node:readline";
import { prospectOf } from "../../episode/terminal/hand-in.ts";
import { plain } from "../../eval/plain-text.ts";
import type { Env } from "../../protocol/env.ts";
import { isSubmit, Verdict } from "../../protocol/step.ts";

const WARNING = "\nNothing is handed in before you type submit. Do that again to leave without a grade.";

/** Gives no verdict if piped input has ended first, or the person has left. */
export async function playByLine(env: Env, firstCwd: string): Promise<Verdict | undefined> {
  let needsDiagnosis = (await env.state()).options?.stages?.includes("diagnosis") ?? false;
  let [cwd, isWarned] = [firstCwd, false];
  for (;;) {
    const lines = createInterface({ input: process.stdin, output: process.stdout, prompt: `${plain(cwd)}# ` });
    lines.prompt();
    try {
      for await (const command of lines) {
        if (command.trim() === "exit") break;
        isWarned = false;
        const isSubmitted = isSubmit(command);
        const problem = isSubmitted && !needsDiagnosis ? (await prospectOf(command)).problem : undefined;
        if (problem) process.stdout.write(`Not submitted. ${problem}\n`);
        else {
          const { observation, done } = await env.step({ command });
          if (done) return Verdict.parse(observation);
          const { stdout, stderr, timed_out, exit_code } = observation;
          process.stdout.write(plain(`${stdout}${stderr}${timed_out ? "(timed out)\n" : ""}`));
          cwd = observation.cwd;
          if (isSubmitted && exit_code === 0) needsDiagnosis = false;
          // A submit straight after a refused one would be taken for giving up.
          else if (isSubmitted) await env.step({ command: ":" });
        }
        lines.setPrompt(`${plain(cwd)}# `);
        process.stdout.write(lines.getPrompt());
      }
    } finally {
      lines.close();
    }
    if (!process.stdin.isTTY || process.stdin.readableEnded || isWarned) return undefined;
    console.log(WARNING);
    isWarned = true;
  }
}
