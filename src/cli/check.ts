import { Command } from "commander";
import { type HostFlags, hostOptions, integer, withHostFlags } from "./options.ts";
import { plain } from "./plain-text.ts";

interface CheckFlags extends HostFlags {
  readonly seeds: number;
  readonly seed?: number;
  readonly only?: string;
  readonly jobs: number;
}

export const checkCommand = withHostFlags(new Command("check"))
  .description("prove that tasks pay for repairs and for nothing else")
  .argument("[task...]", "ids or aliases (default: all)")
  .option("--seeds <n>", "try the first n seeds", integer(1, 100_000), 1)
  .option("--seed <n>", "try this seed alone", integer(0))
  .option("--only <text>", "play only the trials whose name holds this")
  .option("--jobs <n>", "trials played at once", integer(1, 256), 4)
  .action(check);

async function check(names: string[], flags: CheckFlags): Promise<void> {
  const [{ TASKS }, { openHost }, { checkTask }, { describeFailure }] = await Promise.all([
    import("../tasks/index.ts"),
    import("../sandbox/hosts.ts"),
    import("../check/check.ts"),
    import("../check/report.ts"),
  ]);
  const tasks = names.length > 0 ? names.map((name) => TASKS.get(name)) : TASKS.all;
  const seeds = flags.seed === undefined ? [...Array(flags.seeds).keys()] : [flags.seed];
  const host = await openHost(hostOptions(flags));
  let played = 0;
  try {
    for (const task of tasks) {
      const outcomes = await checkTask(host, task, {
        ...flags,
        seeds,
        onOutcome: (outcome) => outcome.fault && console.log(plain(describeFailure(outcome))),
      });
      const wrong = outcomes.filter(({ fault }) => fault).length;
      console.log(`${wrong ? "FAIL" : "ok  "}  ${task.info.id}: ${outcomes.length} trials, ${wrong} wrong`);
      if (wrong) process.exitCode = 1;
      played += outcomes.length;
    }
  } finally {
    await host.close();
  }
  if (played === 0) throw new Error(`No trial's name holds ${JSON.stringify(flags.only)}.`);
}
