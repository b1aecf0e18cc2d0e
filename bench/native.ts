import { RemoteEnv } from "../src/client/remote-env.ts";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import { type EpisodeTimes, timeEpisodes } from "./episodes.ts";
import { judged, median, spread, TARGET_COLUMNS, table } from "./figures.ts";
import { benchResets } from "./resets.ts";
import { Runc } from "./runc.ts";
import { startRootgym } from "./servers.ts";
import { benchSteps } from "./steps.ts";

const SEEDS = 10;

/** The native host beside its peers. */
export async function benchNative(): Promise<EpisodeTimes[]> {
  const [server, runc] = [await startRootgym("--sandbox", "native"), await Runc.open()];
  const { times, runcMs } = await episodesBesideRunc(server.url, runc, "gauntlet", SEEDS);
  const grading = (key: "solved" | "untouched"): string[] => {
    const ms = times.map((time) => time[key]);
    const peer = `\`runc run\`: ${runcMs.toFixed(0)} ms`;
    return [`Grading, ${key}`, spread(ms), peer, ...judged(median(ms) / runcMs, "at most", 10)];
  };
  const rows = [...(await benchResets(server.url, runc)), grading("solved"), grading("untouched")];
  rows.push(...(await benchSteps(server)));
  runc.close();
  await server.stop();
  console.log(`${table(TARGET_COLUMNS, rows)}\n`);
  return times;
}

/** Ours and runc take turns, so that a noisy moment falls on both. */
export async function episodesBesideRunc(
  url: string,
  runc: Runc,
  suite: string,
  seeds: number,
): Promise<{ times: EpisodeTimes[]; runcMs: number }> {
  const env = new RemoteEnv(url);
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
  return { times, runcMs: median(starts) };
}
