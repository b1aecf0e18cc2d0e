// The console's other views and states, in a real browser. TEST_SANDBOX=vm plays them on that host.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import type { Page } from "playwright-core";
import { describe, expect, onTestFinished, test } from "vitest";
import { oracleAgent } from "../../src/inference/baselines.ts";
import { recordWorld } from "../../src/recorded/record.ts";
import { tasksOf } from "../../src/recorded/worlds.ts";
import { Token } from "../../src/server/access/token.ts";
import { visitorQuota } from "../../src/server/limits.ts";
import { startServer } from "../../src/server/server.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { nth } from "../../src/tasks/random.ts";
import { proxyAt, Typist, useBrowser } from "../support/browser.ts";
import { openGym } from "../support/gym.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { Http, INCIDENT, useGym } from "../support/server.ts";

const MARKUP = '<img src=x onerror="document.title=1">';
const SECRET = randomUUID();
const IDLE_S = 20;
const serve = useGym();
const openPage = useBrowser();

const press = (page: Page, name: string) => page.getByRole("button", { name }).click();

/** Follows a link to INCIDENT, and starts it by keyboard. */
async function follow(page: Page, url: string): Promise<Typist> {
  await page.goto(`${url}/web#/play?task=${INCIDENT.task}&seed=${INCIDENT.seed}&noise=true`);
  await page.getByRole("button", { name: "Start the machine" }).press("Enter");
  return new Typist(page);
}

test("the terminal has colours, resizes, and runs nano and top; Ctrl-C stops a flood", async () => {
  const page = await openPage();
  const typist = await follow(page, (await serve()).url);
  await typist.ready();
  await typist.run(`printf '\\e[31m%s\\e[m\\n' red '${MARKUP}'`);
  expect(await page.locator(".xterm-fg-1").allInnerTexts()).toContain(MARKUP);

  await page.setViewportSize({ width: 1000, height: 500 });
  await expect.poll(() => page.locator(".xterm-rows > div").count()).toBeLessThan(25);
  const rows = await page.locator(".xterm-rows > div").count();
  await typist.run(`until stty -F /dev/tty size | grep '^${rows} '; do sleep 0.1; done`);

  await typist.enter("nano /tmp/note");
  await typist.sees("GNU nano");
  await page.keyboard.type("written in nano");
  await typist.sees("written in nano");
  await page.reload();
  await typist.sees("written in nano");
  await page.getByRole("status").getByText("Connected").waitFor();
  await page.locator('.screen[aria-busy="false"]').waitFor();
  for (const key of ["Control+s", "Control+x"]) await page.keyboard.press(key);
  await typist.ready();
  await typist.run("tr a-z A-Z </tmp/note");
  await typist.sees("WRITTEN IN NANO");

  await typist.enter("top; clear; seq 1e12");
  await typist.sees("load average");
  await page.keyboard.press("q");
  await typist.sees(/^\d{6,}\s*$/);
  await page.keyboard.press("Control+c");
  await typist.sees(/root@\S+#/);
  await page.keyboard.press("Shift+Tab");
  expect(await page.locator(".xterm :focus").count()).toBe(0);
});

test("a page waits for a full server, comes back after a break, and yields to another tab", async () => {
  const server = await serve({ maxEpisodes: 1 });
  const [proxy, page, other] = [await proxyAt("/gym", server), await openPage(), new Http(server)];
  await other.reset();
  const typist = await follow(page, proxy.url);
  await page.getByText("No machine is free").waitFor();
  await other.post("/close");
  await typist.ready();
  await typist.run("kept=$((6 * 7))");

  const mend = proxy.cut();
  await page.getByText("The connection is lost").waitFor();
  mend();
  await typist.ready();
  await typist.run("echo kept $kept");
  await typist.sees("kept 42");

  const [twin] = await Promise.all([page.waitForEvent("popup"), page.evaluate("void window.open(location.href)")]);
  await new Typist(twin).sees("kept 42");
  await page.getByText("Open in another tab").waitFor();
  await server.close();
  await twin.getByText("The server is shutting down").waitFor();
});

describe("with a short idle limit", () => {
  const serveBriefly = useGym({ limits: { idle_timeout_s: IDLE_S } });

  test("an idle page is warned, keeps its machine on request, and says when that is gone", async () => {
    const server = await serveBriefly();
    const page = await openPage();
    await (await follow(page, server.url)).ready();
    await page.getByText(/will be discarded in [1-9] s/).waitFor();
    await press(page, "Keep it");
    await page.getByText(/will be discarded in [12]\d s/).waitFor();
    await page.getByText(`discarded after ${IDLE_S} s idle`).first().waitFor();
    expect(await page.getByRole("button", { name: "Keep it" }).isVisible()).toBe(false);
  });
});

test("a link and a snippet hold no token, and the snippet plays an episode", async () => {
  const server = await serve({ token: new Token(SECRET) });
  const page = await openPage();
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  const copied = async (name: string): Promise<string> => {
    await press(page, name);
    await page.getByText("Copied.").waitFor();
    return page.evaluate("navigator.clipboard.readText()");
  };
  await follow(page, `${server.url}/t/${SECRET}`);
  expect(await copied("Copy link")).toBe(
    `${server.url}/web#/play?task=${INCIDENT.task}&seed=${INCIDENT.seed}&noise=true`,
  );
  await page.getByRole("link", { name: "Connect" }).click();
  const snippet = await page.getByRole("region", { name: "curl" }).locator("pre").innerText();
  expect(await page.content()).not.toContain(SECRET);
  const { stdout } = await promisify(execFile)("sh", ["-c", snippet], {
    env: { PATH: process.env.PATH, ROOTGYM_TOKEN: SECRET },
  });
  expect(stdout).toContain('"end_reason":"submitted"');
});

test("Watch takes the token, shows an agent's markup as text, and hands its episode to Review", async () => {
  const server = await serve({ quota: visitorQuota(), token: new Token(SECRET) });
  const page = await openPage();
  await page.goto(`${server.url}/web#/watch`);
  for (const token of [randomUUID(), SECRET]) {
    await page.getByLabel("Token").fill(token);
    await press(page, "Unlock");
    await page.getByText(token === SECRET ? "No episode is under way" : "not accepted").waitFor();
  }
  const agent = new Http(server);
  await agent.reset();
  await agent.step(`echo '${MARKUP}' | tee '/root/${MARKUP}'`);
  await page.getByRole("link", { name: INCIDENT.task }).click();
  await page.getByRole("log").getByText(MARKUP, { exact: true }).waitFor();
  await press(page, "Replay with diffs");
  await page.getByText("Replay again").waitFor();
  expect(await page.locator(".change").first().innerText()).toMatch(/\/root\/<img.*new\s+1\s+\+\s+<img/s);
  expect(await page.locator("main img").count()).toBe(0);
});

test("Review opens a trajectory and says what is wrong with another file, and runs a solution", async () => {
  const page = await openPage();
  await page.goto(`${(await serve({ oracle: oracleAgent(TASKS) })).url}/web#/review`);
  const folder = "tests/eval/format-1/episodes/00000-orphan-lock-s0";
  await page.locator("input[type=file]").setInputFiles(`${folder}/result.json`);
  await page.getByText("result.json cannot be opened: it is no trajectory").waitFor();
  await page.locator("input[type=file]").setInputFiles(`${folder}/trajectory.json`);
  for (const key of ["ArrowDown", "j"]) await page.getByRole("listbox").press(key);
  expect(await page.getByRole("article").innerText()).toContain("sv status");
  await press(page, "Replay to see the files");
  await page.getByText("The replay got the same verdict").waitFor();

  await press(page, "Close");
  await press(page, "Run");
  await page.getByText("Solved", { exact: true }).waitFor();
  expect(await page.getByRole("article").innerText()).toMatch(/authorized_keys.*mode 0\d+ → 0600/);
});

test("the dashboard of a recorded incident has charts, logs and traces, and ends at the cut", async () => {
  const recorder = await openGym();
  onTestFinished(() => recorder.close());
  const recorded = tasksOf(await recordWorld(recorder.host, { seed: 5, hours: 5 }, scratchDirectory()));
  const gym = await openGym({ recorded });
  onTestFinished(() => gym.close());
  const server = await startServer({ gym, port: 0 });
  onTestFinished(() => server.close());
  const { info, cut } = nth(
    recorded.toSorted((one, other) => one.cut.cut_us - other.cut.cut_us),
    0,
  );

  const page = await openPage();
  await page.goto(`${server.url}/web#/review?records=${info.id}`);
  await page.getByRole("img", { name: "requests over time" }).locator(".series").first().waitFor({ state: "attached" });
  const newest = await page.locator(".tables td").first().innerText();
  const stampOf = (us: number): string => new Date(us / 1000).toISOString().slice(0, 19).replace("T", " ");
  expect([stampOf(cut.cut_us - 3600e6) < newest, newest <= stampOf(cut.cut_us)]).toEqual([true, true]);
  await page.getByRole("button", { name: "trace", exact: true }).first().click();
  await page
    .getByRole("dialog")
    .getByText(/^[\d.]+ ms$/)
    .first()
    .waitFor();

  const ask = (query: string) => new Http(server).request(`/web/desk?tool=search_logs&${query}`);
  const later = new Date(cut.cut_us / 1000 + 1).toISOString();
  expect((await ask(`task=${info.id}&since=${later}&until=2099-01-01T00:00Z`)).json).toMatchObject({ rows: [] });
  expect((await ask(`task=${INCIDENT.task}`)).status).toBe(422);
});
