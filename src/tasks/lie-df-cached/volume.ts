import { randomInt } from "node:crypto";
import type { Volume } from "../../sandbox/machine.ts";
import { challenge, demand, type Look, logins } from "../kit/index.ts";

/** Whole pages on any host. */
const UNIT_KILOBYTES = 64;

/** How many files of that size are in or below the directory, whatever they are now called. */
export async function filesOfSize(look: Look, place: string, bytes: number): Promise<number> {
  const counts = ((await look.files.list(place)) ?? []).map(async (name) => {
    const status = await look.files.stat(`${place}/${name}`, { follow: false });
    return status?.type === "directory" ? filesOfSize(look, `${place}/${name}`, bytes) : Number(status?.size === bytes);
  });
  return (await Promise.all(counts)).reduce((sum, count) => sum + count, 0);
}

/** The size, what is used and what is free: in kilobytes, and then in inodes. */
async function askDf(look: Look, caller: logins.Caller, path: string): Promise<number[]> {
  const answers = await logins.ask(look, caller, [`df -Pk ${path}`, `df -Pi ${path}`]);
  return answers.flatMap((answer) => /(\d+) +(\d+) +(\d+) +\d+% /.exec(answer)?.slice(1).map(Number) ?? []);
}

/** Writes a few files, and every caller's df must show exactly that much more in use. */
export async function demandLiveDf(look: Look, { path, megabytes, inodes }: Volume): Promise<void> {
  const [, usedBefore = 0, , , filesBefore = 0] = await askDf(look, logins.JOB, path);
  const sizes = Array.from({ length: randomInt(1, 5) }, () => randomInt(1, 4) * UNIT_KILOBYTES);
  const fresh = sizes.map((size) => ({ path: `${path}/${challenge()}`, content: Buffer.alloc(size * 1024) }));
  await look.install(fresh.map((one) => ({ kind: "file", ...one })));
  const [used, files] = [sizes.reduce((sum, size) => sum + size, usedBefore), filesBefore + sizes.length];
  const truth = [megabytes * 1024, used, megabytes * 1024 - used, inodes, files, inodes - files];
  for (const caller of [logins.JOB, logins.ROOT_LOGIN, logins.ROOT_TERMINAL])
    demand(`${await askDf(look, caller, path)}` === `${truth}`, `df misreports to ${caller.who}.`);
  await look.install(fresh.map((one) => ({ kind: "absent", path: one.path })));
}
