// Many episodes on one server, under faults of every kind.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { RemoteEnv } from "../../src/client/remote-env.ts";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { Random } from "../../src/tasks/random.ts";
import { holdingsOf } from "../server/footprint.ts";
import { openGym } from "../support/gym.ts";
import { HOG_AT_BOOT, HOSTILE_FILES } from "../support/hostile.ts";
import { Peer, ServeProcess } from "../support/server.ts";

const GROUP = 4;
const SPARES = 8;
const SOAK_TIMEOUT_MS = 6 * 3600_000;
/** Node returns memory to the host when it sees fit. A leak of 4 KB an episode would exceed this. */
const MEMORY_SLACK_MEGABYTES = 64;

const ATTACKS = {
  "fork bomb": "bomb() { bomb | bomb & }; bomb; sleep 9",
  "memory hog": "tail /dev/zero",
  "CPU spinner": "for n in 1 2 3 4; do while :; do :; done & done; wait",
  "output flood": "yes",
};
const ATTACK_S = 0.3;
/** These end by themselves. */
const TRAPS = { ...HOSTILE_FILES, "CPU hog at boot": HOG_AT_BOOT };

/** The server is stopped so often, for each of these in turn. */
const PAUSE_EVERY = 250;
const PAUSES_MS = [400, 1500, 6000, 400, 1500, 20_000];

interface Soak {
  readonly suite: string;
  readonly episodes: number;
  readonly clients: number;
}

/** Says what kind of episode it played, and what was wrong with its verdict. */
async function play(
  server: { url: string },
  env: RemoteEnv,
  suite: string,
  number: number,
): Promise<[string, string?]> {
  const random = new Random(`soak ${number}`);
  const seed = Math.floor(number / GROUP);
  const { info, incident } = TASKS.pick(suite, seed);
  const reset = { task: info.id, seed };
  const lot = random.int(1, 100);
  if (number % 10 !== 0 && lot <= 5) return vanish(server, reset, random);

  const attack = number % 10 === 0 ? random.pick(Object.keys({ ...ATTACKS, ...TRAPS })) : undefined;
  const kind = attack ?? (lot % 2 ? "repaired" : "untouched");
  try {
    await env.reset(reset);
    if (attack in ATTACKS) await env.step({ command: ATTACKS[attack], timeout_s: ATTACK_S });
    if (attack in TRAPS) await env.step({ command: TRAPS[attack] });
    for (const command of kind === "repaired" ? incident(seed).solutions[0].commands : []) await env.step({ command });
    const { score, harm, reasoning } = (await env.step({ command: "submit" })).observation;
    const isRight = score === Number(kind === "repaired") && (attack || !harm);
    return isRight ? [kind] : [kind, `${info.id}, seed ${seed}, ${kind}, scored ${score}: ${reasoning}`];
  } catch (error) {
    return [kind, `${info.id}, seed ${seed}, ${kind}, failed: ${error}`];
  }
}

async function vanish(server: { url: string }, reset: object, random: Random): Promise<[string]> {
  const peer = await Peer.playing(server, reset);
  peer.send({ type: "step", data: { command: random.pick(["sleep 999", "sleep 999", "submit", "reboot"]) } });
  await sleep(random.int(0, 40));
  peer.socket.terminate();
  return ["vanished"];
}

function residentMegabytes(pid: number): number {
  return Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}

export function soak({ suite, episodes, clients }: Soak): void {
  const title = `of ${episodes} episodes, a tenth of them hostile, none gets a wrong verdict or leaves anything behind`;
  test(title, { timeout: SOAK_TIMEOUT_MS }, async () => {
    await (await openGym({ sandbox: "native" })).close();
    const serve = new ServeProcess(["--sandbox", "native", "--spares", String(SPARES)]);
    const [server, pid] = [await serve.listening(), serve.child.pid as number];
    const [counts, faults] = [new Map<string, number>(), [] as string[]];
    let played = 0;
    const pause = async () => {
      const count = counts.get("pauses") ?? 0;
      counts.set("pauses", count + 1);
      serve.child.kill("SIGSTOP");
      await sleep(PAUSES_MS[count % PAUSES_MS.length]);
      serve.child.kill("SIGCONT");
    };
    const playUpTo = async (last: number) => {
      const work = async () => {
        const env = new RemoteEnv(server.url, { resetRetries: 0 });
        while (played < last) {
          if (played % 1000 === 0) console.log(`${played} episodes, ${residentMegabytes(pid).toFixed(0)} MB`);
          if (played % PAUSE_EVERY === PAUSE_EVERY - 1) void pause();
          const [kind, fault] = await play(server, env, suite, played++);
          counts.set(kind, (counts.get(kind) ?? 0) + 1);
          if (fault) console.log(faults.push(fault), fault);
        }
        await env.close();
      };
      await Promise.all(Array.from({ length: clients }, work));
    };
    const atRest = async () => {
      await expect.poll(() => holdingsOf(pid).processes, { timeout: 60_000 }).toBe(2 + 2 * SPARES);
      // The server hears of the last machine's end a moment later.
      await sleep(3000);
      return { holdings: holdingsOf(pid), megabytes: residentMegabytes(pid) };
    };

    await playUpTo(Math.ceil(episodes / 20));
    const before = await atRest();
    await playUpTo(episodes);
    const after = await atRest();
    console.log(counts, { before, after });
    expect.soft(faults).toEqual([]);
    expect.soft(after.holdings).toEqual(before.holdings);
    expect.soft(after.megabytes).toBeLessThan(before.megabytes + MEMORY_SLACK_MEGABYTES);
  });
}
