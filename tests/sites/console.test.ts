import { expect, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { machinesOf } from "../../src/tasks/incident/incident.ts";
import { nth, Random } from "../../src/tasks/random.ts";
import { Player, replayer } from "../console/pages.ts";
import { asOneLine, press, Typist, useBrowser, verdictOn } from "../support/browser.ts";
import { useGym } from "../support/server.ts";

const serve = useGym();
const openPage = useBrowser();

test.each([1, 2, 3, 4, 5])("the map of site-%i is in its wiki, and is the same with no fault", (level) => {
  const incident = TASKS.get(`site-${level}`).incident(level);
  const wiki = String(incident.healthy.find(({ path }) => path === "/srv/wiki/README.md")?.content);
  const hosts = incident.map?.hosts ?? [];
  expect(hosts.map(({ name }) => name)).toEqual(
    machinesOf(incident).flatMap((one) => (one.isOutside ? [] : one.hostname)),
  );
  for (const { name, roles, links, services } of hosts) {
    const addresses = links.map(({ network, address }) => `${address} (${network})`);
    expect(wiki).toContain(`| ${name} | ${roles.join(", ")} | ${addresses.join(", ")} |`);
    for (const { unit, port } of services)
      expect(wiki).toMatch(new RegExp(`\\| ${unit} \\|[^|]* ${name}\\b[^|]*\\| ${port} `));
  }
  const alarm = TASKS.get(`site-${level}.false-alarm`);
  const { story } = TASKS.get(`site-${level}`);
  expect(alarm.story(new Random("one")).map).toEqual(story(new Random("one")).map);
  expect(alarm.incident(level).chain).toEqual([]);
});

test("a first-time visitor solves a site-2 incident on several terminals, and only then sees its causes", async () => {
  const page = await openPage();
  const received: string[] = [];
  page.on("websocket", (socket) =>
    socket.on("framereceived", ({ payload }) => typeof payload === "string" && received.push(payload)),
  );
  await page.goto((await serve({ maxEpisodes: 3 })).url);
  await press(page, "Take your first incident");
  const typist = new Typist(page);
  await typist.ready();
  const chosen = new URLSearchParams(page.url().split("?")[1]);
  expect(chosen.get("task")).toBe("site-2");
  const { map, chain = [], solutions } = TASKS.get("site-2").incident(Number(chosen.get("seed")));
  const [bastion, , other] = map?.hosts.map(({ name }) => name) ?? [];

  await press(page, "Map");
  await press(page, `Open a terminal on ${other}`);
  await typist.sees(`root@${other}:`);
  await typist.ready();
  await typist.run("kept=$((6 * 7))");
  await press(page, bastion ?? "");
  for (const command of solutions[0].commands) await typist.run(asOneLine(command));
  await page.reload();
  await press(page, other ?? "");
  await typist.ready();
  await typist.run("echo $(hostname) $kept");
  await typist.sees(`${other} 42`);

  const cause = nth(chain, 0);
  for (const secret of [cause.why, nth(cause.trail, 0).so, "debrief"]) expect(received.join()).not.toContain(secret);
  await typist.enter("submit");
  expect(await verdictOn(page)).toMatch(/^1\.00\s+Solved/);
  const told = await page.getByRole("region", { name: "Causes" }).innerText();
  for (const text of ["removed", cause.why, ...cause.trail.map(({ so }) => so)]) expect(told).toContain(text);
});

test("looking around a false alarm on several terminals changes nothing, and no terminal leads outside", async () => {
  const server = await serve({ maxEpisodes: 3 });
  const player = await Player.playing(server, { task: "site-2.false-alarm" });
  const other = player.standing?.phase === "playing" ? player.standing.map?.hosts[1]?.name : undefined;
  const outsider = await Player.connect(server, player.id, "customer");
  await outsider.closed;
  expect(outsider.errors).toMatchObject([{ message: expect.stringMatching(/^host:/) }]);

  const there = await Player.connect(server, player.id, other);
  await there.sees(new RegExp(`root@${other}:`));
  there.type("less /etc/services\r");
  await there.sees(/tcpmux/);
  there.type("qexit\r");
  await there.sees(/closed[\s\S]*# /);
  there.type(`ssh ${other} submit no fault\r`);
  await player.stands({ phase: "graded", verdict: { score: 1 }, debrief: { chain: [] } });
});

test("a replay of a site tells on which host each file changed", async () => {
  const ask = await replayer(await serve({ maxEpisodes: 3 }));
  await ask("reset", { task: "site-2", seed: 1 });
  const [bastion, , other] =
    TASKS.get("site-2")
      .incident(1)
      .map?.hosts.map(({ name }) => name) ?? [];
  const { changes, debrief } = await ask("step", {
    command: `echo here >/etc/note; ssh ${other} 'echo there >/etc/note'`,
  });
  expect(changes.files.filter(({ path }) => path.startsWith("/etc/"))).toMatchObject([
    { host: bastion, path: "/etc/note", after: { text: "here\n" } },
    { host: other, path: "/etc/note", after: { text: "there\n" } },
  ]);
  expect([changes.gap, debrief]).toEqual([undefined, undefined]);
});
