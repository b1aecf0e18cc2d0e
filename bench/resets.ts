import { setTimeout as sleep } from "node:timers/promises";
import { TASKS } from "../src/tasks/catalogue/built-in.ts";
import { BareClient } from "./bare-client.ts";
import { judged, median, spread, sum, timed } from "./figures.ts";
import type { Runc } from "./runc.ts";
import { startRootgym } from "./servers.ts";

const ROUNDS = 5;
const RESETS_A_ROUND = 60;
/** These use up the machines that were booted while runc had its turn. */
const UNCOUNTED_RESETS = 12;
const GROUP = 8;
const GROUPS_A_TASK = 4;
const IDLE_MS = 2000;
/** For the last group to go, and the other server to make up its stock. */
const TEARDOWN_MS = 500;

const GAUNTLET = TASKS.suite("gauntlet").map(({ info }) => info.id);

/** Rows of TARGET_COLUMNS. */
export async function benchResets(url: string, runc: Runc): Promise<string[][]> {
  let seed = 1000;
  const [fresh, starts]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    const client = await BareClient.connect(url);
    for (let count = -UNCOUNTED_RESETS; count < RESETS_A_ROUND; count++, seed++) {
      const ms = await timed(() => client.reset({ task: GAUNTLET[seed % GAUNTLET.length], seed }));
      if (count >= 0) fresh.push(ms);
    }
    client.close();
    await sleep(IDLE_MS);
    for (let count = 0; count < RESETS_A_ROUND; count++) starts.push(await runc.timeStart());
  }
  const { groups, withoutSpares } = await timeGroups(url, seed);

  const againstRunc = (ms: number[], most: number): string[] => judged(median(ms) / median(starts), "at most", most);
  const later = groups.flatMap((group) => group.slice(1));
  return [
    [
      "Reset, a new seed each time, back to back",
      spread(fresh),
      `\`runc run\`: ${spread(starts)}`,
      ...againstRunc(fresh, 0.7),
    ],
    [`Reset in a group of ${GROUP}, from the second on`, spread(later), "The same", ...againstRunc(later, 0.25)],
    ["The first of such a group", spread(groups.flatMap((group) => group.slice(0, 1))), "", "", "", ""],
    [
      `All ${GROUP} together`,
      spread(groups.map(sum)),
      `With \`--spares 0\`: ${spread(withoutSpares.map(sum))}`,
      "",
      "",
      "",
    ],
  ];
}

async function timeGroups(url: string, firstSeed: number): Promise<Record<"groups" | "withoutSpares", number[][]>> {
  const plain = await startRootgym("--sandbox", "native", "--spares", "0");
  const [groups, withoutSpares]: [number[][], number[][]] = [[], []];
  // The first round compiles the tasks' C programs, and shows the server how large groups are.
  for (let round = 0; round <= GROUPS_A_TASK; round++) {
    for (const task of GAUNTLET) {
      const request = { task, seed: firstSeed + round };
      groups.push(await timeGroup(url, request, round > 0 ? IDLE_MS : 0));
      withoutSpares.push(await timeGroup(plain.url, request, TEARDOWN_MS));
    }
  }
  await plain.stop();
  return { groups: groups.slice(GAUNTLET.length), withoutSpares: withoutSpares.slice(GAUNTLET.length) };
}

/** One after another, each on a connection of its own that stays open, as a trainer's do. */
async function timeGroup(url: string, request: object, idleMs: number): Promise<number[]> {
  const clients = await Promise.all(Array.from({ length: GROUP }, () => BareClient.connect(url)));
  await sleep(idleMs);
  const times: number[] = [];
  for (const client of clients) times.push(await timed(() => client.reset(request)));
  for (const client of clients) client.close();
  return times;
}
