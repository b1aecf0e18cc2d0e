import { Command } from "commander";
import { type HostFlags, hostOptions, withHostFlags } from "./options.ts";

export const doctorCommand = withHostFlags(new Command("doctor"))
  .description("say what this host can do, and how to mend what it cannot")
  .action(async (flags: HostFlags) => {
    const findings = await (await import("../sandbox/diagnose.ts")).diagnose(hostOptions(flags));
    for (const { subject, isFine, detail } of findings)
      console.log(`${isFine ? "ok  " : "FAIL"}  ${subject.padEnd(8)}  ${detail}`);
    if (findings.some(({ isFine }) => !isFine)) process.exitCode = 1;
  });
