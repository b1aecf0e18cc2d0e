import { Command } from "commander";
import { CACHE, diagnose } from "../sandbox/diagnose.ts";
import { packagesOf } from "../tasks/catalogue.ts";
import { loadTasks } from "./catalogue.ts";
import { type HostFlags, hostOptions, withHostFlags } from "./options.ts";

export const doctorCommand = withHostFlags(new Command("doctor"))
  .description("say what this host can do, and how to mend what it cannot")
  .action(async (flags: HostFlags) => {
    const findings = await diagnose({ ...hostOptions(flags), packages: packagesOf(await loadTasks(flags)) });
    for (const { subject, verdict, detail } of findings)
      console.log(`${subject.padEnd(9)}  ${verdict.padEnd(7)}  ${detail}`);
    const chosen = findings.find(({ subject, verdict }) => subject !== CACHE && verdict !== "fails");
    console.log(chosen ? `\nMachines will run on: ${chosen.subject}` : "\nNo machine can be started here.");
    if (!chosen) process.exitCode = 1;
  });
