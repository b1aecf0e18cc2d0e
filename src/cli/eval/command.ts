import { Command } from "commander";
import { reporting } from "../shared/play.ts";
import { type EvalFlags, withEvalFlags } from "./flags.ts";

export const evalCommand = withEvalFlags(new Command("eval"))
  .description("have an agent play a suite, and keep the run in a folder")
  .argument("[task...]", "ids or aliases")
  .action(async (names: string[], flags: EvalFlags) => {
    // Imported on use, since every command loads this file.
    const { runEval } = await import("./run.ts");
    await reporting(flags, { score: null, graded: 0 }, () => runEval(names, flags));
    // An episode that was given up may still be waiting for its model.
    process.stdout.write("", () => process.stderr.write("", () => process.exit()));
  });
