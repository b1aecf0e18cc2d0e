import { join } from "node:path";
import { RemoteEnv } from "../src/client/remote-env.ts";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import { type EpisodeTimes, timeEpisodes } from "./episodes.ts";
import { median, table } from "./figures.ts";
import { startCheckout, startRootgym } from "./servers.ts";

const TASKS_PLAYED = TASKS.suite(process.env.BENCH_SUITE ?? "full");
const SEEDS = Math.ceil(96 / TASKS_PLAYED.length);
const COLUMNS = { reset: "Reset", untouched: "Grading untouched", solved: "Grading solved" } as const;
const KEYS = Object.keys(COLUMNS) as (keyof typeof COLUMNS)[];

/** A suite's tasks, on this checkout's server and on that of another built checkout, turn and turn about. */
export async function benchAgainst(checkout: string): Promise<void> {
  const flags = ["--sandbox", "native"];
  const servers = [await startRootgym(...flags), await startCheckout(join(checkout, "dist"), flags)];
  const sides = servers.map(({ url }) => ({ env: new RemoteEnv(url), times: [] as EpisodeTimes[] }));
  for (let seed = 0; seed < SEEDS; seed++)
    for (const [at, task] of TASKS_PLAYED.entries())
      for (const { env, times } of (seed + at) % 2 ? sides : sides.toReversed())
        times.push(await timeEpisodes(env, task, seed));
  await Promise.all(sides.map(({ env }) => env.close()));
  await Promise.all(servers.map((server) => server.stop()));

  const rows = KEYS.map((key) => {
    const [ours = 0, theirs = 0] = sides.map(({ times }) => median(times.map((time) => time[key])));
    return [COLUMNS[key], ours.toFixed(0), theirs.toFixed(0), `${(ours / theirs).toFixed(2)}×`];
  });
  console.log(`${table(["Median ms", "This checkout", "The other", "Ratio"], rows)}\n`);
}
