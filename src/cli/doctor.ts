import { Command } from "commander";
import { CACHE, diagnose } from "../sandbox/backends/diagnose.ts";
import { packagesOf } from "../tasks/catalogue/catalogue.ts";
import { loadTasks } from "./shared/catalogue.ts";
import { type SandboxFlags, sandboxOptions, withSandboxFlags } from "./shared/options.ts";

export const doctorCommand = withSandboxFlags(new Command("doctor"))
  .description("say what this host can do, and how to mend what it cannot")
  .action(async (flags: SandboxFlags) => {
    const findings = await diagnose({ ...sandboxOptions(flags), packages: packagesOf(await loadTasks(flags)) });
    for (const { subject, verdict, detail } of findings)
      console.log(`${subject.padEnd(9)}  ${verdict.padEnd(7)}  ${detail}`);
    const chosen = findings.find(({ subject, verdict }) => subject !== CACHE && verdict !== "fails");
    console.log(chosen ? `\nMachines will run on: ${chosen.subject}` : "\nNo machine can be started here.");
    if (!chosen) process.exitCode = 1;
  });
