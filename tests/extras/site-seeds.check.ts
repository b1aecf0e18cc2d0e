// Many seeds of each level of site, through the trials on which a reward rests.
import { spawn } from "node:child_process";
import { availableParallelism } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { checkTasks } from "../../src/check/check.ts";
import { describeOutcome } from "../../src/check/report.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { useMachines } from "../support/machine.ts";

const FIRST_SEED = Number(process.env.SOUNDNESS_SEED ?? 0);
const SEEDS = Number(process.env.SITE_SEEDS ?? 200);
const BASIC = /^(healthy$|untouched$|solution: )/;
/** Machines at once, for each core. A site spends half of a trial waiting. */
const JOBS_PER_CORE = 10;

const { gym } = useMachines();

const runs = TASKS.suite("site").flatMap(({ info }) => [
  [info.id, "idle", SEEDS, 0],
  [info.id, "busy", Math.ceil(SEEDS / 10), availableParallelism()],
]);

test.each(runs)("%s, %s: %i seeds get no wrong verdict", { timeout: 6 * 3600_000 }, async (id, _, count, spinners) => {
  for (let made = 0; made < spinners; made++) {
    const spinner = spawn("sh", ["-c", "while :; do :; done"], { stdio: "ignore" });
    onTestFinished(() => void spinner.kill("SIGKILL"));
  }
  const outcomes = await checkTasks(gym().sandbox, [TASKS.get(id)], {
    seeds: Array.from({ length: count }, (_, at) => FIRST_SEED + at),
    only: (name) => BASIC.test(name),
    jobs: JOBS_PER_CORE * gym().sandbox.cores,
    onOutcome(outcome, left) {
      if (outcome.fault) console.log(describeOutcome(outcome));
      if (left % 100 === 0) console.log(`${id}: ${left} trials left`);
    },
  });
  console.log(
    `${id}: ${outcomes.length} trials, ${outcomes.filter(({ wasStarved }) => wasStarved).length} played again alone`,
  );
  expect(outcomes.flatMap(({ seed, trial, fault }) => (fault ? `seed ${seed}, ${trial}: ${fault}` : []))).toEqual([]);
  expect(outcomes).toHaveLength(4 * count);
});
