import { randomUUID } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Incident, Overview } from "../../src/protocol/console.ts";
import type { Observation } from "../../src/protocol/step.ts";
import { Token } from "../../src/server/access/token.ts";
import * as limits from "../../src/server/console/limits.ts";
import { visitorQuota } from "../../src/server/limits.ts";
import { Capacity } from "../../src/server/sessions/capacity.ts";
import { Watch } from "../../src/server/sessions/watch.ts";
import { nth } from "../../src/tasks/random.ts";
import { knock } from "../server/knock.ts";
import { Http, INCIDENT, useGym } from "../support/server.ts";
import { EVENTUALLY } from "./pages.ts";

const serve = useGym();

test("Watch shows a command while it runs, and none from before anybody looked", async () => {
  const server = await serve();
  const look = async (): Promise<Overview> => JSON.parse((await knock(server, "/web/watch?episode=1")).body);
  const http = new Http(server);
  await http.reset();
  await http.step("echo unwatched");
  expect(await look()).toMatchObject({ slots: { taken: 1 }, live: [{ ...INCIDENT, steps: 1 }], chosen: { trail: [] } });

  await http.step("echo watched; false");
  await http.post("/step", { action: { command: 7 } });
  const running = http.post("/step", { action: { command: "sleep 999" } });
  await expect.poll(async () => (await look()).live[0]?.lastCommand, EVENTUALLY).toBe("sleep 999");
  expect((await look()).chosen?.trail).toEqual([
    {
      step: 2,
      command: "echo watched; false",
      isWhole: true,
      result: { output: "watched\n", exitCode: 1, timedOut: false },
    },
    { step: 3, command: "sleep 999", isWhole: true },
  ]);
  await http.post("/close");
  await running;
  // The first is left with no step taken, as by an evaluation that learns the server's defaults.
  await http.reset();
  await http.reset();
  await http.step("submit");
  expect(await look()).toMatchObject({ live: [], ended: [{ outcome: "ungraded" }, { outcome: "unsolved", score: 0 }] });
});

test("on a public server Watch needs the token, and any site may frame the page", async () => {
  const secret = randomUUID();
  const open = await serve({ quota: visitorQuota(), token: new Token(secret) });
  expect((await knock(open, "/web/watch")).status).toBe(401);
  expect((await knock(await serve({ quota: visitorQuota() }), "/web/watch")).status).toBe(401);
  expect((await knock(open, "/web/watch", { headers: { authorization: `Bearer ${secret}` } })).status).toBe(200);

  const policyOf = async (server: { url: string }) => (await knock(server, "/web")).headers["content-security-policy"];
  expect(await policyOf(open)).toMatch(/^default-src 'none'; script-src 'self';.*trusted-types-for 'script'$/);
  const own = await serve({ allowedOrigins: ["https://example.org"] });
  expect(await policyOf(own)).toMatch(/; frame-ancestors 'self' https:\/\/example.org$/);
});

test("what Watch keeps is bounded, and stays when nobody looks", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const watch = new Watch(new Capacity(1000));
  const long = "x".repeat(100_000);
  watch.look();
  const episodes = Array.from({ length: 600 }, () => watch.began(INCIDENT as Incident));
  for (const [at, episode] of episodes.entries()) {
    for (let step = 1; step <= (at === 0 ? 100 : 1); step++) {
      watch.stepping(episode, { command: long })({ stdout: long, stderr: "", step } as Observation);
    }
  }
  const trailOf = (serial: number) => watch.look(serial).chosen?.trail;
  expect(trailOf(1)).toHaveLength(limits.MOST_TRAIL_STEPS);
  expect(JSON.stringify(trailOf(2)).length).toBeLessThan(
    limits.MOST_COMMAND_CHARACTERS + limits.MOST_OUTPUT_CHARACTERS + 200,
  );
  expect(episodes.filter(({ serial }) => trailOf(serial)?.length)).toHaveLength(limits.MOST_TRAILS);
  for (const episode of episodes.slice(200)) watch.ended(episode, "solved", 1);
  const { live, ended, rates } = watch.look();
  expect([live.length, ended.length]).toEqual([limits.MOST_LISTED_LIVE, limits.MOST_LISTED_ENDED]);
  expect(rates).toEqual({ steps: 699, episodes: 400 });

  vi.advanceTimersByTime(61_000);
  const unseen = watch.began(INCIDENT as Incident);
  for (const episode of [unseen, nth(episodes, 1)]) watch.stepping(episode, { command: "late" });
  expect(watch.look(1)).toMatchObject({ rates: { steps: 0, episodes: 0 }, totals: { live: 201, ended: 400 } });
  expect([1, 2, unseen.serial].map((serial) => trailOf(serial)?.length)).toEqual([limits.MOST_TRAIL_STEPS, 2, 0]);
});
