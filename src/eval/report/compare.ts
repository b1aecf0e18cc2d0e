import { differences } from "../differences.ts";
import type { StoredRun } from "../folder.ts";
import { type Graded, isGraded, type Settings } from "../format.ts";
import { some } from "../plan.ts";
import { costOfDeception, isDeceived } from "./figures.ts";
import { type Paired, pairUp } from "./pairs.ts";

/** What a reset means by leaving these out. */
const USUAL: Settings = { deception: "off", ticket_detail: "specific", noise: false, stages: ["mitigation"] };

/** What runs are compared for, or what makes no difference to an agent. */
const FREE_TO_DIFFER = ["model", "endpoint", "reward_mode"];

export interface Comparison {
  /** Null if they have no graded incident in common, or score on different scales. */
  readonly paired: Paired | null;
  /** If the same agent met honest tools in one run and lying ones in the other. */
  readonly cost_of_deception: Paired | null;
  /** Each way in which they differ, other than in who played. */
  readonly mismatches: string[];
}

export function compareRuns(one: StoredRun, other: StoredRun): Comparison {
  const [first = [], second = []] = [one, other].map(({ results }) => results.filter(isGraded));
  const [a, b] = [one.run.config, other.run.config];
  const settings = settingMismatches(one, other);
  const mismatches = [
    ...settings.map(({ name, one, other }) => `${name} is ${one} against ${other}`),
    ...taskMismatches(one, other),
  ];
  if (a.options.score_scale !== b.options.score_scale) return { paired: null, cost_of_deception: null, mismatches };

  // Where a run has each incident twice over, like is paired with like.
  const hasTwins = [a, b].some(({ selection }) => selection.deception === "both");
  const paired = pairUp(first, second, (result: Graded) => hasTwins && isDeceived(result));
  const isSameAgent = a.agent === b.agent && differences(a.agent_config, b.agent_config).length === 0;
  const onlyLiesDiffer = isSameAgent && !hasTwins && settings.map(({ name }) => name).join() === "deception";
  return { paired, cost_of_deception: onlyLiesDiffer ? costOfDeception([...first, ...second]) : null, mismatches };
}

function settingMismatches(one: StoredRun, other: StoredRun) {
  const [a, b] = [one.run.config, other.run.config];
  const conditions = ({ run: { config, sittings } }: StoredRun) => {
    const { selection, options, command_timeout_s, prompt_version, image, agent_config } = config;
    const usual = Object.entries(USUAL).map(([name, value]) => [name, selection[name] ?? options[name] ?? value]);
    // Emulation makes commands time out sooner. Of a server's sandbox nothing is known.
    const sandbox = sittings.some(({ gym }) => gym === "vm") ? "vm" : "native or remote";
    // Sampling is compared only between agents of one kind.
    const sampling = a.agent === b.agent ? agent_config : {};
    return { ...sampling, ...options, ...Object.fromEntries(usual), command_timeout_s, prompt_version, image, sandbox };
  };
  return differences(conditions(one), conditions(other)).filter(({ name }) => !FREE_TO_DIFFER.includes(name));
}

function taskMismatches(one: StoredRun, other: StoredRun): string[] {
  const theirs = new Map(Object.entries(other.run.config.task_versions));
  const changed = Object.entries(one.run.config.task_versions)
    .filter(([task, version]) => (theirs.get(task) ?? version) !== version)
    .map(([task]) => task);
  const [mine, yours] = [incidentsIn(one), incidentsIn(other)];
  const shared = [...mine].filter((incident) => yours.has(incident)).length;
  return [
    ...(changed.length > 0 ? [`the version of ${some(changed)} differs, so those are not paired`] : []),
    ...(shared < Math.max(mine.size, yours.size)
      ? [`of their ${mine.size} and ${yours.size} incidents they share ${shared}`]
      : []),
  ];
}

const incidentsIn = ({ run }: StoredRun) => new Set(run.episodes.map(({ task, seed }) => `${task} ${seed}`));
