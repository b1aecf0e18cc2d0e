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
    "seeds of each task, or rows of the split (default: 1, or all with --where or --sample)",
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
  const isChosen = (choice.where ?? choice.sample) !== undefined;
  const stop = isChosen && flags.seeds === undefined ? undefined : seed + seeds;
  const labelled = split.labelled((task) => ({ difficulty: tasks.get(task).info.difficulty }));
  const rows = labelled.rows(seed, stop, choice);
  if (rows.length === 0 && isChosen) throw new Error(`None of those rows of ${split.name} is as --where asks.`);
  if (rows.length > MOST_EPISODES) throw new Error(`That is ${rows.length} rows. Draw some of them with --sample.`);
  return rows.map(incidentOfRow);
}

/** Names each task that has rows among `lacking`, and says how many unless it is all of them. */
function summaryOf(lacking: readonly Incident[], asked: readonly Incident[]): string[] {
  const count = (rows: readonly Incident[], id: string): number => rows.filter(({ task }) => task === id).length;
  return [...new Set(lacking.map(({ task }) => task))].map((id) => {
    const [part, all] = [count(lacking, id), count(asked, id)];
    return part === all ? id : `${part} of ${all} seeds of ${id}`;
  });
}

async function demos(names: string[], flags: DemosFlags): Promise<void> {
  const [tasks, { demonstrate }, { isDemonstrable }] = await Promise.all([
    loadTasks(flags),
    import("../check/demonstration.ts"),
    import("../check/narration.ts"),
  ]);
  const asked = await chosen(names, flags, tasks);
  const lacking: Incident[] = [];
  // One at a time, since a site's incident is dear to generate and too large to keep by the thousand.
  function* demonstrable() {
    for (const row of asked) {
      const [task, levers] = [tasks.get(row.task), Levers.parse({ ...row.levers, ...givenLevers(flags) })];
      const incident = task.incident(row.seed, levers);
      if (isDemonstrable(incident)) yield { task, seed: row.seed, levers, incident };
      else lacking.push(row);
    }
  }
  const subjects = demonstrable();
  let next = subjects.next();
  if (next.done) throw new Error(`There is no demonstration of ${some(summaryOf(lacking, asked)) || "those rows"}.`);

  const out = await open(flags.out, "ax").catch(unwritable("--out", flags.out));
  const [gym] = await openGym(flags, () => undefined);
  let [written, writing] = [0, Promise.resolve()];
  try {
    await pLimit(flags.jobs).map(asked, async () => {
      if (next.done) return;
      const subject = next.value;
      next = subjects.next();
      const demonstration = await demonstrate(gym.episode(), subject, flags.format).catch((error: unknown) =>
        complain(`Seed ${subject.seed} of ${subject.task.info.id} is left out: ${messageOf(error)}`),
      );
      if (!demonstration) return;
      writing = writing.then(() => out.appendFile(`${JSON.stringify(demonstration)}\n`));
      await writing;
      written += 1;
    });
  } finally {
    await Promise.all([gym.close(), out.close()]);
  }
  if (lacking.length > 0)
    console.error(`Left out, for want of steps that show what is so: ${summaryOf(lacking, asked).join(", ")}.`);
  console.log(`Wrote ${written} of ${asked.length - lacking.length} to ${flags.out}.`);
}
