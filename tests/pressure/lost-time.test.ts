// A check may use up its evidence. Time lost during one must not turn a broken machine's 0 into an error.
import { afterAll, expect, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import type { Task } from "../../src/tasks/incident/task.ts";
import { episodeOf, playOut } from "../support/episodes.ts";
import { useMachines } from "../support/machine.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";

const STALL_MS = 30_000;
const SEED = Number(process.env.SOUNDNESS_SEED ?? 1);
const { gym } = useMachines();

// A jump of the clock is all that a server knows of having been stopped.
let stalledMs = 0;
const realNow = performance.now.bind(performance);
performance.now = () => realNow() + stalledMs;
afterAll(() => {
  performance.now = realNow;
});

/** The server stalls during each check's first try. */
const stalling = (task: Task): Task => ({
  ...task,
  incident(...args) {
    const incident = task.incident(...args);
    const checks = incident.checks.map((check) => {
      const tried = new Set<string>();
      const stall = (moment: string) => {
        if (!tried.has(moment)) stalledMs += STALL_MS;
        tried.add(moment);
      };
      return { ...check, test: (look) => check.test(look).finally(() => stall(look.moment)) };
    });
    return { ...incident, checks };
  },
});

test.runIf(CAN_RUN_NATIVE).each(TASKS.suite("full").map((task) => [task.info.id, task] as const))(
  "%s, untouched, scores 0 though the server stalls in every check",
  async (id, task) => {
    const stalledBeforeMs = stalledMs;
    const verdict = await playOut(episodeOf(gym().sandbox, [stalling(task)]), [], { task: id, seed: SEED });
    expect(verdict).toMatchObject({ score: 0, harm: false });
    expect(stalledMs).toBeGreaterThan(stalledBeforeMs);
  },
);
