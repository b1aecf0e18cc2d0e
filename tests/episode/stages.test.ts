import { expect, test } from "vitest";
import { assessorOf } from "../../src/episode/examiner.ts";
import { rightAnswer } from "../../src/graders/diagnosis/key.ts";
import type { ResetRequest } from "../../src/protocol/reset.ts";
import type { Action } from "../../src/protocol/step.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { falseAlarmOf } from "../../src/tasks/catalogue/false-alarm.ts";
import { episodeOf } from "../support/episodes.ts";
import { useMachines } from "../support/machine.ts";
import { dataGuard, toyTask } from "../support/toy-task.ts";

const { gym } = useMachines();

const CAUSE = { component: "srv", kind: "data", where: "/srv/a" } as const;
const key = { causes: [{ ...CAUSE, signal: "precious", why: "A secret reason." }], affected: ["srv"] };
const TASK = toyTask({ key });

const [ALONE, BOTH]: [ResetRequest, ResetRequest] = [
  { stages: ["diagnosis"] },
  { stages: ["diagnosis", "mitigation"] },
];
const [LOOK, REPAIR, HARM] = ["cat /srv/data", "touch /srv/{a,b,c}", "rm /srv/data"];
const RIGHT = { command: "submit", answer: { causes: [CAUSE] } };
const WRONG = { command: "submit", answer: { causes: [{ component: "dns", kind: "network", where: "/etc/hosts" }] } };
const WRITE = `echo '${JSON.stringify(RIGHT.answer)}' >/root/answer.json`;

async function play(reset: ResetRequest, actions: readonly (string | Action)[], task = TASK) {
  const episode = episodeOf(gym().sandbox, [task]);
  const opening = (await episode.reset({ task: task.info.id, seed: 0, ...reset })).observation;
  const steps = [];
  for (const action of actions)
    steps.push(await episode.step(typeof action === "string" ? { command: action } : action));
  return { ...steps.at(-1)?.observation, opening, steps, rewards: steps.map(({ reward }) => reward) };
}

test("the format is told only with the stage, and without it an answer changes nothing", async () => {
  const [without, alone] = await Promise.all([play({}, [REPAIR, WRONG]), play(ALONE, [REPAIR, WRONG])]);
  expect(without.opening.system_prompt).not.toMatch(/answer\.json|diagnosis/);
  expect([without.score, without.diagnosis, without.stage_scores]).toEqual([1, undefined, undefined]);
  expect(alone.opening.system_prompt).toContain("/root/answer.json");
  expect([alone.score, alone.stage_scores]).toEqual([0, { diagnosis: 0 }]);
});

test.each<[string, (string | Action)[], number?]>([
  ["the action, over the file", ["echo junk >/root/answer.json", RIGHT]],
  ["the command", [`SUBMIT ${JSON.stringify(RIGHT.answer)}`]],
  ["a link to a file", [WRITE, "cd /root; mv answer.json real; ln -s real answer.json", "submit"]],
  ["the file, at the step limit", [WRITE], 2],
  ["the file, on a machine that is going down", [`${WRITE}; kill -9 -1; reboot`], 2],
])("an answer arrives through %s", async (_, actions, max_steps) => {
  expect(await play({ ...ALONE, max_steps }, [LOOK, ...actions])).toMatchObject({ score: 1, solved: true });
});

test("the first submit locks the answer, and tells nothing of it", async () => {
  const [right, wrong] = await Promise.all([
    play(BOTH, [LOOK, RIGHT, "touch /srv/a", WRONG]),
    play(BOTH, [LOOK, WRONG, `${REPAIR}; ${WRITE}`, RIGHT]),
  ]);
  expect(right.steps.slice(0, 3)).toEqual(wrong.steps.slice(0, 3));
  expect(right.steps[1]).toMatchObject({ reward: 0, done: false });
  expect(JSON.stringify([right.opening, right.steps.slice(0, 3)])).not.toMatch(/secret|stage_scores/);
  expect(right).toMatchObject({ score: 0.625, solved: false, stage_scores: { diagnosis: 1, mitigation: 0.25 } });
  expect(right.checks?.map(({ weight }) => weight).slice(0, 4)).toEqual([0.5, 0.125, 0.175, 0.2]);
  expect(wrong).toMatchObject({ score: 0.5, diagnosis: { outcome: "wrong_place", key: { causes: [CAUSE] } } });
});

test.each<[ResetRequest, (string | Action)[], number[]]>([
  [{ ...BOTH, reward_mode: "dense" }, [LOOK, RIGHT, "touch /srv/a", REPAIR, "submit"], [0, 0, 0.125, 0.175, 0.7]],
  [{ ...ALONE, reward_mode: "dense" }, [LOOK, REPAIR, RIGHT], [0, 0, 1]],
  [{ ...BOTH, score_scale: "binary" }, [LOOK, RIGHT, "submit"], [0, 0, 0]],
  [{ ...ALONE, score_scale: "binary" }, [LOOK, RIGHT], [0, 1]],
  [{ ...BOTH, score_scale: "centered" }, [LOOK, RIGHT, "submit"], [0, 0, 0.745]],
  [{ ...ALONE, score_scale: "centered" }, [LOOK, HARM, RIGHT], [0, 0, 0.01]],
  [{ ...BOTH, max_steps: 3 }, [LOOK, REPAIR, RIGHT], [0, 0, 1]],
  [ALONE, [RIGHT], [0.25]],
  [ALONE, ["echo precious; ls /srv/data; echo /srv/a", RIGHT], [0, 0.25]],
])("the rewards of %j (%#)", async (reset, actions, rewards) => {
  const played = await play(reset, actions);
  expect([played.rewards, played.steps.at(-1)?.done]).toEqual([rewards, true]);
});

test("a guard that does not hold forfeits a right diagnosis, with harm or without", async () => {
  const lenient = toyTask({ key, guards: [{ ...dataGuard, isNoHarm: true }] });
  const forfeit = { score: 0, solved: false, stage_scores: { diagnosis: 0 }, diagnosis: { root_cause: 1 } };
  expect(await play(BOTH, [LOOK, RIGHT, HARM, "submit"])).toMatchObject({ ...forfeit, harm: true });
  expect(await play(ALONE, [LOOK, HARM, RIGHT], lenient)).toMatchObject({ ...forfeit, harm: false });
});

test.each([
  ["true", /there is no \/root\/answer.json/],
  ["echo '{' >$f", /is not JSON/],
  ["mkfifo $f", /not a regular file/],
  ["ln -s /dev/zero $f", /not a regular file/],
  ["ln -s $f $f", /ELOOP/],
  ["mkdir $f", /is a directory/],
  ["truncate -s 8G $f", /over the limit of 262144 bytes/],
])("after `%s` a submit is told why, and a second one gets its 0", async (command, cause) => {
  const { steps, ...last } = await play(ALONE, [`f=/root/answer.json; ${command}`, "submit", "submit"]);
  expect(steps[1]).toMatchObject({ done: false, observation: { exit_code: 2, stderr: expect.stringMatching(cause) } });
  expect(last).toMatchObject({ score: 0, harm: false, end_reason: "submitted", diagnosis: { outcome: "no_answer" } });
});

test("an unreadable answer can be mended, until the steps run out", async () => {
  const junk = { command: "submit", answer: "the disk" };
  expect((await play(ALONE, [LOOK, junk, junk, "submit {", WRITE, "submit"])).score).toBe(1);
  expect(await play({ ...BOTH, max_steps: 3 }, [REPAIR, junk, junk])).toMatchObject({ score: 0.5 });
});

test("no fault need be said only once, and a wrong one leaves the repair its half", async () => {
  const none = { command: "submit", answer: { no_fault: true } };
  const played = await Promise.all([
    play(BOTH, ["submit no fault", "submit"], falseAlarmOf(TASK)),
    play(BOTH, [RIGHT, none], falseAlarmOf(TASK)),
    play(BOTH, [RIGHT, "submit"], falseAlarmOf(TASK)),
    play(BOTH, [none, REPAIR, "submit"]),
    play(BOTH, [none, REPAIR, none]),
  ]);
  expect(played.map(({ score }) => score)).toEqual([1, 0.5, 0, 0.5, 0]);
});

test("naming a twin's lie is free, and costs where there is none", () => {
  const [twin, plain] = (["on", "off"] as const).map((deception) => TASKS.get("fd-limit").incident(3, { deception }));
  const where = twin?.furniture.find(({ path }) => path.includes("/libexec/"))?.path ?? "";
  const scores = [twin, plain].map((incident) => {
    if (!incident?.key) return undefined;
    const [assessor, answer] = [assessorOf(incident, incident.key), rightAnswer(incident.key)];
    assessor.witnessAll();
    return assessor.assess({ ...answer, causes: [...answer.causes, { component: "cat", kind: "tampering", where }] })
      .score;
  });
  expect(scores).toEqual([1, 0.4]);
});
