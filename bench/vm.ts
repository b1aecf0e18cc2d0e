import { RemoteEnv } from "../src/client/remote-env.ts";
import { guestSize } from "../src/sandbox/backends/vm.ts";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import { type EpisodeTimes, timeEpisodes } from "./episodes.ts";
import { startRootgym } from "./servers.ts";

const SEEDS = 2;

export interface VmTimes {
  readonly startMs: number;
  readonly capacity: number;
  readonly alone: EpisodeTimes[];
  /** As many clients as the server advertises, each playing the whole Gauntlet without a pause. */
  readonly atCapacity: EpisodeTimes[];
}

export async function benchVm(): Promise<VmTimes> {
  process.env.ROOTGYM_NO_KVM = "1";
  // Once untimed, in case the guest has yet to be built.
  await (await startRootgym("--sandbox", "vm")).stop();
  const start = performance.now();
  const server = await startRootgym("--sandbox", "vm");
  const startMs = performance.now() - start;
  const gauntlet = TASKS.suite("gauntlet");

  const playGauntlet = async (seed: number): Promise<EpisodeTimes[]> => {
    const env = new RemoteEnv(server.url);
    const times: EpisodeTimes[] = [];
    // All clients take the tasks in one order, as a group of rollouts would, so the dearest gradings coincide.
    for (const task of gauntlet) times.push(await timeEpisodes(env, task, seed));
    await env.close();
    return times;
  };
  // Seed 0 only warms the caches, and compiles the tasks' C programs.
  await playGauntlet(0);
  const alone: EpisodeTimes[] = [];
  for (let seed = 1; seed <= SEEDS; seed++) alone.push(...(await playGauntlet(seed)));
  const { capacity } = guestSize({}, false);
  const atCapacity = (await Promise.all(Array.from({ length: capacity }, (_, seed) => playGauntlet(seed)))).flat();
  await server.stop();
  return { startMs, capacity, alone, atCapacity };
}
