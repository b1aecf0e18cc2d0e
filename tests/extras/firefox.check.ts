// The console's main path in Debian's Firefox, with real clicks and keys.
import { expect, test } from "vitest";
import { oracleAgent } from "../../src/inference/baselines.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { nth } from "../../src/tasks/random.ts";
import { rightAnswerTo } from "../support/answers.ts";
import { asOneLine } from "../support/browser.ts";
import { INCIDENT, useGym } from "../support/server.ts";
import { Firefox } from "./firefox.ts";

const serve = useGym();
const ROWS = ".xterm-rows > div";

test("a visitor solves the first incident on two terminals, across a reload, and sees its causes", async () => {
  const firefox = await Firefox.launch();
  await firefox.open((await serve({ maxEpisodes: 3 })).url);
  await firefox.click("button", "Take your first incident");
  await firefox.sees(ROWS, "root@");
  const seed = new URLSearchParams(await firefox.read("location.hash")).get("seed");
  const { map, chain = [], solutions } = TASKS.get("site-2").incident(Number(seed));
  await firefox.type("kept=$((6 * 7)); echo set$((1 + 1))\n");
  await firefox.sees(ROWS, "set2");
  await firefox.reload();
  await firefox.sees('.screen[aria-busy="false"]', "set2");
  await firefox.click(".glass");
  await firefox.type("echo kept $kept\n");
  await firefox.sees(ROWS, "kept 42");
  for (const [at, command] of solutions[0].commands.entries()) {
    await firefox.type(`${asOneLine(command)} </dev/null; echo ended-$((${at}))\n`);
    await firefox.sees(ROWS, `ended-${at}`);
  }

  const other = nth(map?.hosts ?? [], 1).name;
  await firefox.click("button", "Map");
  await firefox.click(`button[aria-label="Open a terminal on ${other}"]`);
  await firefox.sees(ROWS, `root@${other}:`);
  await firefox.type("submit\n");
  await firefox.sees(".verdict .score", "1.00");
  await firefox.sees(".chain", nth(chain, 0).why);
  expect(firefox.errors).toEqual([]);
});

test("a diagnosis goes through the form, and Review and Watch show what followed", async () => {
  const firefox = await Firefox.launch();
  const { url } = await serve({ oracle: oracleAgent(TASKS) });
  await firefox.open(`${url}/web#/play?task=${INCIDENT.task}&seed=${INCIDENT.seed}&stages=diagnosis`);
  await firefox.click("button", "Start the machine");
  await firefox.sees(ROWS, "root@");
  const { causes, evidence } = rightAnswerTo(INCIDENT);
  for (const [at, { component, kind, where }] of causes.entries()) {
    if (at > 0) await firefox.click("button", "Add a cause");
    await firefox.click(`fieldset:nth-child(${at + 1}) input`);
    await firefox.type([component, kind, where].join("\uE004"));
  }
  await firefox.click(".answer textarea");
  await firefox.type(evidence.join("\n"));
  await firefox.click("button", "Submit the diagnosis");
  await firefox.click("dialog button", "Hand it in");
  await firefox.sees(".verdict .score", "1.00");

  await firefox.click("button", "Watch the reference solution");
  await firefox.sees(".review .verdict", "Solved");
  await firefox.click("nav a", "Watch");
  await firefox.sees(".tiles", "1 of 1 solved");
  expect(firefox.errors).toEqual([]);
});
