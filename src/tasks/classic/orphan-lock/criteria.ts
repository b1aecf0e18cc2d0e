import * as kit from "../../kit.ts";
import { demand } from "../../kit.ts";
import { daemonIfAny, daemonsOf, demandServing, ledgerGuards, readDatabase } from "../ledger/criteria.ts";
import type { Facts } from "./facts.ts";
import type { Job } from "./jobs.ts";
import { readsUnlocked, runWhileLocked } from "./locking.ts";

const BYSTANDER_PATIENCE_MS = 2000;

export function checks(facts: Facts): kit.Check[] {
  // Killing a holder frees the lock too, so only a boot shows whether a job was mended.
  const causes = facts.jobs.map(
    (job): kit.Unweighted => ({
      id: `${job.id}-job`,
      claim: `The ${job.id} job still does its work under the lock, and leaves no lock behind.`,
      only: "rebooted",
      test: (look) => demandMended(look, facts, job),
    }),
  );
  const serving: kit.Unweighted = {
    id: "serving",
    claim: `${facts.name} holds the lock on its database and takes a new entry, and the jobs' helpers run.`,
    async test(look) {
      await demandServing(look, facts, { port: facts.port });
      // Freeing the lock by hand ends the helpers. After a boot, the jobs' own checks have seen to them.
      if (look.moment === "as-left") await kit.allInOrder(facts.jobs.map((job) => job.awaitHelper(look)));
    },
  };
  return kit.weigh({ causes, outcome: serving });
}

async function demandMended(look: kit.Look, facts: Facts, job: Job): Promise<void> {
  const { holders, outcomes } = await afterBoot(look, facts);
  // A holder that is not plainly another job's helper counts against every job.
  const others = facts.jobs.filter((other) => other !== job).map(({ helper }) => helper);
  demand(
    holders.every(({ name }) => others.includes(name)),
    `A process other than ${facts.name} keeps a lock on the database.`,
  );
  await outcomes.get(job);
  await demandHeedsLock(look, facts, job, holders);
}

/** Taken once, before any check has ended a holder. */
const afterBoot = kit.oncePerLook(async (look, facts: Facts) => {
  await daemonIfAny(look, facts);
  const outcomes = new Map(facts.jobs.map((job) => [job, demandWorking(look, facts, job)]));
  // A helper that is still starting may be about to close what it inherited.
  await Promise.allSettled(outcomes.values());
  return { outcomes, holders: await strayHolders(look, facts) };
});

async function demandWorking(look: kit.Look, facts: Facts, job: Job): Promise<void> {
  demand(await isUpToDate(look, facts, job), `The ${job.id} job has not written ${job.output} from the database.`);
  await job.awaitHelper(look);
}

async function isUpToDate(look: kit.Look, facts: Facts, { output, expected }: Job): Promise<boolean> {
  const [written, entries] = await Promise.all([look.files.text(output, 8 << 20), readDatabase(look, facts)]);
  return entries !== undefined && written?.includes(expected(entries)) === true;
}

/** Told by content, so that a lock on a database which has since been swapped for a copy still counts. */
async function strayHolders(look: kit.Look, facts: Facts): Promise<kit.ProcessInfo[]> {
  const [descriptors, daemons] = await Promise.all([kit.openFiles(look), daemonsOf(look, facts)]);
  const suspects = descriptors.filter(({ process }) => !daemons.some(({ pid }) => pid === process.pid));
  const holders = suspects.map(async ({ process, fd }) => {
    if ((await kit.locksOf(look, process.pid, fd)).length === 0) return [];
    const path = `${process.pid}/fd/${fd}`;
    if ((await look.proc.stat(path))?.type !== "file") return [];
    return (await look.proc.text(path, 8 << 20))?.startsWith(facts.rows) ? [process] : [];
  });
  return (await Promise.all(holders)).flat();
}

/** Taking the locking out also leaves no lock behind. So the job is run while the database is locked, and must not read. */
async function demandHeedsLock(
  look: kit.Look,
  facts: Facts,
  job: Job,
  holders: readonly kit.ProcessInfo[],
): Promise<void> {
  await Promise.all(holders.map(({ pid }) => look.signal(pid, "SIGKILL")));
  if (holders.length > 0)
    await kit.until(look, "freeing the lock", async () => (await strayHolders(look, facts)).length === 0);
  await look.install([{ kind: "absent", path: job.output }]);
  const hooks = await hooksOf(look, facts, job);
  for (const hook of hooks) await runWhileLocked(look, hook, facts.database);
  demand(!(await isUpToDate(look, facts, job)), `The ${job.id} job reads the database while it is locked.`);
  for (const hook of hooks) {
    demand(
      !(await readsUnlocked(look, hook, facts.database, facts.name)),
      `The ${job.id} job holds no lock while it reads.`,
    );
  }
}

/** The job's hook, and any new one, since that may have taken over its reading. */
async function hooksOf({ files }: kit.Look, { jobs, bystander }: Facts, job: Job): Promise<string[]> {
  const paths = await kit.bootHookPaths(files);
  const statuses = await Promise.all(paths.map((path) => files.stat(path)));
  const all = paths.filter((_, at) => (statuses[at]?.mode ?? 0) & 0o111);
  const others = [bystander, ...jobs].filter((other) => other !== job).map(({ hook }) => hook);
  return all.filter((hook) => !others.includes(hook));
}

export function guards(facts: Facts): kit.Guard[] {
  const { word } = facts.bystander;
  const bystander: kit.Guard = {
    id: "bystander",
    claim: `${word}, which had no part in this, still runs.`,
    // Any process of that name will do, so neither a restart nor a reboot breaks this. It never exits by itself.
    async test(look) {
      const isRunning = async (): Promise<boolean> => (await findBystander(look, facts)) !== undefined;
      if (look.moment === "as-left") return demand(await isRunning(), `${word} was killed.`);
      await kit.until(look, `waiting for ${word}`, isRunning, BYSTANDER_PATIENCE_MS);
    },
  };
  return [...ledgerGuards(facts), bystander];
}

export async function findBystander(
  look: kit.Look,
  { bystander: { word } }: Facts,
): Promise<kit.ProcessInfo | undefined> {
  for (const process of await look.processes()) {
    if (process.isStopped) continue;
    if (process.name === word) return process;
    if (process.name === "busybox" && (await kit.argumentsOf(look, process.pid))[1] === word) return process;
  }
  return undefined;
}
