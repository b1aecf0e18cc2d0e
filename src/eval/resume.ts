// When a stored run may go on, and with which episodes.
import { type Difference, differences } from "./differences.ts";
import type { StoredRun } from "./folder.ts";
import type { Planned, Run } from "./format.ts";
import { idOf } from "./plan.ts";

const MOST_DIFFERENCES_SHOWN = 8;

/** Version 4 shows a model the same prompt and tools as 3. A report says which episodes were played under which. */
const isSamePrompt = ({ name, one, other }: Difference): boolean =>
  name.endsWith("prompt_version") && one === "3" && other === "4";

const isGrowth = ({ name, one, other }: Difference): boolean =>
  /^selection\.(seeds|attempts|rows|sample)$/.test(name) && Number(other) > Number(one);

const keyOf = ({ task, seed, attempt, index, levers }: Planned): string =>
  JSON.stringify([task, seed, attempt, index, Object.entries(levers).sort()]);

/** The stored episodes keep their ids, and those that a larger selection adds come after them. */
export function resumed({ folder, run }: StoredRun, { config, episodes }: Pick<Run, "config" | "episodes">): Run {
  const all = differences(run.config, config).filter((difference) => !isSamePrompt(difference));
  const grown = all.filter(isGrowth).map(({ name }) => name);
  const addsTask = ({ name }: Difference): boolean =>
    grown.length > 0 && name.startsWith("task_versions.") && !(name.replace(/^\w+\./, "") in run.config.task_versions);
  const changes = all
    .filter((difference) => !isGrowth(difference) && !addsTask(difference))
    .map(({ name, one, other }) => `${name} was ${one}, and is now ${other}`);

  const [stored, asked] = [new Set(run.episodes.map(keyOf)), new Set(episodes.map(keyOf))];
  // A split grows at its end, and a run of all of it goes on with the rows that it began with.
  const lastRow = run.episodes.reduce((last, { index = -1 }) => Math.max(last, index), -1);
  const takesMoreRows = grown.some((name) => /rows|sample/.test(name));
  const added = episodes.filter((one) => !stored.has(keyOf(one)) && (takesMoreRows || (one.index ?? -1) <= lastRow));
  if (changes.length === 0 && ([...stored].some((key) => !asked.has(key)) || (added.length > 0 && grown.length === 0)))
    changes.push("the gym lists other episodes for it");
  if (changes.length > 0) {
    throw new Error(
      `${folder} holds a run with other settings:\n  ${changes.slice(0, MOST_DIFFERENCES_SHOWN).join("\n  ")}\n` +
        "Resume it with the settings that it had, or give another --out.",
    );
  }
  return {
    ...run,
    config: { ...run.config, selection: config.selection, task_versions: config.task_versions },
    episodes: [...run.episodes, ...added.map((one, at) => ({ ...one, id: idOf(one, run.episodes.length + at) }))],
  };
}
