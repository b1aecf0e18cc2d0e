// Diagnoses and recorded incidents, in a browser.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { afterAll, describe, expect, test } from "vitest";
import { rightAnswer } from "../../src/recorded/answer.ts";
import { FaultKind, openDatabase, openWorld } from "../../src/recorded/world.ts";
import { tasksOf } from "../../src/recorded/worlds.ts";
import { nth } from "../../src/tasks/random.ts";
import { quote, rightAnswerTo } from "../support/answers.ts";
import { follow, press, pressAndConfirm, useBrowser, verdictOn } from "../support/browser.ts";
import { useGym } from "../support/server.ts";
import { EVENTUALLY } from "./pages.ts";

const folder = mkdtempSync(join(tmpdir(), "gym-console-"));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

/** The least world, with enough metrics to zoom into. */
function smallWorld() {
  const path = join(folder, "world.db");
  const db = openDatabase(path, false);
  db.exec(readFileSync("tests/recorded/format-1.sql", "utf8"));
  db.exec(`INSERT INTO metrics VALUES ('requests', 'cart', '/add', 1743465660000000, 1, 1, 1);
    INSERT INTO series VALUES ('requests', 'cart', '/add', 1743465660000000);
    UPDATE logs SET at_us = 1743466000000000, trace_id = (SELECT trace_id FROM spans);
    INSERT INTO files SELECT hash, 'services/inventory/' || hash || '-' || name || '.py', at_us, '' FROM commits,
      (SELECT 'one' AS name UNION SELECT 'two' UNION SELECT 'three') WHERE hash LIKE '8c810651%';
    UPDATE spans SET attributes = json_set(attributes, '$."app.customer"', 'c1000', '$."app.items"', 3)`);
  db.close();
  return tasksOf(openWorld(path));
}

const recorded = smallWorld();
const { info, cut } = nth(recorded, 0);
const serve = useGym({ recorded });
const openPage = useBrowser();
const SOLVED = /^1\.00\s+Solved/;

describe("a diagnosis", () => {
  const incident = { task: "fd-limit", seed: 3 };
  const answer = rightAnswerTo(incident);

  test("is handed in through the terminal", async () => {
    const page = await openPage();
    const typist = await follow(page, await serve(), { ...incident, stages: "diagnosis" });
    await typist.ready();
    await typist.enter(`submit ${quote(JSON.stringify(answer))}`);
    expect(await verdictOn(page)).toMatch(SOLVED);
  });

  test("is handed in through the form, which a reload keeps, and a failed check then says what it wanted", async () => {
    const page = await openPage();
    await follow(page, await serve(), { ...incident, stages: "diagnosis,mitigation" });
    for (const [at, { component, kind, where }] of answer.causes.entries()) {
      if (at > 0) await press(page, "Add a cause");
      await page.getByLabel("Component").nth(at).fill(component);
      await page.getByLabel("Kind").nth(at).selectOption(kind);
      await page
        .getByLabel(/^Where/)
        .nth(at)
        .fill(where);
    }
    await page.getByLabel("Evidence").fill(answer.evidence.join("\n"));
    await page.reload();
    await pressAndConfirm(page, "Submit the diagnosis");
    await page.getByText("Your diagnosis is locked").waitFor();
    await pressAndConfirm(page, "Submit");
    expect(await verdictOn(page)).toMatch(/^0\.50[\s\S]*peak-held[\s\S]*Wanted: \d+ .* are connected at once/);
  });
});

describe("a recorded incident", () => {
  const answer = rightAnswer(cut);
  const play = async (page: Page) => follow(page, await serve(), { task: info.id });

  test("is answered through the terminal, and its verdict gives the right times", async () => {
    const page = await openPage();
    const typist = await play(page);
    await press(page, "Terminal");
    await typist.ready();
    await typist.enter(`submit ${quote(JSON.stringify(answer))}`);
    const verdict = await verdictOn(page);
    expect(verdict).toMatch(SOLVED);
    expect(verdict).toContain(`${nth(answer.causes, 0).start} to ${nth(answer.causes, 0).end}`);
  });

  test("is answered through the form beside its dashboard, after two slips", async () => {
    const page = await openPage();
    await play(page);
    await page.getByRole("img", { name: "requests over time" }).waitFor();
    const kinds = await page.getByLabel("Kind").locator("option").allInnerTexts();
    expect(kinds.flatMap((kind) => /^\w+(?=:)/.exec(kind) ?? []).sort()).toEqual(FaultKind.options.toSorted());
    for (const [at, { component, kind, start = "", end = "" }] of answer.causes.entries()) {
      if (at > 0) await press(page, "Add a cause");
      await page.getByLabel("Component").nth(at).fill(component);
      await page.getByLabel("Kind").nth(at).selectOption(kind);
      await page.getByLabel("Start, in UTC").nth(at).fill(start);
      await page.getByLabel("End, in UTC").nth(at).fill(end);
    }
    const start = page.getByLabel("Start, in UTC").first();
    const right = await start.inputValue();
    for (const slip of ["04-01 02:56", "soon"]) {
      await start.fill(slip);
      await pressAndConfirm(page, "Submit the diagnosis");
      await page.getByRole("alert").getByText(`"${slip}" has no date with a year`).waitFor();
    }
    await start.fill(right);
    await pressAndConfirm(page, "Submit the diagnosis");
    expect(await verdictOn(page)).toMatch(SOLVED);
  });

  test("has a dashboard with its ticket and files, which finds what its rows show and keeps its range", async () => {
    const page = await openPage();
    await page.route("**/web/desk?*list_metrics*", (route) => route.abort(), { times: 1 });
    await page.goto(`${(await serve()).url}/web#/review?records=${info.id}`);
    await press(page, "Try again");
    await page.getByRole("region", { name: "Ticket" }).getByText("Customers had trouble").waitFor();

    const rows = page.locator('.tables [aria-busy="false"] tr');
    const finds = async (tab: string, text: string, count = 1): Promise<void> => {
      await press(page, tab);
      const asked = (url: URL) => url.pathname.endsWith("/desk") && (url.searchParams.get("shows") ?? "") === text;
      await Promise.all([
        page.waitForResponse((reply) => asked(new URL(reply.url()))),
        page.getByRole("searchbox").fill(text),
      ]);
      await page.locator('.tables [aria-busy="false"]').waitFor();
      await expect.poll(() => rows.count(), EVENTUALLY).toBe(count);
    };
    await finds("Traces", "app.customer=c1000 app.items=3");
    await finds("Traces", "app.customer=c1001", 0);
    await finds("Traces", "");
    await finds("Logs", "80be42dcc81c1e17312a78f65700266f");
    expect(await rows.innerText()).toMatch(/^2025-04-01 /);
    await finds("Commits", "8c810651 dev-amber");
    expect((await rows.getByRole("cell", { name: "Refactor" }).boundingBox())?.width).toBeGreaterThan(300);
    await finds("Releases", "dev-amber");
    await finds("Alerts", "HighErrorRate");
    await finds("Files", "cart");
    await press(page, "services/cart/app.py");
    await page.getByRole("dialog").getByText('"""Baskets."""').waitFor();

    await page.reload();
    await page.getByLabel("From, in UTC").fill("2025-04-01T05:00");
    await page.getByText("There is nothing of this kind in the period").waitFor();
    await page.reload();
    expect(await page.getByLabel("From, in UTC").inputValue()).toBe("2025-04-01T05:00");
  });
});
