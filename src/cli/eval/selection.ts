import { MOST_EPISODES, type Planned } from "../../eval/format.ts";
import { type Incident, incidentOfRow, incidentsOf, planEpisodes } from "../../eval/plan.ts";
import type { Variables } from "../../inference/variables.ts";
import type { TaskInfo } from "../../protocol/task-info.ts";
import type { Catalogue } from "../../tasks/catalogue/catalogue.ts";
import { taskNamed } from "../shared/catalogue.ts";
import { givenLevers } from "../shared/levers.ts";
import type { OpenGym } from "../shared/play.ts";
import { rowChoiceOf } from "../shared/rows.ts";
import type { EvalFlags } from "./flags.ts";

export interface Selection {
  /** What was asked for, with aliases and defaults resolved, so that two spellings of a run are one. */
  readonly asked: object;
  infoOf(task: string): TaskInfo;
  episodesAt(gym: OpenGym): Promise<Planned[]>;
}

/** Refuses what it can from the catalogue alone, before a gym is opened. */
export function select(
  names: string[],
  flags: EvalFlags,
  variables: Variables,
  catalogue: Catalogue<{ info: TaskInfo }>,
): Selection {
  const { split, attempts, deception, stages, onlySupported = false } = flags;
  const infoOf = (task: string): TaskInfo => catalogue.get(task).info;
  const settings = deception === "both" ? (["off", "on"] as const) : [deception];
  const levers = settings.map((each) => givenLevers({ ...flags, deception: each }));
  const plan = (incidents: Incident[]) => planEpisodes(incidents, { attempts, levers, stages, onlySupported }, infoOf);
  const treatment = { attempts, ...levers[0], deception };
  const choice = rowChoiceOf(flags);

  if (split !== undefined) {
    if (names.length > 0) throw new Error("Give tasks or --split, not both.");
    const { index = 0, rows: count } = flags;
    const episodesAt = async (gym: OpenGym) => {
      const isChosen = (choice.where ?? choice.sample) !== undefined;
      const stop = count === undefined && isChosen ? undefined : index + (count ?? MOST_EPISODES + 1);
      const rows = await gym.rows(split, index, stop, choice);
      if (rows.length === 0 && isChosen) throw new Error(`None of those rows of ${split} is as --where asks.`);
      if (rows.length < (count ?? 1) && !isChosen)
        throw new Error(`The split ${split} has only ${rows.length} rows from row ${index} on.`);
      return plan(rows.map(incidentOfRow));
    };
    return { asked: { split, index, rows: count, ...choice, ...treatment }, infoOf, episodesAt };
  }

  if ((flags.index ?? flags.rows) !== undefined) throw new Error("--index and --rows need --split.");
  const named = [...names, ...(flags.task ?? [])];
  if (named.length === 0 && flags.suite === undefined) named.push(variables.text("TASK_NAME") ?? "");
  const tasks = named
    .flatMap((list) => list.split(","))
    .flatMap((name) => (name.trim() ? taskNamed(catalogue, name.trim()).info.id : []));
  const { suite = tasks.length === 0 ? "gauntlet" : undefined, seed = 0, seeds = 1 } = flags;
  const members = suite === undefined ? [] : catalogue.suite(suite).map(({ info }) => info.id);
  const episodes = plan(incidentsOf([...new Set([...members, ...tasks])], seed, seeds));
  return { asked: { suite, tasks, seed, seeds, ...treatment }, infoOf, episodesAt: async () => episodes };
}
