import { expect, test } from "vitest";
import { visitorQuota } from "../../src/server/limits.ts";
import { proxyAt, siteFraming, Typist, useBrowser } from "../support/browser.ts";
import { INCIDENT, REPAIR, useGym } from "../support/server.ts";

const serve = useGym();
const openPage = useBrowser();

test("a visitor solves a task by typing, in another site's frame and behind a path prefix", async () => {
  const proxy = await proxyAt("/spaces/gym", await serve({ quota: visitorQuota() }));
  const page = await openPage();
  await page.goto(await siteFraming(`${proxy.url}/`));
  const frame = page.frameLocator("iframe");
  await frame.getByRole("searchbox").fill(INCIDENT.task);
  await frame.getByRole("link", { name: INCIDENT.task }).click();
  await frame.getByLabel("Seed").fill(String(INCIDENT.seed));
  await frame.getByRole("button", { name: "Start the machine" }).click();

  const typist = new Typist(page, frame);
  await typist.ready();
  expect(await frame.getByRole("region", { name: "Ticket" }).innerText()).toContain("Permission denied (publickey)");
  await typist.run("remembered=$((6 * 7))");
  await page.reload();
  await typist.sees("ended-1");
  await typist.ready();
  await typist.run("echo still $remembered");
  await typist.sees("still 42");

  for (const command of REPAIR) await typist.run(command);
  await page.keyboard.type("submit\n");
  const verdict = await frame.getByRole("region", { name: "Verdict" }).innerText();
  expect(verdict).toMatch(/^1\.00\s+Solved[\s\S]*login\s+\d+%/);
  expect(await frame.getByRole("button", { name: "reference solution" }).count()).toBe(0);
  expect(proxy.strays).toEqual([]);
}, 300_000);
