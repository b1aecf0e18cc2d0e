import { randomInt, randomUUID } from "node:crypto";
import { invalid } from "../protocol/errors.ts";
import { DEFAULT_LIMITS, type Limits } from "../protocol/limits.ts";
import { Lever, Levers, parseReset, type ResetOptions, Stage } from "../protocol/reset.ts";
import type { EpisodeOptions } from "../protocol/state.ts";
import { isSubmit } from "../protocol/step.ts";
import type { Catalogue } from "../tasks/catalogue/catalogue.ts";
import { type Split, splitNamed } from "../tasks/catalogue/split.ts";
import type { Scenario } from "./scenario.ts";

/** What all the episodes of one gym share. */
export interface Rules {
  readonly scenarios: Catalogue<Scenario>;
  readonly splits?: readonly Split[];
  readonly limits: Limits;
  /** Stands in for whatever a reset leaves out. */
  readonly defaults: ResetOptions;
}

/** A reset request with every choice made. */
export interface Plan {
  readonly episodeId: string;
  readonly scenario: Scenario;
  readonly seed: number;
  readonly options: EpisodeOptions;
  readonly limits: Limits;
  readonly replay?: readonly string[];
}

const DEFAULT_SUITE = "gauntlet";

export function planEpisode(request: unknown, { scenarios, splits = [], limits, defaults }: Rules): Plan {
  const given = parseReset(request, (task) => scenarios.get(task).info.id);
  // A request that names a suite or a split must not lose to the server's default task.
  const choosesTask = given.task ?? given.suite ?? given.split;
  const chosen = { ...defaults, ...(choosesTask && { task: undefined, split: undefined, index: undefined }), ...given };
  const asked = { ...chosen, ...rowFor(chosen, given, splits) };

  const seed = asked.seed ?? randomInt(2 ** 31);
  const scenario =
    asked.task === undefined ? scenarios.pick(asked.suite ?? DEFAULT_SUITE, seed) : scenarios.get(asked.task);
  refuseUnsupported(asked, scenario);
  const stages = stagesOf(asked, scenario);
  // A limit that the operator has changed holds for every task.
  const ownSteps = limits.max_steps === DEFAULT_LIMITS.max_steps ? scenario.info.max_steps : undefined;
  const options: EpisodeOptions = {
    max_steps: asked.max_steps ?? ownSteps ?? limits.max_steps,
    max_output_bytes: asked.max_output_bytes ?? limits.max_output_bytes,
    reward_mode: asked.reward_mode ?? "terminal",
    score_scale: asked.score_scale ?? "unit",
    ...scenario.info.default_levers,
    ...Levers.parse(asked),
    ...(stages.includes("diagnosis") && { stages }),
  };
  if (options.reward_mode === "dense" && options.score_scale !== "unit") {
    throw invalid("reward_mode", `dense needs score_scale "unit", not "${options.score_scale}"`);
  }
  refuseUnplayable(asked.replay ?? [], options, limits);
  return {
    replay: asked.replay,
    episodeId: asked.episode_id ?? randomUUID(),
    scenario,
    seed,
    options,
    limits: { ...limits, max_steps: options.max_steps, max_output_bytes: options.max_output_bytes },
  };
}

/** A row fixes the task and the seed. Its levers give way to those of the request. */
function rowFor(
  { task, split: name, index, seed }: ResetOptions,
  given: ResetOptions,
  splits: readonly Split[],
): ResetOptions {
  if (task !== undefined) return {};
  if (name === undefined && index !== undefined) throw invalid("index", "needs a split");
  if (name === undefined) return {};
  const split = splitNamed(splits, name);
  return { ...split.row(index ?? (seed ?? randomInt(split.size)) % split.size), ...Levers.parse(given) };
}

function refuseUnsupported(asked: ResetOptions, { info, refusal }: Scenario): void {
  if (refusal) throw invalid("task", refusal);
  for (const lever of Lever.options) {
    if (asked[lever] !== undefined && !info.levers.includes(lever))
      throw invalid(lever, `${info.id} does not support this option`);
  }
}

/** A reset has no reward to give, so its steps must leave the episode under way. */
function refuseUnplayable(replay: readonly string[], { max_steps, stages = [] }: EpisodeOptions, limits: Limits): void {
  if (replay.length >= max_steps)
    throw invalid("replay", `has ${replay.length} commands, and would use up all ${max_steps} steps`);
  if (replay.filter(isSubmit).length > (stages.length > 1 ? 1 : 0))
    throw invalid("replay", "has a submit that would end the episode");
  for (const command of replay) refuseUnrunnable("replay", command, limits);
}

export function refuseUnrunnable(field: string, command: string, { max_command_bytes: most }: Limits): void {
  const bytes = Buffer.byteLength(command);
  if (bytes > most) throw invalid(field, `is ${bytes} bytes long, and the limit is ${most}`);
}

/** Unless asked otherwise, the last stage that the scenario has. */
function stagesOf({ stages }: ResetOptions, { info }: Scenario): Stage[] {
  if (stages === undefined) return info.stages.slice(-1);
  if (stages.join() !== Stage.options.filter((stage) => stages.includes(stage)).join())
    throw invalid("stages", "each may be named once, and diagnosis comes before mitigation");
  if (!stages.every((stage) => info.stages.includes(stage)))
    throw invalid("stages", `${info.id} supports only ${JSON.stringify(info.stages)}`);
  return stages;
}
