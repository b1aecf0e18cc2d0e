// No slip of the hand, closed tab or broken network costs a machine or a verdict.
import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { Token } from "../../src/server/access/token.ts";
import { follow, press, pressAndConfirm, proxyAt, Typist, useBrowser, verdictOn } from "../support/browser.ts";
import { Http, INCIDENT, useGym } from "../support/server.ts";
import { EVENTUALLY } from "./pages.ts";

const serve = useGym();
const openPage = useBrowser();

const watched = async (server: { url: string }) => (await new Http(server).request("/web/watch")).json;

test("no one click ends an episode or takes its verdict away", async () => {
  const [server, page] = [await serve(), await openPage()];
  const typist = await follow(page, server, INCIDENT);
  for (const name of ["Nothing was wrong", "Submit", "← Tasks"]) {
    await press(page, name);
    await page.getByRole("dialog").locator(".primary").dispatchEvent("click", { detail: 2 });
    await page.keyboard.press("Enter");
  }
  await typist.ready();
  await page.getByText("Ctrl+Shift+C and V").waitFor();
  await typist.run("rm -r /home/*");
  await pressAndConfirm(page, "Submit");
  const verdict = await verdictOn(page);
  expect(verdict).toContain("A guard does not hold, so nothing is earned");
  for (const name of ["Try again", "Another seed", "← Tasks"]) {
    await press(page, name);
    await page.keyboard.press("Escape");
  }
  expect(await verdictOn(page)).toBe(verdict);
  expect(await watched(server)).toMatchObject({ totals: { live: 0, ended: 1 } });
});

test("a closed tab's machine can be gone back to, and a stale copy of a tab destroys none", async () => {
  const [server, closed] = [await serve(), await openPage()];
  const first = await follow(closed, server, INCIDENT);
  await first.ready();
  await first.run("kept=$((6 * 7))");
  const [address, page] = [closed.url(), await closed.context().newPage()];
  await closed.close();
  await page.goto(address);
  await press(page.getByRole("dialog"), "Go back to it");
  const typist = new Typist(page);
  await typist.ready();
  await typist.enter("echo kept $kept");
  await typist.sees("kept 42");

  const [copy] = await Promise.all([page.waitForEvent("popup"), page.evaluate("void window.open(location.href)")]);
  await pressAndConfirm(copy, "Submit");
  await verdictOn(copy);
  await press(page, "Bring it here");
  await pressAndConfirm(page, "Try again", "Start the machine");
  await typist.ready();
  await press(copy, "Another seed");
  await copy.getByText("The verdict is not kept").waitFor();
  await press(copy, "Start the machine");
  await new Typist(copy).ready();
  await typist.run("true");
  expect(await watched(server)).toMatchObject({ totals: { live: 2, ended: 1 } });
});

test("a page notices a network that drops everything, and counts work in any view as use", async () => {
  const [proxy, page] = [await proxyAt("/gym", await serve()), await openPage()];
  const sent: string[] = [];
  page.on("websocket", (socket) => socket.on("framesent", ({ payload }) => sent.push(String(payload))));
  await page.clock.install();
  const typist = await follow(page, proxy, INCIDENT);
  await typist.ready();
  const mend = proxy.stall();
  await page.clock.runFor(13_000);
  await page.getByRole("status").getByText("Reconnecting").waitFor();
  mend();
  await typist.ready();
  await typist.run("true");

  await page.getByRole("link", { name: "Connect", exact: true }).click();
  await page.clock.runFor(1500);
  sent.length = 0;
  await page.getByRole("heading", { name: "Connect an agent" }).click();
  await expect.poll(() => sent, EVENTUALLY).toContain('{"type":"stay"}');
});

test("a link to a server with a token asks for it, and then leads where it did", async () => {
  const secret = randomUUID();
  const [server, page] = [await serve({ token: new Token(secret) }), await openPage()];
  await page.goto(`${server.url}/web#/play?task=${INCIDENT.task}&seed=12`);
  for (const token of ["wrong", secret]) {
    await page.getByText(token === secret ? "not accepted" : "Links leave it out").waitFor();
    await page.getByLabel("Token").fill(token);
    await press(page, "Open the console");
  }
  expect(await page.getByLabel("Seed").inputValue()).toBe("12");
  expect(await new Http(server).request("/web")).toMatchObject({ status: 401, json: { code: "UNAUTHORIZED" } });
});

test("on a phone the ticket folds away, the terminal scrolls by touch, and the key bar has arrows and Ctrl", async () => {
  const page = await openPage({ viewport: { width: 390, height: 760 }, hasTouch: true, isMobile: true });
  const typist = await follow(page, await serve(), INCIDENT);
  await press(page, "Hide the ticket");
  expect(await page.getByRole("region", { name: "Ticket" }).isVisible()).toBe(false);
  await typist.ready();
  await page.keyboard.type("cho $((67))");
  for (const key of ["←", "←", "←", "←", "→"]) await press(page, key);
  await page.keyboard.type("*");
  await press(page, "Ctrl");
  await page.keyboard.type("ae\n");
  await typist.sees(/^42\s*$/);

  await typist.run("seq 1001 1050");
  expect(await page.locator(".xterm-rows").innerText()).not.toMatch(/^1001/m);
  const touch = await page.context().newCDPSession(page);
  for (const [type, ...heights] of [["touchStart", 200], ["touchMove", 300], ["touchMove", 650], ["touchEnd"]] as const)
    await touch.send("Input.dispatchTouchEvent", { type, touchPoints: heights.map((y) => ({ x: 200, y })) });
  await typist.sees(/^1001\s*$/);
});

describe("on a server with defaults of its own", () => {
  const serveNoisily = useGym({ defaults: { noise: true, ticket_detail: "vague" } });

  test("the form shows them, and can turn them off", async () => {
    const [server, page] = [await serveNoisily(), await openPage()];
    await page.goto(`${server.url}/web#/play?task=${INCIDENT.task}`);
    expect(await page.getByRole("combobox", { name: "The ticket" }).inputValue()).toBe("vague");
    expect(await page.getByLabel("Add red herrings").isChecked()).toBe(true);
    await page.getByLabel("Add red herrings").uncheck();
    await press(page, "Start the machine");
    await new Typist(page).ready();
    expect(await watched(server)).toMatchObject({ live: [{ options: { noise: false, ticket_detail: "vague" } }] });
  });
});
