import { basename, resolve } from "node:path";
import type { StoredRun } from "../folder.ts";
import type { Config } from "../format.ts";
import { FEW_FAMILIES } from "../statistics.ts";
import { type Comparison, compareRuns } from "./compare.ts";
import { type Figures, figuresOf } from "./figures.ts";
import { judgeWarnings } from "./review.ts";

export const MOST_RUNS = 20;

/** Every figure, as `--format json` prints it. */
export interface Report {
  /** In the order in which they were given. */
  readonly runs: Figures[];
  readonly comparisons: (Comparison & { readonly first: string; readonly second: string })[];
  readonly warnings: string[];
}

export function reportOn(stored: readonly StoredRun[]): Report {
  const named = nameRuns(stored);
  const runs = named.map(({ name, run }) => figuresOf(run, name));
  const comparisons = named.flatMap((first, at) =>
    named
      .slice(at + 1)
      .map((second) => ({ first: first.name, second: second.name, ...compareRuns(first.run, second.run) })),
  );
  const warnings = [
    ...named.flatMap(({ name, run }) => driftIn(run).map((warning) => `${name}: ${warning}`)),
    ...runs.flatMap((figures) => doubtsAbout(figures).map((warning) => `${figures.name}: ${warning}`)),
    ...judgeWarnings(runs),
    ...comparisons
      .filter(({ mismatches }) => mismatches.length > 0)
      .map(({ first, second, mismatches }) => `${first} and ${second} are not comparable: ${mismatches.join("; ")}.`),
  ];
  return { runs, comparisons, warnings };
}

export function playerOf({ agent, agent_config: { model } }: Pick<Config, "agent" | "agent_config">): string {
  if (typeof model !== "string") return agent;
  return agent === "model" ? model : `${agent} with ${model}`;
}

/** By who played, and by as much of the folder's path as it takes to tell runs apart. */
function nameRuns(stored: readonly StoredRun[]): { name: string; run: StoredRun }[] {
  const spellings = ({ run, folder }: StoredRun): string[] => {
    const player = playerOf(run.config);
    return [player, `${player} (${basename(resolve(folder))})`, `${player} (${folder})`];
  };
  return stored.map((run, at) => {
    const copy = stored.slice(0, at).find((earlier) => earlier.run.id === run.run.id);
    if (copy) throw new Error(`${copy.folder} and ${run.folder} are the same run.`);
    const taken = stored.filter((other) => other !== run).flatMap(spellings);
    return { name: spellings(run).find((name) => !taken.includes(name)) ?? run.folder, run };
  });
}

function doubtsAbout({ planned, graded, errored, not_played, score, config, outcomes }: Figures): string[] {
  const families = score?.families ?? 0;
  return [
    not_played > 0 && `${not_played} of its ${planned} episodes have not been played.`,
    errored > 0 && `${errored} of its ${planned} episodes errored. They are in no mean, and resuming plays them again.`,
    outcomes.refused > 0 && `${outcomes.refused} of those were refused by the model or stopped by a filter.`,
    graded === 0 && "no episode was graded, so there is no score.",
    families === 1 && "all its episodes are of one family, so there is no interval.",
    families > 1 && families < FEW_FAMILIES && `with only ${families} families, its intervals are rough.`,
    graded > 0 && config.options.score_scale === "centered" && "on its scale, centered, doing nothing scores 0.50.",
  ].filter((warning) => warning !== false);
}

/** What changed while the run was played, as when a server is replaced or an endpoint refuses tools. */
function driftIn({ run: { config }, results }: StoredRun): string[] {
  const started = results.filter(({ task_version }) => task_version !== null);
  const formats = new Set(started.map(({ agent_config }) => agent_config.reply_format));
  return [
    started.some(({ task, task_version }) => task_version !== config.task_versions[task]) &&
      "some episodes met another version of their task than the run began with.",
    new Set(started.map(({ task, image }) => `${task} ${image}`)).size >
      new Set(started.map(({ task }) => task)).size && "episodes of one task ran on different images.",
    [...formats].some((format) => format !== config.agent_config.reply_format) &&
      "the endpoint refused tools, so some or all episodes were played in plain text.",
    started.some(({ agent_config }) => agent_config.prompt_version !== config.agent_config.prompt_version) &&
      "it was resumed under a later prompt version, which reads more kinds of reply.",
  ].filter((warning) => warning !== false);
}
