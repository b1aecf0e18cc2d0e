// The catalogue, Watch and Review show what is so, in a browser.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { oracleAgent } from "../../src/inference/baselines.ts";
import { MOST_COMMAND_CHARACTERS } from "../../src/server/console/limits.ts";
import { drawSurprise } from "../../src/server/console/surprise.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { follow, press, pressAndConfirm, Typist, useBrowser, verdictOn } from "../support/browser.ts";
import { runCli } from "../support/cli.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { Http, INCIDENT, REPAIR, useGym } from "../support/server.ts";

const serve = useGym();
const openPage = useBrowser();

const TRAJECTORY = readFileSync("tests/eval/format-1/episodes/00000-orphan-lock-s0/trajectory.json", "utf8");

const upload = (page: Page, name: string, content: string | Buffer): Promise<void> =>
  page.locator("input[type=file]").setInputFiles({ name, mimeType: "application/json", buffer: Buffer.from(content) });

test("the catalogue is searched by software, difficulty and kind, explains its suites, and lists no false alarm", async () => {
  const page = await openPage();
  await page.goto((await serve()).url);
  const found = async (text: string): Promise<string[]> => {
    await page.getByRole("searchbox").fill(text);
    return page.locator(".task code").allInnerTexts();
  };
  expect(await found("nginx")).toContain("waf-regex");
  expect(await found("postgres")).toEqual(expect.arrayContaining(["pg-lock", "site-2"]));
  expect(await found("postgres")).not.toContain("waf-regex");
  expect(await found("easy")).toContain("site-1");
  expect(await found("pair")).toContain("env-shadow+ssh-strictmodes");
  expect((await found("")).join()).not.toContain("false-alarm");
  const suite = page.getByRole("combobox", { name: "Suite" });
  for (let index = 1; index < (await suite.locator("option").count()); index++) {
    await suite.selectOption({ index });
    expect(await page.locator(".filters + p").innerText()).not.toContain("of this server's own");
  }
});

test("a surprise reaches the browser only with its verdict, by any route", async () => {
  const [server, page] = [await serve(), await openPage()];
  const received: string[] = [];
  page.on("websocket", (socket) =>
    socket.on("framereceived", ({ payload }) => typeof payload === "string" && received.push(payload)),
  );
  await page.goto(server.url);
  await pressAndConfirm(page, "Surprise me", "Start the machine");
  await page.getByRole("status").getByText("Connected").waitFor();
  const id = await page.evaluate("sessionStorage.getItem('rootgym-session /')");
  const asked = ["/web/watch?episode=1", `/web/seat?session_id=${id}`, "/metrics"].map(async (path) =>
    (await fetch(server.url + path)).text(),
  );
  const before = [
    ...received,
    ...(await Promise.all(asked)),
    page.url(),
    await page.locator(".desk").innerHTML(),
  ].join();
  expect(before).toContain('"phase":"playing"');

  await pressAndConfirm(page, "Nothing was wrong");
  await verdictOn(page);
  const task = new URLSearchParams(page.url().split("?")[1]).get("task") ?? "";
  expect(await page.getByText("This ticket was a false alarm").count()).toBe(TASKS.get(task).isFalseAlarm ? 1 : 0);
  for (const secret of [`"${task}"`, `>${TASKS.get(task).info.title}<`, "false-alarm", "debrief"])
    expect(before).not.toContain(secret);
});

test("a surprise is a false alarm at times, on any ticket that it can bring, and fits the server", () => {
  const scenarios = TASKS.all.map(({ info }) => ({ info, image: "", start: () => Promise.reject() }));
  const drawn = (slots: number, level?: number) =>
    new Set(Array.from({ length: 5000 }, () => drawSurprise(scenarios, slots, level)));
  const single = drawn(1);
  expect([...single].filter((id) => !id.endsWith(".false-alarm") && !single.has(`${id}.false-alarm`))).toEqual([]);
  expect([...drawn(3, 2)].sort()).toEqual(["site-2", "site-2.false-alarm"]);
  expect(() => drawSurprise(scenarios, 2, 2)).toThrow(/no task of that kind/);
});

test("Watch marks a replay that differs, leaves it out of the mean, and forgets an earlier run of the server", async () => {
  const [server, page] = [await serve(), await openPage()];
  await page.goto(`${server.url}/web#/watch`);
  await page.getByText("No episode is under way").waitFor();
  const agent = new Http(server);
  await agent.reset();
  // Only the episode itself is on the boot that it names.
  const boot = (await agent.stdout("cat /proc/sys/kernel/random/uuid | tee /tmp/id")).trim();
  await agent.step(`grep -q ${boot} /tmp/id && { ${REPAIR.join("; ")}; }`);
  await agent.step("submit");
  await page.getByRole("link", { name: /solved 1\.00/ }).click();
  await press(page, "Replay with diffs");
  await page.getByText("The replay got another verdict").waitFor();
  expect(await page.getByRole("article").innerText()).toMatch(/scored 1\.00[\s\S]*from the replay\s+0\.00/);
  await press(page, "Close");
  await page.getByRole("link", { name: /replay.*unsolved/ }).waitFor();
  await page.getByText("1 of 1 solved").waitFor();

  await page.getByRole("link", { name: "Connect" }).click();
  await server.close();
  const { url } = await serve({ port: Number(new URL(server.url).port) });
  // Under the same name, fetch would use the connections that it kept to the last server.
  const next = new Http({ url: url.replace("127.0.0.1", "localhost") });
  await next.request("/web/watch");
  await next.reset({ task: "env-shadow" });
  await next.step(`: ${"x".repeat(MOST_COMMAND_CHARACTERS)}`);
  await next.step("submit");
  await page.goBack();
  await page.getByText("no longer remembers that episode").waitFor();
  expect(await page.locator(".episodes a").allInnerTexts()).toEqual([
    expect.stringMatching(/^env-shadow.*unsolved 0\.00$/s),
  ]);
  await page.getByRole("link", { name: "env-shadow" }).click();
  await page.getByText("the command of step 1 was too long to keep").waitFor();
});

test("Review says what is wrong with a file, keeps one through a reload, and adds no submit to an episode", async () => {
  const page = await openPage();
  await page.goto(`${(await serve()).url}/web#/review`);
  const trajectory = JSON.parse(TRAJECTORY);
  for (const [content, complaint] of [
    [readFileSync("docs/console.webp"), "it is no trajectory, nor JSON"],
    ["", "it is empty"],
    [TRAJECTORY.slice(0, 500), "cut off or damaged"],
    [JSON.stringify({ ...trajectory, schema_version: "ATIF-v1.2" }), 'its version is "ATIF-v1.2"'],
    [JSON.stringify({ ...trajectory, extra: undefined }), "not written by rootgym"],
  ] as const) {
    await upload(page, "file", content);
    await page.getByRole("alert").getByText(complaint).waitFor();
  }

  const error = { source: "model", code: "FAILED", message: "The endpoint is down.", fatal: false };
  Object.assign(trajectory.extra.result, { status: "errored", score: null, solved: null, error });
  trajectory.steps.pop();
  await upload(page, "trajectory.json", JSON.stringify(trajectory));
  await page.getByRole("listbox").waitFor();
  await page.reload();
  await page.getByRole("listbox").waitFor();
  const steps = await page.getByRole("listbox").locator("code").allInnerTexts();
  await press(page, "Replay to see the files");
  await page.getByRole("button", { name: "Replay again" }).waitFor();
  expect(await page.getByRole("listbox").locator("code").allInnerTexts()).toEqual(steps);
  expect(await page.getByRole("article").innerText()).toMatch(/no score: The endpoint is down[\s\S]*from the replay/);
  expect(await page.getByRole("region", { name: "Verdict" }).count()).toBe(0);
});

test("on a phone, a report's verdict has the width of its page", async () => {
  const path = join(scratchDirectory(), "report.html");
  await runCli(`report tests/eval/format-1 --out ${path}`, ".");
  const page = await openPage({ viewport: { width: 390, height: 760 } });
  await page.goto(pathToFileURL(path).href);
  await page.locator("#episodes td a").first().click();
  expect((await page.locator(".verdict .prose").first().boundingBox())?.width).toBeGreaterThan(300);
});

test("closing the reference solution goes back to the verdict", async () => {
  const page = await openPage();
  await follow(page, await serve({ oracle: oracleAgent(TASKS) }), INCIDENT);
  await new Typist(page).ready();
  await pressAndConfirm(page, "Submit");
  await press(page, "Watch the reference solution");
  await press(page, "Close");
  expect(await verdictOn(page)).toMatch(/^0\.00/);
  await page.getByRole("button", { name: "Try again" }).waitFor();
});
