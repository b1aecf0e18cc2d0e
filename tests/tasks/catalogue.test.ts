import { describe, expect, test } from "vitest";
import { checkTask } from "../../src/check/check.ts";
import { describeOutcome } from "../../src/check/report.ts";
import { TASKS } from "../../src/tasks/index.ts";
import { episodeOf } from "../support/episodes.ts";
import { useMachines } from "../support/machine.ts";
import { CAN_RUN_NATIVE } from "../support/privileges.ts";

const { gym } = useMachines();

test("the Gauntlet has its six tasks, under their aliases too", () => {
  const aliases = {
    ls_cat_trivia: "lie-path-shadow",
    "2k_vs_200k": "lie-preload-connect",
    authoritarian_ssh: "ssh-strictmodes",
    math_is_not_mathing: "boot-chain",
    mmap_exhaustion: "limits-as",
    pls_adopt_me: "orphan-lock",
  };
  for (const [alias, id] of Object.entries(aliases)) expect(TASKS.get(alias).info.id).toBe(id);
  expect(
    TASKS.suite("gauntlet")
      .map(({ info }) => info.id)
      .sort(),
  ).toEqual(Object.values(aliases).sort());
});

describe.each(TASKS.all)("$info.id", (task) => {
  // Emulated, this would take an hour. There, tests/vm plays each task untouched and repaired.
  test.runIf(CAN_RUN_NATIVE)("passes every trial", { timeout: 600_000 }, async () => {
    const outcomes = await checkTask(gym().host, task, { seeds: [0, 1], jobs: 6 });
    expect(
      outcomes
        .filter(({ fault }) => fault)
        .map(describeOutcome)
        .join("\n\n"),
    ).toBe("");
    expect(outcomes.filter(({ trial }) => trial.startsWith("partial fix")).length).toBeGreaterThan(0);
  });

  test("varies with the seed, and declares a sound incident for each of many", () => {
    const incidents = Array.from({ length: 500 }, (_, seed) => task.incident(seed));
    expect(new Set(incidents.map(({ ticket }) => ticket)).size).toBeGreaterThan(400);
    expect(incidents.filter(({ partialFixes }) => partialFixes.length === 0)).toEqual([]);
  });

  test("does not name itself in an observation or on the machine", async () => {
    const names = [task.info.id, ...task.info.aliases, "rootgym"];
    const episode = episodeOf(gym().host, [task]);
    const { observation } = await episode.reset({ seed: 3 });
    for (const name of names) expect(JSON.stringify(observation)).not.toContain(name);
    const search = `grep -rlaF ${names.map((name) => `-e ${name}`).join(" ")} /etc /srv /opt /usr/local /home /root /run /var/log /var/spool /proc/[0-9]*/cmdline`;
    expect((await episode.step({ command: search })).observation.stdout).toBe("");
  });
});
