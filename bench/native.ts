import { RemoteEnv } from "../src/client/remote-env.ts";
import { Cache } from "../src/sandbox/cache.ts";
import { Image } from "../src/sandbox/image.ts";
import { TASKS } from "../src/tasks/index.ts";
import { type EpisodeTimes, timeEpisodes } from "./episodes.ts";
import { median, table } from "./figures.ts";
import { megabytesFor } from "./memory.ts";
import { Runc } from "./runc.ts";
import { startReference, startRootgym } from "./servers.ts";
import { StepLoad } from "./steps.ts";

const SEEDS = 10;
const CONNECTIONS = 32;
const ROUNDS = 5;
const ROUND_SECONDS = 4;
const LIVE_EPISODES = 200;

/** The native host beside its peers. Ours and theirs take turns, so that a noisy moment falls on both. */
export async function benchNative(): Promise<EpisodeTimes[]> {
  const server = await startRootgym("--sandbox", "native");
  const { times, runc } = await episodesBesideRunc(server.url, "gauntlet", SEEDS);
  const { ours, theirs } = await stepsBesideReference(server.url);
  await server.stop();
  const megabytes = await megabytesFor(LIVE_EPISODES);

  const againstRunc = (work: string, key: "reset" | "solved" | "untouched", most: number): string[] => {
    const ms = median(times.map((time) => time[key]));
    return [
      work,
      `${ms.toFixed(0)} ms`,
      `runc run: ${runc.toFixed(0)} ms`,
      ratio(ms / runc),
      `at most ${most}×`,
      met(ms <= most * runc),
    ];
  };
  const rate = (value: number): string => `${value.toFixed(0)} a second`;
  const rows = [
    againstRunc("Reset to first command, services up", "reset", 2),
    againstRunc("Grading, solved", "solved", 10),
    againstRunc("Grading, untouched", "untouched", 10),
    [
      `/bin/true steps, ${CONNECTIONS} WebSockets`,
      rate(ours),
      `OpenEnv, bash -c: ${rate(theirs)}`,
      ratio(ours / theirs),
      "at least 1.5×",
      met(ours >= 1.5 * theirs),
    ],
    [`${LIVE_EPISODES} live episodes`, `${megabytes.toFixed(0)} MB`, "", "", "under 4 GB", met(megabytes < 4000)],
  ];
  console.log(`${table(["Work", "rootgym", "Peer", "Ratio", "Target", "Met"], rows)}\n`);
  return times;
}

const ratio = (value: number): string => `${value.toFixed(2)}×`;
const met = (isMet: boolean): string => (isMet ? "yes" : "NO");

export async function episodesBesideRunc(
  url: string,
  suite: string,
  seeds: number,
): Promise<{ times: EpisodeTimes[]; runc: number }> {
  const [env, runc] = [new RemoteEnv(url), new Runc(await new Image().as("tree", new Cache()))];
  const times: EpisodeTimes[] = [];
  const starts: number[] = [];
  // Seed 0 only warms the caches.
  for (let seed = 0; seed <= seeds; seed++) {
    for (const task of TASKS.suite(suite)) {
      const time = await timeEpisodes(env, task, seed);
      await env.close();
      const start = await runc.timeStart();
      if (seed === 0) continue;
      times.push(time);
      starts.push(start);
    }
  }
  runc.close();
  return { times, runc: median(starts) };
}

async function stepsBesideReference(url: string): Promise<{ ours: number; theirs: number }> {
  const reference = await startReference();
  const rates = { ours: [] as number[], theirs: [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    // Connected afresh each round, so that our idle machines cost the peer nothing.
    for (const [side, target] of [
      ["ours", url],
      ["theirs", reference.url],
    ] as const) {
      const load = await StepLoad.connect(target, CONNECTIONS);
      await load.stepsPerSecond(1);
      rates[side].push(await load.stepsPerSecond(ROUND_SECONDS));
      load.close();
    }
  }
  await reference.stop();
  return { ours: median(rates.ours), theirs: median(rates.theirs) };
}
