import { open } from "node:fs/promises";
import { Command, Option } from "commander";
import pLimit from "p-limit";
import { MOST_EPISODES } from "../eval/format.ts";
import { type Incident, incidentOfRow, incidentsOf, some } from "../eval/plan.ts";
import { messageOf } from "../protocol/errors.ts";
import { REPLY_FORMATS, type ReplyFormat } from "../protocol/prompt.ts";
import { Levers } from "../protocol/reset.ts";
import type { Catalogue } from "../tasks/catalogue/catalogue.ts";
import type { Task } from "../tasks/incident/task.ts";
import { loadTasks, taskNamed } from "./shared/catalogue.ts";
import { givenLevers, type LeverFlags, withLeverFlags } from "./shared/levers.ts";
import { integer, type SandboxFlags, withSandboxFlags } from "./shared/options.ts";
import { complain, openGym } from "./shared/play.ts";
import { type RowFlags, rowChoiceOf, withRowFlags } from "./shared/rows.ts";
import { unwritable } from "./shared/unwritable.ts";

interface DemosFlags extends SandboxFlags, LeverFlags, RowFlags {
  readonly suite?: string;
  readonly split?: string;
  readonly seed: number;
  readonly seeds?: number;
  readonly format: ReplyFormat;
  readonly heldOut?: boolean;
  readonly jobs: number;
  readonly out: string;
}

export const demosCommand = withLeverFlags(withRowFlags(withSandboxFlags(new Command("demos"))))
  .description("play reference solutions, and write them as chats to train on")
  .argument("[task...]", "ids or aliases")
  .option("--suite <suite>", "this suite's tasks")
  .addOption(new Option("--split <split>", "this split's rows instead").conflicts("suite"))
  .option(
    "--seeds <n>",
    "seeds of each task, or rows of the split (default: 1, or all for --sample)",
    integer(1, MOST_EPISODES),
  )
  .option("--seed <n>", "the first seed, or the first row", integer(0), 0)
  .addOption(
    new Option("--format <format>", "how a reply gives its command")
      .choices(Object.keys(REPLY_FORMATS))
      .default("tools"),
  )
  .option("--held-out", "allow what is kept for testing")
  .option("--jobs <n>", "episodes at once", integer(1, 64), 2)
  .requiredOption("--out <file>", "a new file, which gets one JSON object a line")
  .action(demos);

async function chosen(names: readonly string[], flags: DemosFlags, tasks: Catalogue<Task>): Promise<Incident[]> {
  const [{ splitNamed }, { splitsOf }] = await Promise.all([
    import("../tasks/catalogue/split.ts"),
    import("../tasks/catalogue/splits.ts"),
  ]);
  const split = flags.split === undefined ? undefined : splitNamed(splitsOf(tasks), flags.split);
  if (split && names.length > 0) throw new Error("Give tasks or --split, not both.");
  const named = [...names.map((name) => taskNamed(tasks, name)), ...(flags.suite ? tasks.suite(flags.suite) : [])];
  if (!split && named.length === 0) throw new Error("Name tasks, a --suite or a --split.");
  const kept =
    split && split.type !== "train"
      ? split.name
      : named.find(({ info }) => info.suites.includes("site-held-out"))?.info.id;
  if (kept && !flags.heldOut)
    throw new Error(`${kept} is kept from training. Add --held-out if you want it all the same.`);
  const ids = [...new Set(named.map(({ info }) => info.id))];
  const [choice, { seed, seeds = 1 }] = [rowChoiceOf(flags), flags];
  if (!split) return incidentsOf(ids, seed, seeds);
  const stop = flags.sample !== undefined && flags.seeds === undefined ? undefined : seed + seeds;
  const labelled = split.labelled((task) => ({ difficulty: tasks.get(task).info.difficulty }));
  return labelled.rows(seed, stop, choice).map(incidentOfRow);
}

async function demos(names: string[], flags: DemosFlags): Promise<void> {
  const [tasks, { demonstrate }, { isDemonstrable }] = await Promise.all([
    loadTasks(flags),
    import("../check/demonstration.ts"),
    import("../check/narration.ts"),
  ]);
  const asked = await chosen(names, flags, tasks);
  const leversFor = ({ levers }: Incident): Levers => Levers.parse({ ...levers, ...givenLevers(flags) });
  const ids = [...new Set(asked.map(({ task }) => task))];
  const hasTrail = new Set(ids.filter((id) => isDemonstrable(tasks.get(id).incident(0))));
  // Whether a site's false alarm has one depends on what that seed's ticket complains of, and on its lies.
  const incidents = asked.filter((row) => {
    const task = tasks.get(row.task);
    return task.isFalseAlarm ? isDemonstrable(task.incident(row.seed, leversFor(row))) : hasTrail.has(row.task);
  });
  const count = (rows: readonly Incident[], id: string): number => rows.filter(({ task }) => task === id).length;
  const lacking = ids.flatMap((id) => {
    const [all, kept] = [count(asked, id), count(incidents, id)];
    return kept === all ? [] : kept === 0 ? id : `${all - kept} of ${all} seeds of ${id}`;
  });
  if (incidents.length === 0) throw new Error(`There is no demonstration of ${some(lacking) || "those rows"}.`);
  if (lacking.length > 0) console.error(`Left out, for want of steps that show what is so: ${lacking.join(", ")}.`);

  const out = await open(flags.out, "ax").catch(unwritable("--out", flags.out));
  const [gym] = await openGym(flags, () => undefined);
  let [written, writing] = [0, Promise.resolve()];
  try {
    await pLimit(flags.jobs).map(incidents, async (row) => {
      const [{ task, seed }, all] = [row, leversFor(row)];
      const demonstration = await demonstrate(gym.episode(), tasks.get(task), seed, all, flags.format).catch(
        (error: unknown) => complain(`Seed ${seed} of ${task} is left out: ${messageOf(error)}`),
      );
      if (!demonstration) return;
      writing = writing.then(() => out.appendFile(`${JSON.stringify(demonstration)}\n`));
      await writing;
      written += 1;
    });
  } finally {
    await Promise.all([gym.close(), out.close()]);
  }
  console.log(`Wrote ${written} of ${incidents.length} to ${flags.out}.`);
}
