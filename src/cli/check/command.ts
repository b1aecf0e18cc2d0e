import { Command } from "commander";
import type { Outcome } from "../../check/check.ts";
import { describeOutcome } from "../../check/report.ts";
import { plain } from "../../eval/plain-text.ts";
import type { RecordedTask } from "../../recorded/worlds.ts";
import { type Catalogue, packagesOf } from "../../tasks/catalogue/catalogue.ts";
import { refusalOn, type Task } from "../../tasks/incident/task.ts";
import { loadRecorded, loadTasks } from "../shared/catalogue.ts";
import { integer, type SandboxFlags, sandboxOptions, withSandboxFlags } from "../shared/options.ts";
import { checkRecorded } from "./recorded.ts";

interface CheckFlags extends SandboxFlags {
  readonly suite?: string;
  readonly seeds: number;
  readonly seed?: number;
  readonly only?: string[];
  readonly faults?: true | string[];
  readonly jobs?: number;
  readonly verbose?: boolean;
}

export const checkCommand = withSandboxFlags(new Command("check"))
  .description("prove that tasks pay for repairs and for nothing else")
  .argument("[task...]", "ids or aliases (default: those of --tasks, or else all)")
  .option("--suite <suite>", "check this suite's tasks")
  .option("--faults [id...]", "of a site task, check each fault alone, or only these")
  .option("--seeds <n>", "how many seeds to try", integer(1, 10_000), 1)
  .option("--seed <n>", "the first of them (default: 0)", integer(0))
  .option(
    "--only <text>",
    "play only the trials whose name holds this; may be repeated",
    (text, all: string[] = []) => [...all, text],
  )
  .option("--jobs <n>", "trials played at once (default: 6 a core, within the sandbox's capacity)", integer(1, 256))
  .option("--verbose", "show the trials that pass too")
  .action(check);

async function check(names: string[], flags: CheckFlags): Promise<void> {
  const catalogue = await loadTasks(flags);
  const chosen = await chooseTasks(names, catalogue.with(await loadRecorded(flags)), flags);
  await checkRecorded(chosen.filter((task) => "cut" in task));
  const live = chosen.filter((task): task is Task => !("cut" in task));
  const tasks = flags.faults ? faultsAlone(live, flags.faults) : live;
  if (tasks.length === 0) return;
  const [{ openSandbox }, { checkTasks }] = await Promise.all([
    import("../../sandbox/backends/open.ts"),
    import("../../check/check.ts"),
  ]);
  // The image that a server with these tasks would have.
  const sandbox = await openSandbox({ ...sandboxOptions(flags), packages: packagesOf(catalogue) });
  try {
    const playable = tasks.filter((task) => !refusalOn(sandbox, task));
    for (const task of tasks) if (!playable.includes(task)) console.log(plain(`skip  ${refusalOn(sandbox, task)}`));
    if (playable.length === 0) throw new Error("None of these tasks can be played on this host.");
    const outcomes = await checkTasks(sandbox, playable, {
      seeds: Array.from({ length: flags.seeds }, (_, at) => (flags.seed ?? 0) + at),
      only: (name) => flags.only?.some((text) => name.includes(text)) ?? true,
      jobs: flags.jobs,
      onOutcome: reporter(flags),
    });
    if (outcomes.length === 0)
      throw new Error(`No trial's name holds ${flags.only?.map((text) => JSON.stringify(text)).join(" or ")}.`);
    const starved = outcomes.filter(({ wasStarved }) => wasStarved).length;
    if (starved > 0)
      console.log(`${starved} of them found the host starved or the process busy, and were played again alone.`);
    if (outcomes.some(({ fault }) => fault)) process.exitCode = 1;
  } finally {
    await sandbox.close();
  }
}

function faultsAlone(tasks: readonly Task[], ids: true | readonly string[]): Task[] {
  const all = tasks.flatMap((task) => [...(task.faults?.() ?? [])]);
  if (all.length === 0) throw new Error("--faults is for site tasks, and none was named.");
  const unknown = ids === true ? undefined : ids.find((id) => !all.some(([known]) => known === id));
  if (unknown)
    throw new Error(
      `These tasks have no fault ${unknown}. There are: ${[...new Set(all.map(([id]) => id))].join(", ")}`,
    );
  return all.filter(([id]) => ids === true || ids.includes(id)).map(([, task]) => task);
}

async function chooseTasks(
  names: readonly string[],
  catalogue: Catalogue<Task | RecordedTask>,
  flags: CheckFlags,
): Promise<readonly (Task | RecordedTask)[]> {
  const chosen = [...names.map((name) => catalogue.get(name)), ...(flags.suite ? catalogue.suite(flags.suite) : [])];
  if (chosen.length > 0) return [...new Set(chosen)];
  return flags.tasks === undefined
    ? catalogue.all
    : catalogue.suite((await import("../../tasks/catalogue/folder.ts")).OWN_SUITE);
}

function reporter({ tasks, sandbox = "auto", faults, verbose }: CheckFlags): (outcome: Outcome, left: number) => void {
  const sameSetting = [
    ...(tasks ? ["--tasks", tasks] : []),
    ...(sandbox === "auto" ? [] : ["--sandbox", sandbox]),
    ...(faults ? ["--faults"] : []),
  ];
  const tallies = new Map<string, { played: number; wrong: number }>();
  return (outcome, left) => {
    if (outcome.fault || verbose) console.log(plain(describeOutcome(outcome, sameSetting)));
    const tally = tallies.get(outcome.task) ?? { played: 0, wrong: 0 };
    tallies.set(outcome.task, tally);
    tally.played += 1;
    if (outcome.fault) tally.wrong += 1;
    if (left === 0)
      console.log(`${tally.wrong ? "FAIL" : "ok  "}  ${outcome.task}: ${tally.played} trials, ${tally.wrong} wrong`);
  };
}
