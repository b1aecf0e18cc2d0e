import { randomInt } from "node:crypto";
import { challenge, demand, type Look, logins, type Volume } from "../../kit.ts";

/** Whole pages on any host. */
const UNIT_KILOBYTES = 64;

/** Far more than the volume has inodes. */
const MOST_ENTRIES = 2000;

/** How many files of that size are in or below the directory, whatever they are now called. */
export async function filesOfSize(look: Look, top: string, bytes: number): Promise<number> {
  const places = [top];
  let [seen, count] = [0, 0];
  for (const place of places) {
    const paths = ((await look.files.list(place)) ?? []).map((name) => `${place}/${name}`);
    seen += paths.length;
    demand(seen <= MOST_ENTRIES, `${top} is no longer the volume that it was.`);
    const statuses = await Promise.all(paths.map((path) => look.files.stat(path, { follow: false })));
    places.push(...paths.filter((_, at) => statuses[at]?.type === "directory"));
    count += statuses.filter((status) => status?.type !== "directory" && status?.size === bytes).length;
  }
  return count;
}

/** The size, what is used and what is free: in kilobytes, and then in inodes. */
async function askDf(look: Look, caller: logins.Caller, path: string): Promise<number[]> {
  const answers = await logins.ask(look, caller, [`df -Pk ${path}`, `df -Pi ${path}`]);
  return answers.flatMap(
    (answer) => /\b(\d{1,15}) +(\d{1,15}) +(\d{1,15}) +\d{1,3}% /.exec(answer)?.slice(1).map(Number) ?? [],
  );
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
